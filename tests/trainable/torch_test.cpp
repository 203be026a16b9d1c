#include <ratchet/torch.hpp>

#include <torch/torch.h>

// LibTorch's logging takes this name too.
#undef CHECK

#include "support/catch.hpp"
#include "trainable/process.hpp"
#include "trainable/second_device.hpp"

namespace ratchet::test {
namespace {

namespace nn = torch::nn;

/// Its steps depend on weights, buffers, Adam's moments, a decayed rate and the random generator.
struct Learner {
  explicit Learner(double lr, double weight_decay = 0)
      : optimizer(model->parameters(), torch::optim::AdamOptions(lr).weight_decay(weight_decay)) {}

  torch::optim::AdamOptions& options() {
    return static_cast<torch::optim::AdamOptions&>(optimizer.param_groups()[0].options());
  }

  /// Returns what the model then makes of a fixed input.
  double train(int steps) {
    model->train();
    for (int i = 0; i < steps; ++i) {
      optimizer.zero_grad();
      model->forward(torch::randn({8, 4})).square().mean().backward();
      optimizer.step();
      options().lr(options().lr() / 2);
    }
    model->eval();
    return model->forward(torch::ones({1, 4})).item<double>();
  }

  nn::Sequential model{nn::Linear(4, 6), nn::BatchNorm1d(6), nn::Dropout(0.5), nn::Linear(6, 1)};
  torch::optim::Adam optimizer;
};

TEST_CASE("a restored learner takes exactly the steps of the saved one") {
  const Folder folder;
  const int steps = GENERATE(0, 3);
  Learner saved(0.1);
  saved.train(steps);
  save_torch(folder.make("c"), saved.model, saved.optimizer);
  const double expected = saved.train(3);

  Learner restored(0.1);
  load_torch(folder / "c", restored.model, restored.optimizer);
  CHECK(restored.train(3) == expected);
}

TEST_CASE("a clone keeps its own options and its parent's decay") {
  const Folder folder;
  Learner parent(0.5);
  parent.train(2);
  save_torch(folder.make("c"), parent.model, parent.optimizer);

  Learner clone(2, 0.25);
  load_torch(folder / "c", clone.model, clone.optimizer);
  CHECK(clone.options().lr() == 0.5);
  CHECK(clone.options().weight_decay() == 0.25);
}

TEST_CASE("a module that spans devices stays on them, and its optimiser's state follows") {
  const Folder folder;
  Learner saved(0.1);
  saved.train(3);
  save_torch(folder.make("c"), saved.model, saved.optimizer);

  Learner restored(0.1);
  const std::size_t moved = GENERATE(0U, 1U, 3U);
  restored.model[moved]->to(second_device::kDevice);
  load_torch(folder / "c", restored.model, restored.optimizer);
  const auto moment_of = [](Learner& learner, const torch::Tensor& parameter) {
    const auto& state = learner.optimizer.state().at(c10::str(parameter.unsafeGetTensorImpl()));
    return static_cast<torch::optim::AdamParamState&>(*state).exp_avg();
  };
  for (std::size_t layer = 0; layer < saved.model->size(); ++layer) {
    const auto is_restored = [&](const torch::Tensor& tensor, const torch::Tensor& original) {
      return tensor.device() == (layer == moved ? second_device::kDevice : torch::kCPU) &&
             tensor.cpu().equal(original);
    };
    for (const auto& parameter : restored.model[layer]->named_parameters()) {
      const torch::Tensor original = saved.model[layer]->named_parameters()[parameter.key()];
      CHECK(is_restored(*parameter, original));
      CHECK(is_restored(moment_of(restored, *parameter), moment_of(saved, original)));
    }
    for (const auto& buffer : restored.model[layer]->named_buffers())
      CHECK(is_restored(*buffer, saved.model[layer]->named_buffers()[buffer.key()]));
  }
}

TEST_CASE("several parts are saved as files that torch::load reads") {
  const Folder folder;
  const nn::Linear first(2, 2);
  const auto second = std::make_shared<nn::LinearImpl>(3, 3);
  save_torch(folder.make("c"), *first, second, torch::tensor({5}));

  nn::Linear first_again(2, 2);
  nn::Linear second_again(3, 3);
  torch::Tensor count;
  load_torch(folder / "c", first_again, *second_again, count);
  CHECK(first_again->weight.equal(first->weight));
  CHECK(second_again->weight.equal(second->weight));
  CHECK(count.item<int>() == 5);

  nn::Linear elsewhere(3, 3);
  torch::load(elsewhere, folder / "c/model-2.pt");
  CHECK(elsewhere->weight.equal(second->weight));
}

}  // namespace
}  // namespace ratchet::test

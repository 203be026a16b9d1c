#pragma once

// Checkpoints for LibTorch. This header is all there is: the program that includes it links LibTorch.

// Clang compiles LibTorch 1.13 as C++20 only if this comes before the rest of it.
#include <ATen/core/ivalue.h>

#include <ATen/Context.h>
#include <torch/cuda.h>
#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>
#include <torch/optim.h>
#include <torch/serialize.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace ratchet {
namespace detail {

/// Names a checkpoint's files by kind, in the order asked: model.pt, optimizer.pt, model-2.pt.
class TorchFiles {
 public:
  explicit TorchFiles(std::filesystem::path dir) : dir_(std::move(dir)) {}

  void write(const std::string& kind, torch::serialize::OutputArchive& archive) {
    archive.save_to(next(kind));
  }

  /// The file's tensors go where the first of `present` is, whichever device saved them.
  torch::serialize::InputArchive read(const std::string& kind, const std::vector<torch::Tensor>& present) {
    torch::serialize::InputArchive archive;
    archive.load_from(next(kind),
                      present.empty() || !present[0].defined() ? torch::kCPU : present[0].device());
    return archive;
  }

 private:
  std::string next(const std::string& kind) {
    const int count = ++counts_[kind];
    return (dir_ / (kind + (count == 1 ? "" : "-" + std::to_string(count)) + ".pt")).string();
  }

  std::filesystem::path dir_;
  std::map<std::string, int> counts_;
};

inline void save_part(TorchFiles& files, const torch::nn::Module& model) {
  torch::serialize::OutputArchive archive;
  model.save(archive);
  files.write("model", archive);
}

inline void load_part(TorchFiles& files, torch::nn::Module& model) {
  std::vector<torch::Tensor> present = model.parameters();
  for (const torch::Tensor& buffer : model.buffers()) present.push_back(buffer);
  std::vector<torch::Device> devices;
  for (const torch::Tensor& tensor : present) devices.push_back(tensor.device());
  // An archive loads onto one device, so a module that spans several goes through the CPU's memory.
  const bool spans =
      std::adjacent_find(devices.begin(), devices.end(), std::not_equal_to<>()) != devices.end();
  for (torch::Tensor& tensor : present) {
    if (spans) tensor.set_data(tensor.cpu());
  }
  auto archive = files.read("model", present);
  model.load(archive);
  for (std::size_t i = 0; spans && i < present.size(); ++i) present[i].set_data(present[i].to(devices[i]));
}

inline void save_part(TorchFiles& files, const torch::optim::Optimizer& optimizer) {
  torch::serialize::OutputArchive archive;
  optimizer.save(archive);
  std::vector<double> rates;
  for (const auto& group : optimizer.param_groups()) rates.push_back(group.options().get_lr());
  archive.write("ratchet_rates", c10::IValue(rates));
  archive.write("ratchet_base_rate", c10::IValue(optimizer.defaults().get_lr()));
  files.write("optimizer", archive);
}

/// Moves the optimiser's state for a parameter to that parameter's device.
inline void follow(torch::optim::Optimizer& optimizer, const torch::Tensor& parameter) {
  namespace optim = torch::optim;
  // LibTorch 1 has the address as text for a key.
  const auto key_of = [](auto* tensor, const auto& states) {
    if constexpr (std::is_pointer_v<typename std::decay_t<decltype(states)>::key_type>) {
      return static_cast<void*>(tensor);
    } else {
      return c10::str(tensor);
    }
  };
  const auto found = optimizer.state().find(key_of(parameter.unsafeGetTensorImpl(), optimizer.state()));
  if (found == optimizer.state().end()) return;
  const auto move = [&](auto&... tensors) {
    ((tensors.defined() ? void(tensors = tensors.to(parameter.device())) : void()), ...);
  };
  optim::OptimizerParamState* state = found->second.get();
  if (auto* sgd = dynamic_cast<optim::SGDParamState*>(state)) move(sgd->momentum_buffer());
  if (auto* adagrad = dynamic_cast<optim::AdagradParamState*>(state)) move(adagrad->sum());
  if (auto* adam = dynamic_cast<optim::AdamParamState*>(state))
    move(adam->exp_avg(), adam->exp_avg_sq(), adam->max_exp_avg_sq());
  if (auto* adam = dynamic_cast<optim::AdamWParamState*>(state))
    move(adam->exp_avg(), adam->exp_avg_sq(), adam->max_exp_avg_sq());
  if (auto* rms = dynamic_cast<optim::RMSpropParamState*>(state))
    move(rms->square_avg(), rms->momentum_buffer(), rms->grad_avg());
}

// LibTorch 1 loads none of an optimiser's options, which loses a decayed learning rate. LibTorch 2 loads them
// all, which undoes a clone's new config. Here both keep the options and carry over the decay.
inline void load_part(TorchFiles& files, torch::optim::Optimizer& optimizer) {
  auto& groups = optimizer.param_groups();
  std::vector<std::unique_ptr<torch::optim::OptimizerOptions>> options;
  for (const auto& group : groups) options.push_back(group.options().clone());
  auto archive = files.read("optimizer", groups.at(0).params());
  optimizer.load(archive);
  for (const auto& group : groups) {
    for (const torch::Tensor& parameter : group.params()) follow(optimizer, parameter);
  }

  c10::IValue rates;
  c10::IValue base_rate;
  archive.read("ratchet_rates", rates);
  archive.read("ratchet_base_rate", base_rate);
  const double scale = base_rate.toDouble() == 0 ? 1 : optimizer.defaults().get_lr() / base_rate.toDouble();
  for (std::size_t i = 0; i < groups.size(); ++i) {
    options[i]->set_lr(rates.toDoubleVector().at(i) * scale);
    groups[i].set_options(std::move(options[i]));
  }
}

inline void save_part(TorchFiles& files, const torch::Tensor& tensor) {
  torch::serialize::OutputArchive archive;
  archive.write("0", tensor);  // the key that torch::load looks for
  files.write("tensor", archive);
}

inline void load_part(TorchFiles& files, torch::Tensor& tensor) {
  files.read("tensor", {tensor}).read("0", tensor);
}

/// A module holder or a smart pointer.
template <class Pointer>
auto save_part(TorchFiles& files, const Pointer& part) -> decltype(void(*part.get())) {
  save_part(files, *part);
}

template <class Pointer>
auto load_part(TorchFiles& files, Pointer& part) -> decltype(void(*part.get())) {
  load_part(files, *part);
}

/// The CPU's default generator, then each GPU's.
inline std::vector<at::Generator> torch_generators() {
  std::vector<at::Generator> generators{at::globalContext().defaultGenerator(torch::kCPU)};
  for (int gpu = 0; gpu < static_cast<int>(torch::cuda::device_count()); ++gpu) {
    generators.push_back(
        at::globalContext().defaultGenerator({torch::kCUDA, static_cast<c10::DeviceIndex>(gpu)}));
  }
  return generators;
}

inline void save_generators(TorchFiles& files) {
  torch::serialize::OutputArchive archive;
  int index = 0;
  for (at::Generator& generator : torch_generators()) {
    const std::scoped_lock lock(generator.mutex());
    archive.write(std::to_string(index++), generator.get_state(), /*is_buffer=*/true);
  }
  files.write("random", archive);
}

inline void load_generators(TorchFiles& files) {
  auto archive = files.read("random", {});
  int index = 0;
  for (at::Generator& generator : torch_generators()) {
    torch::Tensor state;
    if (!archive.try_read(std::to_string(index++), state, /*is_buffer=*/true))
      break;  // saved with fewer GPUs
    const std::scoped_lock lock(generator.mutex());
    generator.set_state(state);
  }
}

}  // namespace detail

/// Saves LibTorch's default random generators and each of `parts`: modules, optimisers and tensors, as
/// objects, holders or smart pointers. The first module is `dir/model.pt`, which `torch::load` reads.
template <class... Parts>
void save_torch(const std::filesystem::path& dir, const Parts&... parts) {
  detail::TorchFiles files(dir);
  (detail::save_part(files, parts), ...);
  detail::save_generators(files);
}

/// Loads what `save_torch` wrote into the same parts, in the same order; each stays on its own device.
///
/// An optimiser keeps the options that it was made with, except that its learning rates are the saved ones.
/// If it was made with another rate than the saved optimiser, as a clone's is, they are scaled by that ratio.
template <class... Parts>
void load_torch(const std::filesystem::path& dir, Parts&&... parts) {
  detail::TorchFiles files(dir);
  (detail::load_part(files, parts), ...);
  detail::load_generators(files);
}

}  // namespace ratchet

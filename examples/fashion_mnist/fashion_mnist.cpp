// A ConvNet on Fashion-MNIST, or on any folder of IDX images. However often a trial is killed or preempted,
// it reports the same values, apart from the time that it measures.

#include <ratchet/torch.hpp>
#include <ratchet/trainable.hpp>

#include <malloc.h>
#include <torch/torch.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <memory>
#include <string>

#include "idx.hpp"

namespace {

namespace fs = std::filesystem;
namespace nn = torch::nn;

struct Images {
  torch::Tensor pixels;  // bytes: image, channel, row, column
  torch::Tensor labels;

  std::int64_t size() const { return labels.size(0); }
  Images slice(std::int64_t begin, std::int64_t end) const {
    return {pixels.slice(0, begin, end), labels.slice(0, begin, end)};
  }
  Images pick(const torch::Tensor& indices) const {
    return {pixels.index_select(0, indices), labels.index_select(0, indices)};
  }
};

torch::Tensor read_tensor(const fs::path& path, int dimensions) {
  Idx idx = read_idx(path, dimensions);
  return torch::from_blob(idx.bytes.data(), idx.shape, torch::kUInt8).clone();
}

/// A runner serves many trials, and reads a folder only for the first.
const Images& images_in(const fs::path& folder) {
  static std::map<fs::path, Images> cache;
  if (!cache.contains(folder)) {
    const Images images{read_tensor(folder / "train-images-idx3-ubyte", 3).unsqueeze(1),
                        read_tensor(folder / "train-labels-idx1-ubyte", 1).to(torch::kInt64)};
    if (images.pixels.size(0) != images.size() || images.size() < 12) {
      throw std::runtime_error(folder.string() + " must have 12 images or more, and one label for each");
    }
    cache[folder] = images;
  }
  return cache[folder];
}

nn::Sequential make_network(const Images& images, std::int64_t channels, double dropout) {
  const std::int64_t features =
      2 * channels * ((images.pixels.size(2) + 3) / 4) * ((images.pixels.size(3) + 3) / 4);
  const std::int64_t classes = images.labels.max().item<std::int64_t>() + 1;
  return nn::Sequential(nn::Conv2d(nn::Conv2dOptions(1, channels, 5).stride(2).padding(2)),
                        nn::BatchNorm2d(channels), nn::ReLU(),
                        nn::Conv2d(nn::Conv2dOptions(channels, 2 * channels, 3).stride(2).padding(1)),
                        nn::BatchNorm2d(2 * channels), nn::ReLU(), nn::Flatten(), nn::Linear(features, 128),
                        nn::ReLU(), nn::Dropout(dropout), nn::Linear(128, classes));
}

std::int64_t positive(const ratchet::Config& config, const std::string& name, std::int64_t fallback) {
  const auto value = config.get(name, fallback);
  if (value < 1) throw ratchet::ConfigError("parameter `" + name + "` must be 1 or more");
  return value;
}

torch::Device granted_device() {
  if (torch::cuda::is_available()) return torch::kCUDA;
  if (const char* granted = std::getenv("CUDA_VISIBLE_DEVICES"); granted != nullptr && *granted != '\0')
    std::cerr << "warning: this trial was given a GPU, but LibTorch finds none, so it trains on the CPU\n";
  return torch::kCPU;
}

class ConvNet : public ratchet::Trainable {
 public:
  void setup(const ratchet::Config& config) override {
    torch::set_num_threads(cpus());
    torch::manual_seed(seed());
    at::globalContext().setDeterministicCuDNN(true);

    // The last twelfth is held out. The test images play no part in tuning.
    const Images& images = images_in(config.get("data", "/usr/share/datasets/fashion-mnist"));
    training_ = images.slice(0, images.size() - images.size() / 12);
    validation_ = images.slice(training_.size(), images.size());

    batch_size_ = std::min(positive(config, "batch_size", 64), training_.size());
    batches_per_epoch_ = training_.size() / batch_size_;
    batches_per_iteration_ = positive(config, "batches_per_iteration", batches_per_epoch_);
    lr_decay_ = config.get("lr_decay", 1.0);
    times_itself_ = config.get("measure_latency", false);

    network_ = make_network(images, positive(config, "channels", 16), config.get("dropout", 0.1));
    network_->to(device_);
    optimizer_ = std::make_unique<torch::optim::SGD>(
        network_->parameters(),
        torch::optim::SGDOptions(config.get<double>("lr")).momentum(config.get("momentum", 0.9)));
  }

  ratchet::Metrics step() override {
    network_->train();
    const std::int64_t end = (iteration() + 1) * batches_per_iteration_;
    for (auto batch = batches_done_.item<std::int64_t>(); batch < end; ++batch) {
      train_on(batch);
      batches_done_ += 1;
      if (batch + 1 < end && should_yield()) return ratchet::Metrics::unfinished();
    }
    const double loss = loss_sum_.item<double>() / static_cast<double>(batches_per_iteration_);
    loss_sum_.zero_();
    auto& options = optimizer_->param_groups()[0].options();
    options.set_lr(options.get_lr() * lr_decay_);
    ratchet::Metrics metrics{{"mean_accuracy", accuracy()}, {"loss", loss}, {"done", !std::isfinite(loss)}};
    if (times_itself_) metrics["latency_ms"] = latency_ms();
    return metrics;
  }

  // With the last two parts, a checkpoint may be taken in the middle of an iteration.
  void save(const fs::path& dir) override {
    ratchet::save_torch(dir, network_, optimizer_, batches_done_, loss_sum_);
  }
  void load(const fs::path& dir) override {
    ratchet::load_torch(dir, network_, optimizer_, batches_done_, loss_sum_);
  }

 private:
  torch::Tensor scores(const Images& images) {
    return network_->forward(images.pixels.to(device_, torch::kFloat32) / 255);
  }

  /// An epoch's order follows from the seed and its number, so it need not be saved.
  Images batch_at(std::int64_t batch) {
    if (const std::int64_t epoch = batch / batches_per_epoch_; epoch != shuffled_epoch_) {
      const auto generator = at::detail::createCPUGenerator(seed() + 1 + static_cast<std::uint64_t>(epoch));
      order_ = torch::randperm(training_.size(), generator, torch::kInt64);
      shuffled_epoch_ = epoch;
    }
    return training_.pick(order_.narrow(0, batch % batches_per_epoch_ * batch_size_, batch_size_));
  }

  void train_on(std::int64_t batch) {
    const Images images = batch_at(batch);
    optimizer_->zero_grad();
    const torch::Tensor loss = nn::functional::cross_entropy(scores(images), images.labels.to(device_));
    loss.backward();
    optimizer_->step();
    loss_sum_ += loss.detach();
  }

  double accuracy() {
    const torch::NoGradGuard no_gradients;
    network_->eval();
    std::int64_t correct = 0;
    for (std::int64_t begin = 0; begin < validation_.size(); begin += batch_size_) {
      const Images images = validation_.slice(begin, begin + batch_size_);
      correct += scores(images).argmax(1).cpu().eq(images.labels).sum().item<std::int64_t>();
    }
    return static_cast<double>(correct) / static_cast<double>(validation_.size());
  }

  /// For a batch of 100 images. The quickest of several tries leaves out what other processes took.
  double latency_ms() {
    const torch::NoGradGuard no_gradients;
    const Images images = validation_.slice(0, 100);
    std::chrono::duration<double, std::milli> quickest = std::chrono::hours(1);
    for (int tries = 0; tries < 9; ++tries) {
      const auto began = std::chrono::steady_clock::now();
      scores(images).argmax(1).cpu();
      quickest = std::min<decltype(quickest)>(quickest, std::chrono::steady_clock::now() - began);
    }
    return quickest.count();
  }

  const torch::Device device_ = granted_device();
  Images training_;
  Images validation_;
  std::int64_t batch_size_ = 0;
  std::int64_t batches_per_epoch_ = 0;
  std::int64_t batches_per_iteration_ = 0;
  double lr_decay_ = 1;
  bool times_itself_ = false;
  std::int64_t shuffled_epoch_ = -1;
  torch::Tensor order_;

  nn::Sequential network_;
  std::unique_ptr<torch::optim::SGD> optimizer_;
  torch::Tensor batches_done_ = torch::zeros({}, torch::kInt64);
  torch::Tensor loss_sum_ = torch::zeros({}, device_);
};

}  // namespace

int main(int argc, char** argv) {
  // Otherwise glibc gives each batch's memory back to the kernel, and a quarter of the time goes to page
  // faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  return ratchet::serve<ConvNet>(argc, argv);
}

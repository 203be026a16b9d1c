// The trainable of bench/peers/ray_tune.py: it does nothing, so that all that is measured is the tuner.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <random>
#include <string>
#include <thread>

#include <ratchet/trainable.hpp>

namespace {

class Counter : public ratchet::Trainable {
 public:
  void setup(const ratchet::Config& config) override {
    ledger_ = config.get("ledger", "");
    // A `bystander` takes short steps and saves little, to show whether the other trials hold it up.
    const bool bystander = trial_id() == config.get<std::int64_t>("bystander", -1);
    step_seconds_ = bystander ? 0.01 : config.get("step_seconds", 0.0);
    steps_ = bystander ? 0 : config.get<std::int64_t>("steps", 0);
    bytes_ = bystander ? 1024 : config.get<std::size_t>("checkpoint_bytes", 1024);
    learns_ = config.get("learns", false);
    changes_ = config.get("state_changes", true);
    if (!bystander && config.get("ledger_of_bystander_only", false)) ledger_.clear();
    for (const auto& [name, value] : config) {
      if (name.starts_with('x')) score_ += config.get<double>(name) * config.get<double>(name);
    }
    state_.resize(std::clamp<std::size_t>(bytes_, sizeof(std::int64_t), kLargestState));
    std::generate(state_.begin(), state_.end(),
                  std::minstd_rand(config.get("state_differs", false) ? seed() : 1));
  }

  ratchet::Metrics step() override {
    record("step", iteration() + 1);
    if (step_seconds_ > 0) std::this_thread::sleep_for(std::chrono::duration<double>(step_seconds_));
    // Ratchet does not send a file again that has not changed, but a real model's weights do.
    const std::int64_t finished = changes_ ? iteration() + 1 : 0;
    std::memcpy(state_.data(), &finished, sizeof finished);
    ratchet::Metrics metrics{{"score", score_ + static_cast<double>(iteration())}};
    if (learns_) metrics["loss"] = score_ + 1 / static_cast<double>(iteration() + 1);
    if (iteration() + 1 == steps_) metrics["done"] = 1;
    return metrics;
  }

  void save(const std::filesystem::path& dir) override {
    const bool timed = bytes_ > kLargestUntimed;
    if (timed) record("saving", iteration());
    std::ofstream file(dir / "state", std::ios::binary);
    for (std::size_t left = bytes_; left > 0; left -= std::min(left, state_.size()))
      file.write(state_.data(), static_cast<std::streamsize>(std::min(left, state_.size())));
    file.close();
    if (timed) record("saved", iteration());
  }

  void load(const std::filesystem::path& dir) override {
    std::ifstream(dir / "state", std::ios::binary)
        .read(state_.data(), static_cast<std::streamsize>(state_.size()));
  }

 private:
  static constexpr std::size_t kLargestState = 100 << 20;
  static constexpr std::size_t kLargestUntimed = 1 << 20;

  void record(const char* what, std::int64_t number) const {
    if (ledger_.empty()) return;
    const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    std::ofstream(ledger_, std::ios::app) << std::string(what) + ' ' + std::to_string(trial_id()) + ' ' +
                                                 std::to_string(number) + ' ' + std::to_string(::getpid()) +
                                                 ' ' + std::to_string(now.count()) + '\n';
  }

  std::string ledger_;
  double step_seconds_ = 0;
  double score_ = 0;
  std::int64_t steps_ = 0;
  std::size_t bytes_ = 0;
  bool learns_ = false;
  bool changes_ = true;
  std::string state_;
};

}  // namespace

int main(int argc, char** argv) { return ratchet::serve<Counter>(argc, argv); }

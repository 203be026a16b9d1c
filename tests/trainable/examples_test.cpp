#include <csignal>
#include <memory>

#include "trainable/driver.hpp"

namespace ratchet::test {
namespace {

/// One trial that is moved from runner to runner.
class MovedTrial {
 public:
  MovedTrial(Command command, Json config) : command_(std::move(command)), config_(std::move(config)) {
    runner_->start(config_);
  }

  void run(int until) { record(runner_->run(until)); }

  /// Steps on, and asks for a halt after each result until one comes in the middle of a step.
  void run_into_a_step() {
    do {
      record({runner_->ask("run", {{"until", INT32_MAX}}).at("metrics")});
      runner_->send("halt");
      record(runner_->results());
    } while (!runner_->last.contains("unfinished"));
  }

  /// Saves, takes a step that is lost, and is killed; then goes on in a new process.
  void kill_and_restore() {
    const std::string dir = checkpoints_.make(std::to_string(++kills_));
    runner_->save(dir);
    runner_->run(iteration() + 1);
    runner_->signal(SIGKILL);
    runner_ = std::make_unique<Driver>(command_);
    runner_->start(config_, {{"iteration", iteration()}, {"restore", dir}});
  }

  int iteration() const { return static_cast<int>(history_.size()); }
  const std::vector<Json>& history() const { return history_; }

  /// The history of the same trial with no kill, in the last runner: being reused must change nothing either.
  std::vector<Json> undisturbed() {
    REQUIRE(runner_->ask("end")["reusable"] == true);
    runner_->start(config_);
    return runner_->run(iteration());
  }

 private:
  void record(const std::vector<Json>& results) {
    history_.insert(history_.end(), results.begin(), results.end());
  }

  Command command_;
  Json config_;
  Folder checkpoints_;
  int kills_ = 0;
  std::unique_ptr<Driver> runner_ = std::make_unique<Driver>(command_);
  std::vector<Json> history_;
};

TEST_CASE("Same answer: the quadratic example") {
  MovedTrial trial({QUADRATIC}, {{"lr", 0.05}, {"momentum", 0.8}});
  trial.run(7);
  trial.kill_and_restore();
  trial.run(90);
  CHECK(trial.history() == trial.undisturbed());
  CHECK(trial.history().back()["loss"] < 1e-2);
}

#ifdef FASHION_MNIST

TEST_CASE("Same answer: the ConvNet is killed between steps and in the middle of one") {
  MovedTrial trial({FASHION_MNIST}, {{"lr", 0.03}, {"lr_decay", 0.9}, {"batches_per_iteration", 20}});
  trial.run(2);
  trial.kill_and_restore();
  trial.run_into_a_step();
  trial.kill_and_restore();
  trial.run(trial.iteration() + 2);
  CHECK(trial.history() == trial.undisturbed());
  CHECK(trial.history().back()["mean_accuracy"] > 0.7);
}

/// Writes 24 images of 5 by 6 pixels, less `missing` bytes; they are all dark or all bright, as their labels
/// say.
void write_images(const Folder& folder, std::size_t missing) {
  std::string images{0, 0, 8, 3, 0, 0, 0, 24, 0, 0, 0, 5, 0, 0, 0, 6};
  std::string labels{0, 0, 8, 1, 0, 0, 0, 24};
  for (int i = 0; i < 24; ++i) {
    images.append(30, static_cast<char>(i % 2 * 100));
    labels.push_back(static_cast<char>(i % 2));
  }
  folder.write("train-images-idx3-ubyte", images.substr(0, images.size() - missing));
  folder.write("train-labels-idx1-ubyte", labels);
}

TEST_CASE("Same answer: the ConvNet learns another IDX folder over many epochs") {
  const Folder folder;
  write_images(folder, 0);
  MovedTrial trial({FASHION_MNIST}, {{"lr", 0.01}, {"batch_size", 7}, {"data", folder / ""}});
  trial.run(3);
  trial.kill_and_restore();
  trial.run(20);
  CHECK(trial.history() == trial.undisturbed());
  CHECK(trial.history().back()["mean_accuracy"] == 1);
}

TEST_CASE("the ConvNet says what is wrong with its data") {
  const Folder folder;
  const auto complaint = [&]() -> std::string {
    return Driver({FASHION_MNIST}).try_start({{"lr", 0.01}, {"data", folder / ""}})["message"];
  };
  CHECK_THAT(complaint(), Says("set `data` to a folder of IDX files"));
  write_images(folder, 1);
  CHECK_THAT(complaint(), Says("train-images-idx3-ubyte is cut short"));
  folder.write("train-images-idx3-ubyte", "<html>");
  CHECK_THAT(complaint(), Says("is not an IDX file"));
}

#endif

}  // namespace
}  // namespace ratchet::test

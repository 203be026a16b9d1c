// A trainable that does what its config says. Its first argument picks a variant.

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <thread>

#include <ratchet/trainable.hpp>

namespace {

namespace fs = std::filesystem;

/// Returns the signal that ended it.
int terminate_a_fork() {
  const pid_t child = fork();
  if (child == -1) throw std::runtime_error("cannot fork");
  if (child == 0) {
    while (true) pause();
  }
  kill(child, SIGTERM);
  int status = 0;
  waitpid(child, &status, 0);
  return WTERMSIG(status);
}

class Probe : public ratchet::Trainable {
 public:
  void setup(const ratchet::Config& config) override {
    config_ = config;
    does_ = config.get("does", "");
    fail_in("setup");
    if (does_ == "orphan" && std::system("sleep 600 &") != 0) throw std::runtime_error("no shell");
    if (does_ == "scratch") std::ofstream(work_dir() / "note") << "hello";
  }

  ratchet::Metrics step() override {
    fail_in("step");
    if (does_ == "yield" && !yielded_) {
      std::cout << "waiting\n";
      while (!should_yield()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      yielded_ = true;
      return ratchet::Metrics::unfinished();
    }
    if (does_ == "signal") std::raise(config_.get<int>("signal"));
    if (does_ == "wander") {
      const bool was_home =
          fs::current_path() != "/proc" && std::getenv("LEFT") == nullptr && std::getenv("PATH") != nullptr;
      fs::current_path("/proc");
      setenv("LEFT", "over", 1);
      unsetenv("PATH");
      return {{"was_home", was_home}};
    }
    if (does_ == "fork") return {{"child_signal", terminate_a_fork()}};
    if (does_ == "hang" && iteration() == config_.get<int>("after")) {
      std::cout << "hanging\n";
      while (true) pause();
    }
    ratchet::Metrics metrics{{"count", ++count_},     {"before", iteration()}, {"trial", trial_id()},
                             {"seed", seed() % 1000}, {"cpus", cpus()},        {"done", done()}};
    if (does_ == "odd") metrics = {{"a", NAN}, {"b", INFINITY}, {"c", -INFINITY}, {"\"é\n", 0.1}};
    if (config_.contains("name")) metrics[config_.get<std::string>("name")] = 1;
    while (metrics.size() < config_.get("metrics", 0U)) metrics[std::to_string(metrics.size())] = 1;
    return metrics;
  }

  void save(const fs::path& dir) override {
    fail_in("save");
    std::ofstream(dir / "count") << count_;
  }

  void load(const fs::path& dir) override {
    fail_in("load");
    std::ifstream(dir / "count") >> count_;
  }

 private:
  bool done() const { return count_ == config_.get("done_at", -1); }

  void fail_in(const std::string& hook) const {
    if (config_.get("fails_in", "") != hook || iteration() < config_.get("after", 0)) return;
    if (does_ == "infeasible") throw ratchet::Infeasible("hopeless");
    if (does_ == "signal") std::raise(SIGTERM);
    throw std::runtime_error("broken " + hook);
  }

  ratchet::Config config_;
  std::string does_;
  int count_ = 0;
  bool yielded_ = false;
};

struct Forgetful : ratchet::Trainable {
  ratchet::Metrics step() override { return {{"count", 1}}; }
};

struct SavesOnly : Forgetful {
  void save(const fs::path& /*dir*/) override {}
};

ratchet::Metrics square(const ratchet::Config& config) {
  return {{"square", config.get<double>("x") * config.get<double>("x")}};
}

}  // namespace

int main(int argc, char** argv) {
  const std::string variant = argc > 1 ? argv[1] : "";
  if (variant == "function") return ratchet::serve(argc, argv, square);
  if (variant == "forgetful") return ratchet::serve<Forgetful>(argc, argv);
  if (variant == "saves-only") return ratchet::serve<SavesOnly>(argc, argv);
  return ratchet::serve<Probe>(argc, argv);
}

// The trainable of the end-to-end tests. It writes all that it does into $PROBE_DIR/ledger, and obeys the
// cues that a test leaves in $PROBE_DIR/cues. probe.py is the test's side of both, and lists the actions.

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>
#include <thread>
#include <utility>

#include <ratchet/trainable.hpp>

namespace {

namespace fs = std::filesystem;

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets variables
  return value != nullptr ? value : "";
}

std::uint64_t mix(std::uint64_t state) { return state * 6364136223846793005U + 1442695040888963407U; }

/// As many of the top bits as a metric holds exactly.
std::int64_t reportable(std::uint64_t bits) { return static_cast<std::int64_t>(bits >> 12); }

void nap(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

class Probe : public ratchet::Trainable {
 public:
  void setup(const ratchet::Config& config) override {
    if (!environment("PROBE_SICK").empty()) throw std::runtime_error("the probe's data set is missing");
    config_ = config;
    state_ = seed();
    record("setup", {{"cpus", cpus()},
                     {"threads", environment("OMP_NUM_THREADS")},
                     {"gpus", environment("CUDA_VISIBLE_DEVICES")},
                     {"cwd", fs::current_path().string()},
                     {"work_dir", work_dir().string()}});
    follow_cue("setup", iteration());
  }

  ratchet::Metrics step() override {
    const std::int64_t number = iteration() + 1;
    const double x = config_.get("x", 0.5);
    metrics_ = {{"loss", (x - 0.3) * (x - 0.3) + 1.0 / static_cast<double>(number)}};
    if (x > config_.get("bad_above", 1e9)) act(config_.get<std::string>("bad"), {}, number);
    follow_cue("step", number);
    if (metrics_.is_unfinished()) return metrics_;
    nap(config_.get("step_ms", 0));

    state_ = mix(state_);
    const std::int64_t previous = std::exchange(mark_, reportable(marks_()));
    record("step", {{"iteration", number}, {"mark", mark_}, {"previous", previous}});
    std::cout << "step " << number << " of trial " << trial_id() << '\n' << std::flush;
    metrics_["state"] = static_cast<double>(reportable(state_));
    metrics_["mark"] = static_cast<double>(mark_);
    metrics_["yields"] = yields_;
    return metrics_;
  }

  void save(const fs::path& dir) override {
    std::ofstream state(dir / "state");
    state << state_ << ' ' << mark_ << ' ' << yields_ << '\n' << std::flush;
    follow_cue("save", iteration());
    fs::create_directory(dir / "model");
    std::ofstream weights(dir / "model" / "weights", std::ios::binary);
    weights << this->weights() << std::flush;
    if (!state || !weights) throw std::runtime_error("the probe cannot write its checkpoint");
    record("save", {{"dir", dir.string()}});
  }

  void load(const fs::path& dir) override {
    std::ifstream state(dir / "state");
    state >> state_ >> mark_ >> yields_;
    std::ostringstream found;
    found << std::ifstream(dir / "model" / "weights", std::ios::binary).rdbuf();
    record("load", {{"dir", dir.string()}, {"whole", state && found.str() == weights()}});
    follow_cue("load", iteration());
  }

 private:
  /// Bytes that follow from the state, so that `load` can tell whether a checkpoint is whole.
  std::string weights() const {
    std::string bytes(config_.get<std::size_t>("checkpoint_bytes", 64), '\0');
    std::uint64_t bits = state_;
    for (char& byte : bytes) {
      bits = mix(bits);
      byte = static_cast<char>(bits >> 56);
    }
    return bytes;
  }

  // One write to a file that is open for appending, so lines stay whole whoever is killed.
  void record(const std::string& event, const ratchet::Config& details = {}) const {
    ratchet::Config entry{
        {"event", event}, {"trial", trial_id()}, {"iteration", iteration()}, {"pid", getpid()}};
    for (const auto& [name, value] : details) entry.set(name, value);
    std::ofstream(folder_ / "ledger", std::ios::app) << entry.to_json() + "\n";
  }

  void follow_cue(const std::string& hook, std::int64_t number) {
    for (const std::string& trial : {std::to_string(trial_id()), std::string("any")}) {
      for (const std::string& when : {std::to_string(number), std::string("any")}) {
        const fs::path cue = folder_ / "cues" / hook / std::string(trial).append(".").append(when);
        std::ifstream file(cue);
        for (std::string action; std::getline(file, action);) act(action, cue, number);
      }
    }
  }

  void act(const std::string& line, const fs::path& cue, std::int64_t number) {
    std::istringstream words(line);
    std::string action;
    std::string argument;
    words >> action >> argument;
    record("cue", {{"action", action}, {"iteration", number}, {"cue", cue.string()}});
    if (action == "once") {
      fs::remove(cue);
    } else if (action == "hold") {
      while (fs::exists(cue)) nap(5);
    } else if (action == "await_notice") {
      while (fs::exists(cue) && !should_yield()) nap(5);
    } else if (action == "yield") {
      ++yields_;
      metrics_ = ratchet::Metrics::unfinished();
    } else if (action == "report") {
      std::string value;
      words >> value;
      metrics_[argument] = std::stod(value);
    } else if (action == "omit_loss") {
      metrics_ = {};
    } else if (action == "chatter") {
      chatter(std::stoll(argument));
    } else if (action == "spawn") {
      spawn();
    } else {
      go_wrong(action);
    }
  }

  static void go_wrong(const std::string& action) {
    std::cerr << "last words before " + action + "\n";
    if (action == "throw") throw std::runtime_error("the probe was told to throw");
    if (action == "infeasible") throw ratchet::Infeasible("the probe was told to give up");
    if (action == "exit") _exit(7);
    if (action == "segfault") {
      const rlimit no_core{0, 0};
      setrlimit(RLIMIT_CORE, &no_core);
      static_cast<void>(std::signal(SIGSEGV, SIG_DFL));  // a sanitizer would turn it into an exit status
      static_cast<void>(std::raise(SIGSEGV));
    }
    if (action != "hang") throw std::logic_error("unknown action: " + action);
    for (;;) pause();
  }

  static void chatter(std::int64_t megabytes) {
    const std::string line = std::string(1023, 'x') + '\n';
    for (std::int64_t i = 0; i < megabytes * 1024; ++i) std::cout << line;
  }

  /// Leaves a child and a grandchild that only SIGKILL ends.
  void spawn() const {
    if (fork() != 0) return;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) static_cast<void>(std::signal(signal, SIG_IGN));
    static_cast<void>(fork());
    record("child");
    for (;;) pause();
  }

  fs::path folder_ = environment("PROBE_DIR");
  ratchet::Config config_;
  ratchet::Metrics metrics_;
  std::mt19937_64 marks_{std::random_device{}()};
  std::uint64_t state_ = 0;  ///< Follows from the seed and the number of steps that led here.
  std::int64_t mark_ = 0;    ///< Tells the last step from every other run of it.
  int yields_ = 0;
};

/// Has no `save` and no `load`.
class Forgetful : public ratchet::Trainable {
 public:
  void setup(const ratchet::Config& config) override { probe_.setup(config); }
  ratchet::Metrics step() override { return probe_.step(); }

 private:
  Probe probe_;
};

}  // namespace

int main(int argc, char** argv) {
  if (!environment("PROBE_FORGETFUL").empty()) return ratchet::serve<Forgetful>(argc, argv);
  return ratchet::serve<Probe>(argc, argv);
}

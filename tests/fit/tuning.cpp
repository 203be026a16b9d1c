// A user's program that calls ratchet::tune. Its first argument chooses what it does; it prints JSON lines.

#include <unistd.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <iostream>
#include <iterator>
#include <thread>

#include <ratchet/tune.hpp>

namespace {

namespace fs = std::filesystem;
using ratchet::Config;
using ratchet::Experiment;
using ratchet::Results;

/// Sums x. While the file `hold` exists, its third step yields or waits.
class Sum : public ratchet::Trainable {
 public:
  void setup(const Config& config) override { x_ = config.get<int>("x"); }
  ratchet::Metrics step() override {
    while (iteration() == 2 && fs::exists("hold")) {
      std::ofstream("holding") << trial_id();
      if (should_yield()) return ratchet::Metrics::unfinished();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return {{"sum", sum_ += x_}};
  }
  void save(const fs::path& dir) override { std::ofstream(dir / "sum") << sum_; }
  void load(const fs::path& dir) override { std::ifstream(dir / "sum") >> sum_; }

 private:
  int x_ = 0;
  int sum_ = 0;
};

/// Suggests 9, 7, 5 and no more. Only repeated calls can restore its place.
class Countdown : public ratchet::Searcher {
 public:
  std::optional<Config> suggest(ratchet::TrialId /*trial*/) override {
    next_ -= 2;
    return next_ < 5 ? std::nullopt : std::optional(Config{{"x", next_}});
  }

 private:
  int next_ = 11;
};

class StopTheLast : public ratchet::Scheduler {
 public:
  ratchet::Decision on_report(const ratchet::Report& report) override {
    using Action = ratchet::Decision::Action;
    return {report.trial == ratchet::TrialId{2} ? Action::stop : Action::proceed};
  }
};

Experiment grid(const std::string& name, const std::string& metric) {
  return {.name = name,
          .metric = metric,
          .space = {{{"x", ratchet::Int{.low = 1, .high = 3}}}},
          .search = {.type = ratchet::SearchType::grid},
          .worker_timeout = std::chrono::seconds(60)};
}

void print(const Results& results, const std::string& metric) {
  ratchet::Value::List trials;
  for (const Results::Trial& trial : results.trials()) {
    ratchet::Value::List history;
    for (const ratchet::Metrics& result : results.history(trial.id)) history.emplace_back(result.at(metric));
    trials.emplace_back(ratchet::Value::List{trial.config.at("x"), history});
  }
  Config line{{"trials", trials}, {"finished", results.finished()}};
  try {
    line.set("best", results.best().config.at("x"));
    line.set("checkpoint", results.best().checkpoint.string());
  } catch (const std::runtime_error& error) {
    line.set("no_best", error.what());
  }
  std::cout << line.to_json() << '\n';
}

volatile std::sig_atomic_t caught = 0;
void catch_signal(int number) { caught = number; }

void sum(int argc, char** argv, const std::string& mode) {
  Experiment experiment = grid("sum", "sum");
  experiment.stop = {{.metric = "training_iteration", .at_least = 4}};
  experiment.checkpoint.cadence = Experiment::Checkpoint::Cadence::fixed;
  if (mode == "own") {
    experiment.num_samples = 10;
    experiment.own_searcher = [](const auto&...) { return std::make_unique<Countdown>(); };
    experiment.own_scheduler = [](const auto&...) { return std::make_unique<StopTheLast>(); };
  }
  print(
      ratchet::tune<Sum>(argc, argv, experiment, {.workers = 1, .mirror = mode == "mirror" ? "mirror" : ""}),
      "sum");
}

void with_handlers(int argc, char** argv) {
  const auto signals = {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ};
  for (const int number : signals) std::signal(number, catch_signal);
  sum(argc, argv, "class");
  bool kept = true;
  for (const int number : signals) kept = kept && std::signal(number, SIG_DFL) == catch_signal;
  std::cout << Config{{"kept", kept}, {"caught", static_cast<int>(caught)}}.to_json() << '\n';
}

void twice(int argc, char** argv) {
  const auto distance_from = [](double target) {
    return [target](const Config& config) -> ratchet::Metrics {
      return {{"gap", std::abs(config.get<double>("x") - target)}};
    };
  };
  const Results first = ratchet::tune(argc, argv, distance_from(2), grid("first", "gap"), {.quiet = true});
  const double target = first.best().config.get<double>("x") + 10;
  print(ratchet::tune(argc, argv, distance_from(target), grid("second", "gap"), {.quiet = true}), "gap");
}

/// Arguments: the experiment file, and a number for the trials to add.
void from_file(int argc, char** argv) {
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  const auto add = [extra = std::stoi(argv[3])](const Config& config) -> ratchet::Metrics {
    int beside = 0;
    if (!(std::ifstream("beside") >> beside)) throw std::runtime_error("there is no file `beside`");
    return {{"sum", config.get<int>("x") + extra + beside}};
  };
  print(ratchet::tune(argc, argv, add, Experiment::load(argv[2])), "sum");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argv[1];
  if (mode == "handlers") {
    with_handlers(argc, argv);
  } else if (mode == "twice") {
    twice(argc, argv);
  } else if (mode == "file") {
    from_file(argc, argv);
  } else if (mode == "wrong") {
    Experiment experiment = grid("wrong", "sum");
    experiment.space.parameters.push_back({"lr", ratchet::Float{.low = 0, .high = 1, .log = true}});
    experiment.max_failures = -1;
    ratchet::tune<Sum>(argc, argv, experiment);
  } else if (mode != "once" || fs::create_directory("ran")) {
    sum(argc, argv, mode);
  }
} catch (const ratchet::InputError& error) {
  std::cerr << error.what() << '\n';
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

#include "runner/by_hand.hpp"

#include <charconv>
#include <iostream>
#include <optional>
#include <random>
#include <utility>

#include "runner/trial.hpp"

namespace ratchet::runner {
namespace {

namespace fs = std::filesystem;

constexpr int kBadInput = 2;
constexpr std::string_view kOptions =
    R"( --config FILE.json [--restore DIR] [--seed N] [--steps N] [--cpus N]

This is a Ratchet trainable. To tune it, name it in an experiment file and use `ratchet run`.
By hand it runs one trial, and prints a line of JSON for each result.

  --config FILE.json  the trial's parameters, such as {"lr": 0.01}
  --restore DIR       a checkpoint to load; if DIR's name is a number, that is its iteration
  --seed N            the trial's seed (default 0)
  --steps N           how many steps to run (default 3)
  --cpus N            the trial's share of CPUs (default 1)
)";

struct Options {
  TrialSettings trial;
  std::int64_t steps = 3;
  bool help = false;
};

template <class T>
std::optional<T> to_number(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

template <class T>
T number_for(const std::string& flag, const std::string& text, T least) {
  if (const auto number = to_number<T>(text); number && *number >= least) return *number;
  throw std::invalid_argument(flag + " is `" + text + "`, but must be a whole number, " +
                              std::to_string(least) + " or more");
}

void restore_from(const fs::path& dir, TrialSettings& trial) {
  if (!fs::is_directory(dir)) throw std::invalid_argument("--restore: " + dir.string() + " is not a folder");
  trial.restore = dir;
  trial.iteration = to_number<std::uint32_t>(fs::canonical(dir).filename().string()).value_or(0);
}

Options parse(std::span<const char* const> arguments) {
  Options options;
  std::optional<fs::path> config;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string word = arguments[i];
    const std::string flag = word.substr(0, word.find('='));
    const auto value = [&]() -> std::string {
      if (flag != word) return word.substr(flag.size() + 1);
      if (++i == arguments.size()) throw std::invalid_argument(flag + " needs a value");
      return arguments[i];
    };
    if (flag == "--help" || flag == "-h") return {.help = true};
    if (flag == "--config") {
      config = value();
    } else if (flag == "--restore") {
      restore_from(value(), options.trial);
    } else if (flag == "--seed") {
      options.trial.seed = number_for<std::uint64_t>(flag, value(), 0);
    } else if (flag == "--steps") {
      options.steps = number_for<std::int64_t>(flag, value(), 0);
    } else if (flag == "--cpus") {
      options.trial.cpus = number_for(flag, value(), 1);
    } else {  // not an error: the program may have arguments of its own
      std::cerr << arguments[0] << ": Ratchet ignores the argument `" << word << "`\n";
    }
  }
  if (!config) throw std::invalid_argument("--config is missing");
  options.trial.config = Config::load(*config);
  return options;
}

/// Names a work folder, and removes it if the trainable made it.
struct Scratch {
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path = fs::temp_directory_path() / ("ratchet-trial-" + std::to_string(std::random_device()()));
};

void run(const detail::Program& program, Options options) {
  const Scratch scratch;
  options.trial.work_dir = scratch.path;
  Trial trial(program, options.trial, [](Clock::time_point) { return false; });
  trial.setup();
  trial.load();
  double seconds = 0;
  while (trial.iteration() - options.trial.iteration < options.steps) {
    Step step = trial.step();
    seconds += step.seconds;
    if (step.metrics.is_unfinished()) continue;
    step.metrics["training_iteration"] = static_cast<double>(trial.iteration());
    step.metrics["time_this_iter_s"] = std::exchange(seconds, 0);
    std::cout << step.metrics.to_json() << '\n' << std::flush;
    if (step.metrics.find("done").value_or(0) != 0) break;
  }
}

}  // namespace

int run_by_hand(std::span<const char* const> arguments, const detail::Program& program) {
  const std::string_view name = arguments.empty() ? "trainable" : arguments[0];
  Options options;
  try {
    options = parse(arguments);
  } catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << "\n\nusage: " << name << kOptions;
    return kBadInput;
  }
  if (options.help) {
    std::cout << "usage: " << name << kOptions;
  } else {
    run(program, std::move(options));
  }
  return 0;
}

}  // namespace ratchet::runner

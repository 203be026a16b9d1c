#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "simulation/run.hpp"

namespace {

constexpr int kMostShown = 50;

std::array<char, 64> last_words;
std::size_t last_words_size = 0;

// A crash is a failure too, and must name its seed.
extern "C" void on_crash(int signal) {
  [[maybe_unused]] const auto written = write(STDOUT_FILENO, last_words.data(), last_words_size);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

int run_seeds(std::uint64_t first, std::uint64_t count, bool traced) {
  int failures = 0;
  ratchet::simulation::Verdict total;
  std::uint64_t seed = first;
  for (; seed < first + count && failures < kMostShown; ++seed) {
    last_words_size =
        fmt::format_to_n(last_words.data(), last_words.size(), "seed {}: it crashed\n", seed).size;
    const ratchet::simulation::Verdict verdict = ratchet::simulation::run(seed, traced);
    total.events += verdict.events;
    total.faults += verdict.faults;
    if (!verdict.broken) continue;
    ++failures;
    fmt::print("seed {}: {}\n", seed, *verdict.broken);
  }
  fmt::print("{} seeds, {} events, {} faults, {} failures\n", seed - first, total.events, total.faults,
             failures);
  if (failures > 0 && !traced) fmt::print("To replay one: ./dev simulation --trace SEED\n");
  return failures == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const int signal : {SIGSEGV, SIGABRT}) std::signal(signal, on_crash);
  try {
    if (argc == 3 && std::string_view(argv[1]) == "--trace") return run_seeds(std::stoull(argv[2]), 1, true);
    if (argc == 2 || argc == 3)
      return run_seeds(argc == 3 ? std::stoull(argv[2]) : 0, std::stoull(argv[1]), false);
  } catch (const std::logic_error&) {  // not a number
  }
  fmt::print(stderr, "usage: simulation COUNT [FIRST_SEED], or simulation --trace SEED\n");
  return 2;
}

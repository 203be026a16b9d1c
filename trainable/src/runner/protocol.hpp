#pragma once

// The runner's side of docs/runner-protocol.md, without I/O. Every event ends with its newline.

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runner/trial.hpp"

namespace ratchet::runner {

inline constexpr std::size_t kMaxLineBytes = std::size_t{4} << 20;

struct Start {
  TrialSettings settings;
};

struct Run {
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  struct Bound {
    std::string metric;
    double at_most = -kInfinity;
    double at_least = kInfinity;
  };

  std::int64_t until = 0;
  double seconds = kInfinity;
  std::vector<Bound> bounds;

  /// Whether this result is the last, when the run's steps have taken `spent` seconds.
  bool ends_at(std::int64_t iteration, double spent, const Metrics& metrics) const;
};

struct Halt {};
struct Save {
  std::filesystem::path dir;
};
struct End {};

using Order = std::variant<Start, Run, Halt, Save, End>;

/// Throws std::invalid_argument.
Order parse_order(std::string_view line);

namespace event {

inline constexpr std::string_view kReady = "{\"event\":\"ready\"}\n";
inline constexpr std::string_view kSaved = "{\"event\":\"saved\"}\n";
inline constexpr std::string_view kCannotSave = "{\"event\":\"cannot_save\"}\n";

std::string hello(bool saves);
/// Throws std::invalid_argument if the line would be too long.
void append_result(std::string& out, const Metrics& metrics, double seconds);
std::string idle(bool notice, bool unfinished);
std::string ended(bool reusable);
std::string error(std::string_view hook, std::string_view message, bool notice, bool infeasible);

}  // namespace event
}  // namespace ratchet::runner

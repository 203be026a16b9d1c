#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include <ratchet/metrics.hpp>

#include "logic/worker_io.hpp"

// The worker's side of docs/runner-protocol.md.
namespace ratchet::worker {

inline constexpr std::size_t kMaxLineBytes = 4 << 20;

struct RunnerEvent {
  enum class Kind {
    hello,
    ready,
    result,
    idle,
    saved,
    cannot_save,
    unchanged,
    ended,
    error,
    delivered,
    died,
    amendment,
    withdrawal,
    vacated
  };

  Kind kind = Kind::hello;
  Metrics metrics;
  Seconds seconds = 0;
  std::optional<std::int64_t> iteration;
  std::string hook;
  std::string message;
  bool saves = true;
  bool unfinished = false;
  bool notice = false;
  bool changed = false;
  bool finished = false;
  bool reusable = false;
  bool infeasible = false;
  bool settled = false;
  bool refused = false;
  std::int64_t at = 0;  ///< the iteration of a script's save, or the first of a withdrawal
  Seconds since = 0;
  std::string memo;

  logic::Idle as_idle() const { return {unfinished, notice, changed, finished, settled}; }
  logic::ScriptSave as_script_save() const {
    return {at, metrics, seconds, since, unfinished, changed, memo};
  }
};

/// Throws std::invalid_argument, saying what is wrong with the line.
RunnerEvent parse_event(std::string_view line);

// Each order ends with its line break.
std::string start_order(const msg::Start& start, std::int64_t cpus, const std::filesystem::path& work_dir,
                        const std::optional<std::filesystem::path>& restore, const std::string& lessons = {});
std::string run_order(const logic::RunOrder& order);
std::string save_order(const std::filesystem::path& folder, bool of_outputs = false);
inline constexpr std::string_view kHaltOrder = "{\"order\":\"halt\"}\n";
inline constexpr std::string_view kEndOrder = "{\"order\":\"end\"}\n";

}  // namespace ratchet::worker

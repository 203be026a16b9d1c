#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "job/redactor.hpp"
#include "os/scratch.hpp"
#include "worker/runner.hpp"
#include "worker/state_place.hpp"

namespace ratchet::validate {

/// The trainable threw, died or hung. The message ends with the last of its output.
class Failure : public std::runtime_error {
 public:
  Failure(const std::string& message, bool is_infeasible)
      : std::runtime_error(message), infeasible(is_infeasible) {}

  bool infeasible;
};

/// One attempt in a fresh process, with no head and no worker. Each call runs the loop until the runner has
/// answered, and may throw Failure. The process and its work folder go with this object.
class Rehearsal {
 public:
  /// It uses up `restore`, if there is something to restore. `start` must outlive it.
  Rehearsal(os::Loop& loop, os::Reaper& reaper, const Plan& plan, const msg::Start& start,
            std::optional<std::filesystem::path> restore);

  /// Calls `setup` and `load`.
  void start();
  Metrics step();
  /// False if the trainable has no `save`.
  bool save(const std::filesystem::path& folder);

  /// Whether it is a plain function. Known after `start`.
  bool is_function() const { return is_function_; }

  // For a script, whose runner has more to say.
  void order(std::string_view text) { runner_.send(text); }
  worker::RunnerEvent next_event();
  worker::RunnerEvent expect(worker::RunnerEvent::Kind kind);

 private:
  os::Spawn command();
  [[noreturn]] void fail(const std::string& cause, bool infeasible = false);

  os::Loop& loop_;
  const Plan& plan_;
  const msg::Start& start_;
  std::optional<std::filesystem::path> restore_;
  os::Scratch scratch_;
  std::optional<worker::StatePlace> state_;
  std::deque<worker::RunnerEvent> events_;
  std::optional<std::string> end_;  ///< why no more events will come
  job::Redactor redactor_;
  std::string output_;
  std::int64_t iteration_ = 0;
  bool is_function_ = false;
  os::Timer step_limit_;
  worker::Runner runner_;
};

}  // namespace ratchet::validate

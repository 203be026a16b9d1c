#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>

#include <ratchet/trainable.hpp>

namespace ratchet::runner {

using Clock = std::chrono::steady_clock;

struct TrialSettings {
  std::int64_t id = 0;
  Config config;
  std::uint64_t seed = 0;
  int cpus = 1;
  std::int64_t iteration = 0;
  std::filesystem::path work_dir;  ///< Made when the trainable first asks for it.
  std::filesystem::path restore;   ///< Empty for a fresh start.
  Clock::duration longest_unsaved = std::chrono::minutes(5);
};

struct Step {
  Metrics metrics;
  double seconds;  ///< In this call of `step` alone.
  Clock::time_point end;
};

/// Owns the user's trainable for one attempt, and answers its questions. A process has one at a time.
/// Whatever a hook throws passes through.
class Trial {
 public:
  /// Says, on any thread, whether something outside wants the step to end.
  using Interrupted = std::function<bool(Clock::time_point now)>;

  Trial(const detail::Program& program, TrialSettings settings, Interrupted interrupted);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  /// Null if there is none.
  static const Trial* current();

  void setup();
  /// Does nothing on a fresh start.
  void load();
  /// Throws std::invalid_argument if Ratchet cannot record the result.
  Step step();
  /// False if the trainable has no `save`.
  bool save(const std::filesystem::path& dir);

  const TrialSettings& settings() const { return settings_; }
  std::int64_t iteration() const { return iteration_; }
  bool should_yield() const;

 private:
  const detail::Program& program_;
  const TrialSettings settings_;
  const Interrupted interrupted_;
  std::atomic<std::int64_t> iteration_;
  std::atomic<Clock::time_point> save_due_{Clock::time_point::max()};
  std::unique_ptr<Trainable> trainable_;
};

}  // namespace ratchet::runner

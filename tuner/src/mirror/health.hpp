#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "mirror/mirror.hpp"
#include "store/mirror_lag.hpp"

namespace ratchet::mirror {

/// How the mirror's threads are doing. It keeps the state that `status` shows, and warns once of each time
/// that the mirror is behind. Any thread may call it.
class Health {
 public:
  enum class Task { sending, watching, fetching };

  Health(store::Folder head, std::string address) : head_(std::move(head)), state_{std::move(address)} {}

  /// The mirror holds all that was committed before this Unix time.
  void on_current(double time);
  /// `problem` is empty if the task went well.
  void on_outcome(Task task, const std::string& problem);
  /// The threads begin.
  void on_start();
  void add(Mirror::News news);

  std::vector<Mirror::News> take_news();
  /// The problem of a task that has failed ever since before this reading of `os::now`.
  std::optional<std::string> problem_since(Seconds time);

 private:
  struct Failure {
    Seconds since = 0;
    std::string problem;
  };

  void record();

  store::Folder head_;
  std::mutex mutex_;
  store::MirrorState state_;
  std::array<std::optional<Failure>, 3> failures_;
  std::optional<double> started_at_;
  bool has_warned_ = false;
  std::vector<Mirror::News> news_;
};

}  // namespace ratchet::mirror

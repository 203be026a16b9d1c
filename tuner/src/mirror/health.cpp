#include "mirror/health.hpp"

#include <fmt/format.h>

#include "os/loop.hpp"

namespace ratchet::mirror {
namespace {

constexpr Seconds kLongestQuietLag = 15;

}  // namespace

void Health::on_start() {
  const std::lock_guard lock(mutex_);
  started_at_ = os::unix_time();
  if (const auto before = store::read_mirror_state(head_); before && before->address == state_.address)
    state_.current_at = std::max(state_.current_at, before->current_at);
  record();
}

void Health::on_current(double time) {
  const std::lock_guard lock(mutex_);
  state_.current_at = time;
  record();
}

void Health::on_outcome(Task task, const std::string& problem) {
  const std::lock_guard lock(mutex_);
  std::optional<Failure>& failure = failures_.at(static_cast<std::size_t>(task));
  if (problem.empty() && !failure) return;
  failure =
      problem.empty() ? std::nullopt : std::optional(Failure{failure ? failure->since : os::now(), problem});
  state_.problem.clear();
  for (const std::optional<Failure>& any : failures_) {
    if (any) state_.problem = any->problem;
  }
  record();
}

void Health::record() {
  try {
    store::write_mirror_state(head_, state_);
  } catch (const std::system_error&) {  // The head's own writes will find what is wrong with its disk.
    return;
  }
}

void Health::add(Mirror::News news) {
  const std::lock_guard lock(mutex_);
  news_.push_back(std::move(news));
}

std::vector<Mirror::News> Health::take_news() {
  const std::lock_guard lock(mutex_);
  const double now = os::unix_time();
  const Seconds lag = now - std::max(state_.current_at, started_at_.value_or(now));
  if (!has_warned_ && (!state_.problem.empty() || lag > kLongestQuietLag)) {
    has_warned_ = true;
    news_.push_back(
        {state_.problem.empty()
             ? fmt::format("the mirror {} is slow, and {:.0f}s behind; training goes on", state_.address, lag)
             : fmt::format("the mirror {} is falling behind, while training goes on: {}", state_.address,
                           state_.problem)});
  } else if (has_warned_ && state_.problem.empty() && now - state_.current_at < kLongestQuietLag / 3) {
    has_warned_ = false;
    news_.push_back({"the mirror has caught up", false});
  }
  return std::exchange(news_, {});
}

std::optional<std::string> Health::problem_since(Seconds time) {
  const std::lock_guard lock(mutex_);
  for (const std::optional<Failure>& failure : failures_) {
    if (failure && failure->since < time) return failure->problem;
  }
  return std::nullopt;
}

}  // namespace ratchet::mirror

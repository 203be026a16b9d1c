#include "core/failures.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::core {
namespace {

constexpr Seconds kGrace = 1;
constexpr std::size_t kMostPatterns = 1000;
constexpr std::size_t kHopelessFailures = 8;
/// A trainable that rejects configs is working as meant, and the searcher may yet find the feasible ones.
constexpr std::size_t kHopelessRejections = 1000;

// The first line without its digits: those are the config, the iteration or an address.
std::string pattern_of(const std::string& cause) {
  std::string pattern = cause.substr(0, cause.find('\n'));
  std::erase_if(pattern, [](char c) { return (c >= '0' && c <= '9') || c == '.' || c == '-'; });
  return pattern;
}

}  // namespace

void PendingFailures::open(std::vector<WorkerId> workers, Seconds now, AttemptRecord attempt) {
  const WorkerId first = workers.back();
  cases_.emplace(first, Case{now, std::move(attempt), std::move(workers)});
}

std::vector<AttemptRecord> PendingFailures::confirm(WorkerId worker, Seconds now) {
  std::vector<AttemptRecord> closed;
  auto it = cases_.lower_bound(worker);
  while (it != cases_.end() && it->first == worker && now >= it->second.opened_at + kGrace) {
    Case heard = std::move(it->second);
    it = cases_.erase(it);
    heard.workers.pop_back();
    if (heard.workers.empty()) {
      closed.push_back(std::move(heard.attempt));
    } else {
      open(std::move(heard.workers), heard.opened_at, std::move(heard.attempt));
    }
  }
  return closed;
}

std::vector<AttemptRecord> PendingFailures::forgive(WorkerId worker) {
  std::vector<AttemptRecord> closed;
  for (auto it = cases_.begin(); it != cases_.end();) {
    if (std::ranges::count(it->second.workers, worker) == 0) {
      ++it;
    } else {
      closed.push_back(std::move(it->second.attempt));
      it = cases_.erase(it);
    }
  }
  return closed;
}

void PendingFailures::excuse_pause(Seconds seconds) {
  for (auto& [worker, open] : cases_) open.opened_at += seconds;
}

std::optional<TrialId> FailurePatterns::shown_before(TrialId trial, const std::string& cause) {
  if (shown_.size() == kMostPatterns) shown_.clear();
  const auto [found, added] = shown_.emplace(pattern_of(cause), trial);
  return added ? std::nullopt : std::optional(found->second);
}

void FailurePatterns::on_failure(TrialId trial, const std::string& cause, bool infeasible) {
  if (varied_) return;
  if (failed_.empty()) pattern_ = pattern_of(cause);
  varied_ = pattern_ != pattern_of(cause);
  infeasible_ = infeasible;
  failed_.insert(trial);
}

bool FailurePatterns::hopeless() const {
  return !varied_ && failed_.size() >= (infeasible_ ? kHopelessRejections : kHopelessFailures);
}

}  // namespace ratchet::core

#include "core/blame.hpp"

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

void Blame::open(WorkerId worker, Seconds now, AttemptRecord attempt) {
  cases_.emplace(worker, Case{now, std::move(attempt)});
}

std::vector<AttemptRecord> Blame::confirm(WorkerId worker, Seconds now) {
  std::vector<AttemptRecord> closed;
  auto it = cases_.lower_bound(worker);
  while (it != cases_.end() && it->first == worker && now >= it->second.opened_at + kGrace) {
    closed.push_back(std::move(it->second.attempt));
    it = cases_.erase(it);
  }
  return closed;
}

std::vector<AttemptRecord> Blame::forgive(WorkerId worker) { return confirm(worker, kForever); }

void Blame::excuse_pause(Seconds seconds) {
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

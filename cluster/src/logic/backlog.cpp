#include "logic/backlog.hpp"

#include <algorithm>
#include <utility>

#include "logic/delivery.hpp"

namespace ratchet::logic {
namespace {

constexpr std::size_t kHeldResultBytes = 4 << 20;
constexpr std::size_t kHeldLogBytes = 4 << 20;
constexpr std::size_t kTailBytes = 2048;
constexpr int kTailLines = 15;

}  // namespace

void ResultBacklog::add(Result result) {
  bytes_ += weight(result);
  held_.push_back(std::move(result));
}

void ResultBacklog::acknowledge(std::int64_t stored) {
  for (; acknowledged_ < stored && !held_.empty(); ++acknowledged_) {
    bytes_ -= weight(held_.front());
    held_.pop_front();
  }
  sent_ = std::max(sent_, acknowledged_);
}

msg::Results ResultBacklog::take() {
  msg::Results batch;
  batch.before = sent_;
  for (std::size_t total = 0; has_unsent() && total < kFrameWeight; ++sent_) {
    batch.results.push_back(held_[static_cast<std::size_t>(sent_ - acknowledged_)]);
    total += weight(batch.results.back());
  }
  return batch;
}

bool ResultBacklog::full() const { return bytes_ > kHeldResultBytes; }

void LogBacklog::add(std::string_view bytes) {
  unsent_ += bytes;
  if (unsent_.size() > kHeldLogBytes) {
    const std::size_t excess = unsent_.size() - kHeldLogBytes / 2;
    unsent_.erase(0, excess);
    dropped_ += excess;
  }
  recent_ += bytes.substr(bytes.size() - std::min(bytes.size(), kTailBytes));
  recent_.erase(0, recent_.size() - std::min(recent_.size(), kTailBytes));
}

std::string LogBacklog::take() {
  std::string bytes;
  if (dropped_ > 0)
    bytes = "\n[ratchet: " + std::to_string(std::exchange(dropped_, 0)) + " bytes of output dropped]\n";
  bytes.append(unsent_, 0, kFrameWeight);
  unsent_.erase(0, kFrameWeight);
  return bytes;
}

std::string LogBacklog::tail() const {
  const std::size_t end = recent_.find_last_not_of("\r\n") + 1;
  std::size_t begin = end;
  for (int lines = 0; begin > 0; --begin) {
    if (recent_[begin - 1] == '\n' && ++lines == kTailLines) break;
  }
  return recent_.substr(begin, end - begin);
}

}  // namespace ratchet::logic

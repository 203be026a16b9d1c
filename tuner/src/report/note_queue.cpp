#include "report/note_queue.hpp"

#include <algorithm>
#include <utility>

#include "report/names.hpp"

namespace ratchet::report {
namespace {

constexpr double kTrialNotesPerSecond = 3;
constexpr Seconds kCountEvery = 3;
constexpr std::size_t kLongestText = 16 << 10;
constexpr std::size_t kMostBytes = 8 << 20;

}  // namespace

bool NoteQueue::push(const core::Note& note, Seconds now) {
  const auto leave_out = [&](std::int64_t& count) {
    if (thinned_ + dropped_ == 0) count_due_at_ = now + kCountEvery;
    ++count;
    left_out_at_ = note.at;
    return false;
  };
  if (note.kind == core::Note::Kind::trial) {
    allowance_ =
        std::min(kBurst, allowance_ + (now - std::exchange(refilled_at_, now)) * kTrialNotesPerSecond);
    if (allowance_ < 1 || bytes_ > kMostBytes / 8) return leave_out(thinned_);  // the rest is for other kinds
    --allowance_;
  }
  if (bytes_ > kMostBytes) return leave_out(dropped_);

  notes_.push_back({.at = note.at, .kind = note.kind, .text = note.text.substr(0, kLongestText)});
  bytes_ += sizeof(core::Note) + notes_.back().text.size();
  return true;
}

std::vector<core::Note> NoteQueue::take(Seconds now, bool is_last) {
  if (is_last || now >= count_due_at_) {
    const double at = std::max(left_out_at_, notes_.empty() ? 0 : notes_.back().at);
    if (thinned_ > 0)
      notes_.push_back({.at = at, .text = "(" + counted(thinned_, "more line") + " about trials left out)"});
    if (dropped_ > 0) {
      notes_.push_back(
          {.at = at,
           .kind = core::Note::Kind::warning,
           .text = counted(dropped_, "line") + " left out, because this output was not being read"});
    }
    thinned_ = dropped_ = 0;
  }
  bytes_ = 0;
  return std::exchange(notes_, {});
}

}  // namespace ratchet::report

#include "logic/save_tracker.hpp"

#include <algorithm>

namespace ratchet::logic {

void SaveTracker::on_result() {
  unsaved_ = true;
  mid_step_ = false;
}

void SaveTracker::void_from(std::int64_t iteration) {
  if (saved_iteration_ < iteration) return;
  std::erase_if(packing_, [&](const auto& entry) { return entry.second.progress.iteration() >= iteration; });
  if (offer_ && offer_->progress.iteration() >= iteration) offer_.reset();
  received_ = begun_;
  saved_iteration_ = iteration - 1;
  owed_ = true;
}

const msg::Withdrawal& SaveTracker::withdraw(AttemptId attempt, std::int64_t from_iteration) {
  void_from(from_iteration);
  return withdrawals_.emplace_back(msg::Withdrawal{attempt, from_iteration, begun_});
}

void SaveTracker::on_unchanged() {
  --begun_;
  unsaved_ = mid_step_ = false;
  owed_ = true;
}

void SaveTracker::on_saved(msg::Offer offer) {
  offer.number = begun_;
  saved_iteration_ = offer.progress.iteration();
  packing_[begun_] = std::move(offer);
  unsaved_ = owed_ = false;
}

const msg::Offer* SaveTracker::on_packed(std::int64_t number, Contents contents) {
  const auto found = packing_.find(number);
  if (found == packing_.end()) return nullptr;
  offer_ = std::move(found->second);
  offer_->contents = std::move(contents);
  packing_.erase(packing_.begin(), std::next(found));
  return &*offer_;
}

const msg::Offer* SaveTracker::under_way() const {
  if (!packing_.empty()) return &packing_.rbegin()->second;
  return offer_ ? &*offer_ : nullptr;
}

void SaveTracker::on_received(std::int64_t number) { received_ = std::max(received_, number); }

void SaveTracker::on_durable(std::int64_t number) {
  if (offer_ && offer_->number <= number) offer_.reset();
  std::erase_if(withdrawals_, [&](const msg::Withdrawal& heard) { return heard.up_to_number < number; });
  on_received(number);
}

void SaveTracker::on_new_session() {
  if (offer_) received_ = std::min(received_, offer_->number - 1);
}

bool SaveTracker::is_consistent(std::int64_t iteration) const {
  const auto is_sound = [&](const msg::Offer& save) {
    return save.number <= begun_ && save.progress.iteration() <= iteration;
  };
  return saved_iteration_ <= iteration && (!offer_ || is_sound(*offer_)) &&
         std::ranges::all_of(packing_, [&](const auto& entry) { return is_sound(entry.second); });
}

}  // namespace ratchet::logic

#include "core/spending.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::core {

// What a killed head has not recorded, the next one works out from `paid_until`.
void Spending::charge(const Bill& bill, bool may_record) {
  constexpr Seconds kRecordInterval = 1;
  for (const auto& [worker, amount] : bill.amounts) {
    money_ += amount;
    if (amount != 0) unrecorded_[worker] += amount;
  }
  last_ = bill;
  charged_at_ = clock_.unix_time;
  if (may_record && charged_at_ >= journal_.record().paid_until + kRecordInterval) record();
}

void Spending::record() {
  if (unrecorded_.empty()) return;
  for (const auto& [worker, amount] : std::exchange(unrecorded_, {}))
    journal_.writes().payments[worker] += amount;
  ExperimentRecord& record = journal_.edit();
  record.money = money_;
  record.paid_until = charged_at_;
}

Seconds Spending::time_left(const Supply& supply) const {
  if (!limit_) return kForever;
  const double left = *limit_ - money_ - last_.owed;
  if (last_.price == 0) return left > 0 ? kForever : 0;
  // An engine that is slow to start a machine is slow to take it back.
  constexpr Seconds kLongestRelease = 120;
  const Seconds release = std::clamp(supply.change_over.value_or(0), 1.0, kLongestRelease) + supply.tick;
  return std::max(0.0, left / last_.price * scaling::kHour - release);
}

}  // namespace ratchet::core

#pragma once

#include "core/journal.hpp"
#include "core/supply.hpp"

namespace ratchet::core {

/// An experiment's part of what the head's machines cost. The members are those of `scaling::Charge`.
struct Bill {
  Payments amounts;
  double owed = 0;
  double price = 0;
};

/// Counts an experiment's money, and says how long `budget.cost` will last.
class Spending {
 public:
  Spending(std::optional<double> limit, const Clock& clock, Journal& journal)
      : limit_(limit), clock_(clock), journal_(journal), money_(journal.record().money) {}

  /// `may_record` is false once the experiment takes no more writes.
  void charge(const Bill& bill, bool may_record);
  void record();

  double money() const { return money_; }
  const Payments& unrecorded() const { return unrecorded_; }
  /// How long its machines may still run if they are then given back, at today's prices.
  Seconds time_left(const Supply& supply) const;

 private:
  std::optional<double> limit_;
  const Clock& clock_;
  Journal& journal_;
  double money_;
  Payments unrecorded_;
  Bill last_;
  double charged_at_ = 0;  ///< a Unix time
};

}  // namespace ratchet::core

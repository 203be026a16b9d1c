#include "script/offers.hpp"

#include <algorithm>
#include <tuple>

#include "messages/front.hpp"

namespace ratchet::script {
namespace {

using Candidate = Evidence::Candidate;

constexpr std::ptrdiff_t kRecent = 8;

bool have_same_grounds(const Offers::Offer& one, const Offers::Offer& other) {
  if (!one.match || !other.match) return !other.match;
  return std::tie(one.match->primary, one.match->side, one.match->carrier, one.match->allows_for_drift) ==
         std::tie(other.match->primary, other.match->side, other.match->carrier,
                  other.match->allows_for_drift);
}

}  // namespace

void Offers::plan(std::int64_t up_to) {
  const Evidence& evidence = observer_.evidence();
  withdraw(std::ranges::find_if(
      given_, [&](const Given& given) { return given.offer.match && !evidence.stands(*given.offer.match); }));

  // The head keeps a trial's best and newest checkpoints, so no other is worth its way there.
  due_.clear();
  const std::int64_t given_up_to = given_.empty() ? 0 : given_.back().offer.result;
  const std::set<std::int64_t> best = best_with(&Candidate::match, up_to);
  for (const auto& [result, candidate] : evidence.candidates()) {
    if (result <= given_up_to || result > up_to || !candidate.match ||
        !observer_.has_snapshot(candidate.match->snapshot))
      continue;
    if (!due_.empty() && !best.contains(due_.back().result)) due_.pop_back();
    due_.push_back({result, candidate.match->snapshot, candidate.match->is_mid_step, candidate.match});
  }
  const std::optional<SnapshotId> mid_step = evidence.mid_step();
  if (mid_step && up_to == observer_.results() && *mid_step > newest_snapshot() &&
      observer_.has_snapshot(*mid_step))
    due_.push_back({up_to, *mid_step, true});
  tidy(up_to);
}

void Offers::withdraw(std::vector<Given>::iterator first) {
  if (first == given_.end()) return;
  withdrawn_from_ = std::min(first->iteration, withdrawn_from_.value_or(first->iteration));
  given_.erase(first, given_.end());
}

std::set<std::int64_t> Offers::best_with(std::optional<Evidence::Match> Candidate::*match,
                                         std::int64_t up_to) const {
  Front<std::int64_t> front;
  std::set<std::int64_t> best;
  for (const auto& [result, candidate] : observer_.evidence().candidates()) {
    if (result > up_to || !(candidate.*match)) continue;
    if (best.empty()) best.insert(result);  // which stands if none is eligible
    if (const Score& score = observer_.row(result).score; score.eligible())
      front.offer(score.losses(), result);
  }
  if (!front.entries().empty()) best.clear();
  for (const auto& entry : front.entries()) best.insert(entry.member);
  return best;
}

// While the side may still change, the best and the newest results keep a snapshot for either side.
void Offers::tidy(std::int64_t up_to) {
  Evidence& evidence = observer_.evidence();
  std::set<std::int64_t> best = best_with(&Candidate::if_before, up_to);
  best.merge(best_with(&Candidate::if_after, up_to));
  const std::int64_t given_up_to = given_.empty() ? 0 : given_.back().offer.result;
  std::set<SnapshotId> needed;
  for (const Offer& offer : due_) needed.insert(offer.snapshot);
  std::vector<std::int64_t> spent;
  auto later = std::ssize(evidence.candidates());
  for (const auto& [result, candidate] : evidence.candidates()) {
    const bool is_recent = --later < 3 || result > up_to;
    if (!is_recent && !best.contains(result)) spent.push_back(result);
    if (!is_recent && !best.contains(result)) continue;
    if (evidence.is_firm() && result <= given_up_to) continue;
    for (const auto* match : {&candidate.if_before, &candidate.if_after}) {
      if (*match) needed.insert((*match)->snapshot);
    }
  }
  for (const std::int64_t result : spent) {
    if (std::ranges::count(due_, result, &Offer::result) == 0) evidence.forget(result);
  }
  observer_.keep_only(needed, up_to + 1);
}

void Offers::add_last(Offer offer) {
  if (offer.snapshot == newest_snapshot() && (offer.mid_step || covers(offer.result))) return;
  std::erase_if(due_, [&](const Offer& other) {
    return other.result == offer.result && (other.mid_step || !offer.mid_step);
  });
  if (!offer.mid_step)
    withdraw(std::ranges::find(given_, offer.result, [](const Given& given) { return given.offer.result; }));
  due_.push_back(std::move(offer));
}

Offers::Offer Offers::take() {
  Offer offer = std::move(due_.front());
  due_.pop_front();
  given_.push_back({offer, observer_.row(offer.result).iteration});
  if (std::ssize(given_) > kRecent) {
    const auto old = given_.end() - kRecent;
    if (std::any_of(given_.begin(), old,
                    [&](const Given& first) { return have_same_grounds(first.offer, old->offer); }))
      given_.erase(old);
  }
  return offer;
}

bool Offers::covers(std::int64_t result) const {
  const auto is_its = [&](const Offer& offer) { return offer.result == result && !offer.mid_step; };
  return std::ranges::any_of(due_, is_its) || std::ranges::any_of(given_, is_its, &Given::offer);
}

SnapshotId Offers::newest_snapshot() const {
  if (!due_.empty()) return due_.back().snapshot;
  return given_.empty() ? 0 : given_.back().offer.snapshot;
}

bool Offers::leaves_best_in_doubt(std::int64_t up_to) const {
  if (!observer_.evidence().is_undecided()) return false;
  const Score best = observer_.best_score();
  if (covers(up_to) && !best.beats(observer_.row(up_to).score)) return false;
  return std::ranges::any_of(observer_.evidence().candidates(), [&](const auto& entry) {
    const auto& [result, candidate] = entry;
    return result <= up_to && (candidate.if_before || candidate.if_after) &&
           (observer_.evidence().is_in_doubt() || observer_.row(result).score == best);
  });
}

}  // namespace ratchet::script

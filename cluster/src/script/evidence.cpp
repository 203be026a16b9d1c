#include "script/evidence.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "script/file_names.hpp"
#include "script/report.hpp"

namespace ratchet::script {
namespace {

/// Added to a result's number for a write that was made inside the next iteration, and belongs to no result.
constexpr double kInsideStep = 0.5;
/// Until a script's pauses inside a save are known, a save counts as whole after this much rest.
constexpr Seconds kFirstRest = 2;
constexpr std::size_t kMostSnapshots = 64;
constexpr std::size_t kMostFamiliesKept = 32;

}  // namespace

Evidence::Evidence(const Habits& known, Side declared, Mark start, bool trusts_first_files)
    : history_(known, start),
      habit_(history_, declared, start.iteration, trusts_first_files),
      is_restored_(start.iteration > 0),
      learnt_(known) {
  habit_.assume_place(known.place);
  if (known.astride) habit_.assume_astride();
  if (known.drifts) habit_.assume_drifting();
}

void Evidence::for_each_state_write(const auto& visit) const {
  for (const auto& [name, family] : history_.families()) {
    if (family.writes.empty() || !habit_.is_state(family)) continue;
    for (const Write& write : family.writes) visit(name, family, write);
  }
}

void Evidence::on_first_iteration() {
  is_restored_ = false;
  habit_.on_first_iteration();
}

void Evidence::on_exit() {
  has_exited_ = true;
  habit_.on_exit();
}

void Evidence::on_snapshot(SnapshotId id, std::int64_t from, std::int64_t to) {
  if (snapshots_.size() == kMostSnapshots) snapshots_.pop_front();
  snapshots_.push_back({id, from, to});
}

void Evidence::on_save_inside_step(std::optional<SnapshotId> id, std::int64_t order) {
  told_[history_.results()] = {id, order};
  habit_.declare(Side::before);
}

double Evidence::owner_of(const Family& family, const Write& write, Side side) const {
  const auto position = static_cast<double>(write.position);
  if (const auto told = told_.find(write.position); told != told_.end())
    return position + (write.ended.order < told->second.order ? kInsideStep : 1);
  const Mark* next = history_.mark(write.position + 1);
  // Output that a program has buffered says nothing of when its results came.
  if (next != nullptr && next->is_crowded) return position + kInsideStep;
  if (std::ranges::count(family.writes, write.position, &Write::position) > 1)
    return owner_among_repeats(family, write);
  if (habit_.is_drifting())
    return position + (next != nullptr && habit_.is_too_short_to_train(habit_.lag_of(write)) ? 1 : 0);
  if (habit_.is_astride()) {
    const Seconds lead = habit_.lead_of(write);
    const Seconds lag = habit_.lag_of(write);
    if (write.position > 0 && hugs(lead, lag)) return position;
    const bool is_unclear = write.position > 0 && next != nullptr && !hugs(lag, lead);
    return position + (is_unclear ? kInsideStep : 1);
  }
  if (&family != &primary()) return owner_beside_primary(family, write, side);
  return side == Side::after ? position : position + 1;
}

// Of several saves between two results, only one that hugs a result is that result's.
double Evidence::owner_among_repeats(const Family& family, const Write& write) const {
  const auto position = static_cast<double>(write.position);
  const auto self =
      std::ranges::find(family.writes, write.began.order, [](const Write& one) { return one.began.order; });
  const bool is_first = self == family.writes.begin() || std::prev(self)->position != write.position;
  const bool is_last = std::next(self) == family.writes.end() || std::next(self)->position != write.position;
  if (is_first && write.position > 0 &&
      hugs(habit_.lead_of(write), std::next(self)->began.time - write.ended.time))
    return position;
  if (is_last && write.position < history_.results() &&
      hugs(habit_.lag_of(write), write.began.time - std::prev(self)->ended.time))
    return position + 1;
  return position + kInsideStep;
}

Side Evidence::own_side_of(const Family& family, Side of_primary) const {
  if (&family == &primary()) return of_primary;
  if (family.known) return family.known->side;
  const auto was_there_first = [](const Family& one) {
    return !one.first_positions.empty() && one.first_positions.front() == 0;
  };
  if (is_restored_ || !was_there_first(family)) return Side::automatic;
  return was_there_first(primary()) ? of_primary : Side::before;
}

// A further file goes with the primary one, unless it is nearer to the result before it. That is so
// for a script that saves its state, reports, and then keeps a copy if the result was its best.
double Evidence::owner_beside_primary(const Family& family, const Write& write, Side side) const {
  const auto position = static_cast<double>(write.position);
  if (const Side own = own_side_of(family, side); own != Side::automatic)
    return own == Side::after ? position : position + 1;
  if (side == Side::after) return position;
  const std::deque<Write>& main = primary().writes;
  const auto twin = std::ranges::find(main, write.position, &Write::position);
  const Seconds far = twin == main.end() ? habit_.lag_of(write) : twin->began.time - write.ended.time;
  // A new best may be tested before it is saved, which can take longer than training does.
  const double reach = is_best_name(*write.paths.begin()) ? 20 : 1;
  return write.position > 0 && far > kLeastPause && habit_.lead_of(write) < reach * far ? position
                                                                                        : position + 1;
}

Evidence::Window Evidence::window_of(std::int64_t result, Side side) const {
  Window window{.closes = history_.unsettled_since()};
  std::uint64_t largest = 0;
  for_each_state_write([&](const std::string& name, const Family& family, const Write& write) {
    const double owner = owner_of(family, write, side);
    if (owner > static_cast<double>(result)) {
      window.closes = std::min(window.closes, write.began.order);
      return;
    }
    window.opens = std::max(window.opens, write.ended.order);
    if (habit_.is_drifting() && write.position == result && &family == &primary())
      window.is_mid_step = !habit_.is_too_short_to_train(habit_.lead_of(write));
    if (owner < static_cast<double>(result) || !habit_.is_weighty(family) || family.size < largest) return;
    largest = family.size;
    window.carrier = &name;
  });
  // Some scripts remove their state before they write the next.
  if (primary().removed_at > window.opens) window.closes = std::min(window.closes, primary().removed_at);
  return window;
}

std::optional<Evidence::Match> Evidence::match_of(std::int64_t result, Side side) const {
  const Window window = window_of(result, side);
  const auto found = std::find_if(snapshots_.rbegin(), snapshots_.rend(),
                                  [&](const Snapshot& snapshot) { return window.holds(snapshot); });
  if (window.carrier == nullptr || found == snapshots_.rend()) return std::nullopt;
  return Match{result,          found->id,          *habit_.primary(),   side,
               *window.carrier, window.is_mid_step, habit_.is_drifting()};
}

bool Evidence::has_saved_only_now() const {
  return has_state() && history_.results() > 1 && primary().saves == 1 &&
         primary().last_saved == history_.results();
}

bool Evidence::may_hold_best_weights(std::int64_t result) const {
  return restores_best_ && result == history_.results() && has_saved_only_now();
}

bool Evidence::saves_afterwards() const {
  return verdict_.side == Side::after || learnt_.trails || habit_.is_astride();
}

bool Evidence::is_whole(std::int64_t result, Seconds first_rest) const {
  if (result < history_.results() || has_exited_) return true;
  bool has_followed = false;
  bool next_has_begun = false;
  Seconds rested_since = history_.mark(result)->resumed_at;
  for_each_state_write([&](const std::string& /*name*/, const Family& family, const Write& write) {
    if (write.position != result) return;
    const bool is_own = owner_of(family, write, verdict_.side) == static_cast<double>(result);
    next_has_begun = next_has_begun || (!is_own && &family == &primary());
    has_followed = has_followed || is_own;
    if (is_own) rested_since = std::max(rested_since, write.ended.time);
  });
  if (next_has_begun || !(has_followed || saves_afterwards())) return true;
  if (history_.unsettled_since() != Moment::kNever) return false;

  const bool lacks_a_file = std::ranges::any_of(history_.families(), [&](const auto& entry) {
    const Family& family = entry.second;
    return habit_.is_state(family) && own_side_of(family, verdict_.side) != Side::before &&
           family.last_position < result && family.last_saved == primary().saved_before &&
           family.last_saved >= 0;
  });
  const Seconds pause = has_followed ? learnt_.gap : learnt_.lead;
  const Seconds usual_rest = 2 * pause + 0.05;
  return now_ - rested_since >= (pause < 0 || lacks_a_file ? std::max(first_rest, usual_rest) : usual_rest);
}

void Evidence::learn_from(std::int64_t position) {
  std::vector<const Write*> own;
  for_each_state_write([&](const std::string& /*name*/, const Family& family, const Write& write) {
    if (write.position == position && owner_of(family, write, verdict_.side) == static_cast<double>(position))
      own.push_back(&write);
  });
  if (own.empty()) return;
  std::ranges::sort(own, {}, [](const Write* write) { return write->began.time; });
  learnt_.trails = verdict_.side == Side::before;
  learnt_.lead = std::max(learnt_.lead, habit_.lead_of(*own.front()));
  Seconds busy_until = own.front()->began.time;
  for (const Write* write : own) {
    learnt_.gap = std::max({learnt_.gap, write->longest_pause, write->began.time - busy_until});
    busy_until = std::max(busy_until, write->ended.time);
  }
}

void Evidence::review(Seconds now) {
  now_ = now;
  habit_.review(now);
  candidates_.erase(candidates_.upper_bound(retired_ + 1), candidates_.end());
  verdict_ = has_state() ? habit_.verdict_on(primary()) : Habit::Verdict();
  if (!has_state()) return retire_old_writes();
  check_restored();

  std::set<std::int64_t> results;
  for_each_state_write([&](const std::string& /*name*/, const Family& /*family*/, const Write& write) {
    results.insert({write.position, write.position + 1});
  });
  for (const std::int64_t result : results) {
    if (result < 1 || result <= retired_ + 1 || result > history_.results()) continue;
    if (verdict_.side != Side::automatic && result < history_.results()) learn_from(result);
    candidates_[result] = {match_of(result, Side::before), match_of(result, Side::after)};
  }
  for (auto& [result, candidate] : candidates_) {
    candidate.match.reset();
    if (may_hold_best_weights(result)) continue;
    for (const std::optional<Match>* match : {&candidate.if_before, &candidate.if_after}) {
      if (*match && has_grounds(**match) && is_whole(result, kFirstRest)) candidate.match = *match;
    }
  }
  retire_old_writes();
}

// A result's candidate depends on the writes just before and after it, and on the one that comes next.
void Evidence::retire_old_writes() {
  std::int64_t newest = history_.results();
  if (has_state() && !primary().writes.empty()) newest = primary().writes.back().position;
  std::int64_t last = newest - 3;
  // Nothing comes of writes that are many results old, while others go on.
  std::set<std::int64_t> positions;
  for (const auto& [name, family] : history_.families()) {
    for (const Write& write : family.writes) positions.insert(write.position);
  }
  constexpr std::ptrdiff_t kMostPositions = 6;
  if (std::ssize(positions) > kMostPositions)
    last = std::max(last, *std::prev(positions.end(), kMostPositions + 1));

  for (auto position = positions.begin(); position != positions.upper_bound(last); ++position) {
    if (has_state()) habit_.absorb(*position);
    for (const auto& [name, family] : history_.families()) {
      const auto write = std::ranges::find(family.writes, *position, &Write::position);
      if (write != family.writes.end()) saved_at_[name] = iteration_of(family, *write);
    }
    retired_ = std::max(retired_, *position);
  }
  history_.forget_up_to(retired_);
  told_.erase(told_.begin(), told_.upper_bound(retired_));
}

std::int64_t Evidence::iteration_of(const Family& family, const Write& write) const {
  const double owner = has_state() ? owner_of(family, write, verdict_.side) : 0;
  const Mark* mark = history_.mark(std::max(write.position, static_cast<std::int64_t>(owner)));
  return mark != nullptr ? mark->iteration : std::numeric_limits<std::int64_t>::max();
}

void Evidence::check_restored() const {
  if (!is_restored_ && !has_read_state_) return;
  const Family& main = primary();
  // The first save of a restored attempt shows what that of a new one cannot: whether it came before
  // training.
  const bool saves_later =
      main.first_positions.size() > 1 && main.first_positions[0] == 1 && main.first_positions[1] == 2;
  const bool saves_untrained =
      has_read_state_ && main.same_saves > 0 && history_.results() <= 1 && main.saves == 0;
  const bool was_misread = main.known && main.known->side == Side::before && verdict_.side == Side::before &&
                           !habit_.is_astride() &&
                           (main.known->shaky ? saves_later || saves_untrained
                                              : saves_later && habit_.side_by_hugs() == Side::after);
  const bool had_no_state = is_restored_ && !learnt_.families.empty() && !main.known && !has_read_state_ &&
                            main.saves > 0 &&
                            std::ranges::none_of(history_.families(), [&](const auto& entry) {
                              return entry.second.known && habit_.is_state(entry.second);
                            });
  if (was_misread || had_no_state) {
    throw Ambiguity(
        fmt::format("the checkpoint that its script went on from proves not to hold that iteration's state; "
                    "{}, and start again with --fresh",
                    kAskForSide));
  }
}

bool Evidence::has_grounds(const Match& match) const {
  const auto decider = history_.families().find(match.primary);
  const auto carrier = history_.families().find(match.carrier);
  return !habit_.is_late() && decider != history_.families().end() && carrier != history_.families().end() &&
         habit_.is_weighty(carrier->second) && match.allows_for_drift == habit_.is_drifting() &&
         (habit_.is_astride() || habit_.verdict_on(decider->second).side == match.side);
}

bool Evidence::stands(const Match& match) const {
  if (!has_state() || verdict_.side == Side::automatic || habit_.is_late()) return false;
  if (match.result <= retired_ + 1) return has_grounds(match);
  const Window window = window_of(match.result, verdict_.side);
  const auto snapshot = std::ranges::find(snapshots_, match.snapshot, &Snapshot::id);
  return window.carrier != nullptr && (snapshot == snapshots_.end() || window.holds(*snapshot));
}

// Only a later save of the same files shows that one was not the next result's. Of the snapshots between the
// two, the first is whole unless a further file followed it closely.
std::optional<SnapshotId> Evidence::mid_step() const {
  if (const auto told = told_.find(history_.results()); told != told_.end()) return told->second.snapshot;
  if (!has_state() || primary().writes.size() < 2 || habit_.is_late()) return std::nullopt;
  const Write& later = primary().writes.back();
  const Write& save = *std::prev(primary().writes.end(), 2);
  if (save.position != history_.results() ||
      owner_among_repeats(primary(), save) == static_cast<double>(save.position))
    return std::nullopt;
  const Seconds halfway = (save.ended.time + later.began.time) / 2;
  Window window{save.ended.order, later.began.order};
  for_each_state_write([&](const std::string& /*name*/, const Family& /*family*/, const Write& write) {
    if (write.began.time < halfway) window.opens = std::max(window.opens, write.ended.order);
    if (write.began.time >= halfway) window.closes = std::min(window.closes, write.began.order);
  });
  const auto found = std::ranges::find_if(snapshots_, [&](const Snapshot& one) { return window.holds(one); });
  return found == snapshots_.end() ? std::nullopt : std::optional(found->id);
}

SnapshotId Evidence::last_settled_snapshot() const {
  const auto later = std::ranges::lower_bound(snapshots_, history_.unsettled_since(), {}, &Snapshot::to);
  return later == snapshots_.begin() ? 0 : std::prev(later)->id;
}

SnapshotId Evidence::newest_up_to(std::int64_t result, Side side) const {
  const std::int64_t closes = has_state() ? window_of(result, side).closes : history_.unsettled_since();
  const auto later = std::ranges::lower_bound(snapshots_, closes, {}, &Snapshot::to);
  return later == snapshots_.begin() ? 0 : std::prev(later)->id;
}

bool Evidence::is_state(const std::string& path) const {
  const auto family = history_.families().find(family_of(path));
  return family != history_.families().end() && habit_.is_state(family->second);
}

bool Evidence::wants_snapshot() const {
  const std::int64_t newest = snapshots_.empty() ? 0 : snapshots_.back().from;
  return history_.changed_at().order > newest && !history_.is_being_written();
}

bool Evidence::is_steady() const {
  return has_state() && verdict_.side == Side::before && !verdict_.is_shaky && !saves_afterwards() &&
         primary().last_position == history_.results() - 1 && (primary().known || primary().saves >= 2);
}

bool Evidence::is_firm() const {
  return has_state() && verdict_.side != Side::automatic && !verdict_.is_shaky &&
         (primary().known ||
          (primary().saves >= 3 && (verdict_.side == Side::after || primary().first_positions.front() != 1)));
}

bool Evidence::is_current_at(std::int64_t result) const {
  if (!has_state() || result == 0) return true;
  if (window_of(result, verdict_.side).is_mid_step || may_hold_best_weights(result)) return false;
  // The last of its late saves may be of an earlier result, unless each result has one.
  if (habit_.is_late() && primary().has_skipped) return false;
  bool is_current = false;
  for_each_state_write([&](const std::string& /*name*/, const Family& family, const Write& write) {
    is_current = is_current || (habit_.is_weighty(family) &&
                                owner_of(family, write, verdict_.side) >= static_cast<double>(result));
  });
  return is_current;
}

bool Evidence::is_undecided() const {
  if (has_state()) return verdict_.side == Side::automatic && !primary().writes.empty();
  return std::ranges::any_of(history_.families(),
                             [&](const auto& entry) { return habit_.is_unconfirmed(entry.second); });
}

bool Evidence::is_in_doubt() const {
  return has_state() && verdict_.side == Side::automatic && primary().saves >= 2;
}

bool Evidence::awaits_save(Seconds patience_if_stateless) const {
  const std::int64_t result = history_.results();
  if (history_.is_being_written()) return true;
  if (result == 0) return false;
  const Mark& mark = *history_.mark(result);
  const Seconds waited = now_ - mark.resumed_at;
  if (!has_state()) return waited < patience_if_stateless;
  const bool has_begun = window_of(result, verdict_.side).carrier != nullptr;
  if (!has_begun)
    return saves_afterwards() && waited < (learnt_.lead < 0 ? kFirstRest : 2 * learnt_.lead + 0.25);
  // Nothing could be mended after the script is ended, so an unknown save gets as long as an iteration takes.
  const Mark* previous = history_.mark(result - 1);
  return !is_whole(
      result, std::max(kFirstRest, previous != nullptr ? 1.5 * (mark.at.time - previous->resumed_at) : 0));
}

Habits Evidence::habits_at(std::int64_t result, std::int64_t iteration, bool is_later) const {
  Habits habits = learnt_;
  habits.place = habit_.place();
  habits.astride = habit_.is_astride();
  habits.drifts = habit_.is_drifting();
  habits.families.clear();
  for (const auto& [name, family] : history_.families()) {
    if (!habit_.is_state(family) && (!family.known || family.is_log())) continue;
    if (habits.families.size() >= kMostFamiliesKept && &name != habit_.primary()) continue;
    Habits::Family known = family.known.value_or(Habits::Family());
    if (const auto saved = saved_at_.find(name); saved != saved_at_.end()) known.iteration = saved->second;
    for (const Write& write : family.writes) {
      if (is_later || !has_state() || owner_of(family, write, verdict_.side) <= static_cast<double>(result))
        known.iteration = is_later && write.position >= result ? iteration : iteration_of(family, write);
    }
    known.iteration = std::min(known.iteration, iteration);
    known.size = family.size;
    known.changes = known.changes || family.saves >= 2 || family.is_saved_inside_steps;
    known.presumed = family.known ? !habit_.is_state(family) : habit_.is_presumed(family);
    if (has_state() && !known.presumed) known.side = own_side_of(family, verdict_.side);
    known.skips = known.skips || family.has_skipped || (family.saves == 1 && family.last_saved > 0);
    known.shaky = verdict_.is_shaky;
    habits.families[name] = known;
  }
  return habits;
}

Habits Evidence::lessons() const {
  if (!has_state() || verdict_.side == Side::automatic || verdict_.is_shaky || habit_.is_late()) return {};
  Habits habits = habits_at(0, 0, false);
  std::erase_if(habits.families, [](const auto& entry) { return !entry.second.changes; });
  return habits.families.contains(*habit_.primary()) ? habits : Habits();
}

std::string Evidence::describe() const {
  if (!has_state() && !history_.kept_open().empty())
    return fmt::format("the script saved no state; it keeps `{}` open, so that is taken for a log",
                       history_.kept_open());
  if (!has_state()) return "the script saved no state";
  if (habit_.is_late())
    return fmt::format("the script saves `{}` in the background, too late to tell for which result",
                       *habit_.primary());
  if (habit_.is_drifting())
    return fmt::format("the script saves `{}` by a count of its own, between its results", *habit_.primary());
  const Family& main = primary();
  const std::int64_t period = main.saved_before < 0 ? 0 : main.last_saved - main.saved_before;
  const std::string often = period == 1  ? " every iteration"
                            : period > 1 ? fmt::format(" every {} iterations", period)
                                         : "";
  const char* when = habit_.is_astride()             ? "as it reports"
                     : verdict_.side == Side::before ? "before it reports"
                     : verdict_.side == Side::after  ? "after it reports"
                                                    : "but whether before or after it reports cannot be told";
  return fmt::format("the script saves `{}`{}, {}", *habit_.primary(), often, when);
}

}  // namespace ratchet::script

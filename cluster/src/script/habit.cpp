#include "script/habit.hpp"

#include <algorithm>
#include <tuple>

#include "script/file_names.hpp"

namespace ratchet::script {
namespace {

/// A write this shortly before a result is its own, whatever else is known.
constexpr Seconds kTight = 0.1;
/// On a busy machine, a line may take this long to pass through another process.
constexpr Seconds kSlowestRelay = 0.5;
/// The times of quicker iterations say nothing.
constexpr Seconds kQuickestStep = 0.002;
/// A pause that is shorter than this is not taken for training.
constexpr Seconds kNoTraining = 0.01;
/// Starting a small program, such as `ratchet report`, explains any less.
constexpr Seconds kLeastComputing = 0.035;
/// On a busy machine, it may take this long.
constexpr Seconds kSlowestStart = 0.25;

bool is_confirmed(const Family& family) {
  if (family.is_log()) return false;
  if (family.known) return !family.known->presumed || family.saves > 0;
  return family.saves >= 2 || (family.is_saved_inside_steps && !family.is_settings);
}

bool is_written_once_at_start(const Family& family) {
  return !family.known && !family.is_settings && !family.is_log() && family.saves == 1 &&
         family.last_saved == 0 && !family.writes.empty();
}

}  // namespace

void Habit::review(Seconds now) {
  now_ = now;
  const std::int64_t results = history_.results();
  for (std::int64_t result = results; result > 0 && history_.mark(result - 1) != nullptr; --result) {
    const Seconds step = history_.mark(result)->at.time - history_.mark(result - 1)->resumed_at;
    result == 1 ? first_step_ = step : shortest_step_ = std::min(shortest_step_, step);
  }

  has_changing_state_ = false;
  largest_ = 0;
  for (const auto& [name, family] : history_.families()) {
    if (!is_confirmed(family)) continue;
    has_changing_state_ = has_changing_state_ || !family.known || family.known->changes;
    largest_ = std::max(largest_, family.size);
  }

  const auto rank = [](const Family& family) {
    const bool has_side = family.known && family.known->side != Side::automatic;
    // One that is saved before each result is ahead of one that is saved after it for a part of each
    // iteration. So it also wins their ties.
    const bool came_first = !family.first_positions.empty() && family.first_positions.front() == 0;
    return std::tuple(has_side && family.last_position >= 0, family.saves, has_side, came_first, family.size);
  };
  const Family* chosen = nullptr;
  primary_ = nullptr;
  std::set<std::int64_t> positions;
  for (const auto& [name, family] : history_.families()) {
    if (!is_weighty(family)) continue;
    for (const Write& write : family.writes) positions.insert(write.position);
    if (chosen != nullptr && rank(family) <= rank(*chosen)) continue;
    chosen = &family;
    primary_ = &name;
  }
  if (chosen != nullptr) largest_ = std::max(largest_, chosen->size);

  tally_ = absorbed_;
  for (const std::int64_t position : positions) count(position, tally_);
}

bool Habit::is_state(const Family& family) const {
  if (is_confirmed(family)) return true;
  if (family.known || family.is_log() || family.is_settings) return false;
  if (family.same_saves > 0 && family.last_position > 0) return !has_changing_state_;
  return family.last_saved > 0 || is_presumed(family);
}

bool Habit::is_weighty(const Family& family) const {
  constexpr std::uint64_t kSmall = 1024;
  return is_state(family) && !may_be_new_log(family) && (family.size + kSmall) * 16 >= largest_;
}

bool Habit::is_presumed(const Family& family) const {
  // A relayed line may come before its own write, so the second result does not show that none follows.
  const bool is_early = history_.results() == 1 || (is_relayed_ && history_.results() == 2);
  if (!is_early || !is_written_once_at_start(family) || family.same_saves > 0) return false;
  if (trusts_first_files_) return true;
  const Write& write = family.writes.back();
  return !family.was_appended_to && declared_ != Side::after &&
         (declared_ == Side::before || lag_of(write) < std::max(kTight, lead_of(write) / 20));
}

// A log that gets a line after each result looks like a save, until it has grown.
bool Habit::may_be_new_log(const Family& family) const {
  constexpr std::uint64_t kLongestLine = 4096;
  return !is_confirmed(family) && family.saves == 1 && family.last_saved == 1 && family.size < kLongestLine &&
         history_.results() < 3 && !has_exited_;
}

bool Habit::is_unconfirmed(const Family& family) const {
  if (may_be_new_log(family)) return is_state(family);
  return history_.results() == 1 && declared_ != Side::after && is_written_once_at_start(family) &&
         !is_state(family);
}

Seconds Habit::lead_of(const Write& write) const {
  return std::max(0.0, write.began.time - history_.mark(write.position)->resumed_at);
}

Seconds Habit::lag_of(const Write& write) const {
  const Mark* next = history_.mark(write.position + 1);
  return std::max(0.0, (next != nullptr ? next->at.time : now_) - write.ended.time);
}

void Habit::count(std::int64_t position, Tally& tally) const {
  Seconds lead = kForever;
  Seconds lag = kForever;
  for (const auto& [name, family] : history_.families()) {
    for (const Write& write : family.writes) {
      if (write.position != position || !is_state(family) || may_be_new_log(family)) continue;
      lead = std::min(lead, lead_of(write));
      lag = std::min(lag, lag_of(write));
      if (position == 1 &&
          write.ended.time - history_.mark(1)->resumed_at < std::min(kTight, shortest_step_ / 4) &&
          is_weighty(family))
        tally.saves_quickly = true;
      if (is_weighty(family) && position > 0 && position < history_.results())
        tally.offsets.add(std::min(lead_of(write), lag_of(write)));
      if (is_weighty(family) && may_have_followed_line(write, tally)) tally.is_astride = true;
    }
  }
  // What follows the last result may be a final save, so it counts only for want of anything else.
  const bool is_open = position == history_.results();
  if (position == 0 || lead == kForever || (is_open && tally.all > 0)) return;
  ++tally.all;
  measure_place(position, tally);
  if (!is_open) measure_drift(position, lead, lag, tally);
  if (!is_open && shortest_step_ > kQuickestStep && lead > shortest_step_ / 2 && lag < shortest_step_ / 8 &&
      lead < 1.5 * first_step_)
    ++tally.last_thing;
  if (shortest_step_ < kNoTraining) return;  // Then any longer pause is the machine's.
  if (hugs(lead, lag)) ++tally.after;
  if (hugs(lag, lead) && !is_open) {
    ++tally.before;
    if (computing_after(position) > kLeastComputing + lead / 8) tally.computes_first = true;
  }
  if (lag > 2 && lag > 50 * lead) ++tally.long_wait;
  if (!hugs(lead, lag) || lead >= std::max(kNoTraining, lag / 25)) return;
  ++tally.at_once;
  if (is_open) return;
  if (lag > kSlowestStart) tally.waits_afterwards = true;
  const Seconds until_saved =
      history_.mark(position + 1)->at.time - history_.mark(position)->resumed_at - lag;
  if (computing_after(position) > kLeastComputing + until_saved) tally.computes_afterwards = true;
}

Seconds Habit::computing_after(std::int64_t result) const {
  const std::optional<Seconds> from = history_.mark(result)->processor_seconds;
  const std::optional<Seconds> to = history_.mark(result + 1)->processor_seconds;
  return from && to ? *to - *from : 0;
}

void Habit::measure_drift(std::int64_t position, Seconds lead, Seconds lag, Tally& tally) const {
  if (primary_ == nullptr) return;
  const Family& main = history_.families().at(*primary_);
  if (std::ranges::count(main.writes, position, &Write::position) != 1) return;
  tally.leads.add(lead);
  tally.lags.add(lag);
  tally.steps.add(lead + lag);
  const Seconds drift = std::min(tally.leads.width(), tally.lags.width());
  tally.is_drifting =
      tally.is_drifting ||
      (!tally.is_astride && drift > kTight && drift > tally.steps.least / 6 &&
       drift > 2 * tally.steps.width() &&
       (main.first_positions.empty() || main.first_positions.front() > 0 || iterations_before_ > 0));
}

void Habit::measure_place(std::int64_t position, Tally& tally) const {
  if (primary_ == nullptr) return;
  const Family& main = history_.families().at(*primary_);
  if (std::ranges::count(main.writes, position, &Write::position) != 1) return;
  const Write& write = *std::ranges::find(main.writes, position, &Write::position);
  Seconds step = lead_of(write) + lag_of(write);
  if (position == history_.results()) step = std::max(step, shortest_step_);
  if (step == kForever || step < kQuickestStep) return;
  const double share = lead_of(write) / step;
  ++tally.placed;
  tally.shares += share;
  const bool saved_after = main.known && main.known->side == Side::after;
  const double move = saved_after ? share - known_place_.share : known_place_.share - share;
  if (move > 0.25) ++tally.moved;
  if (move > 0.5) ++tally.moved_far;
}

Habits::Place Habit::place() const {
  if (primary_ == nullptr || tally_.placed == 0) return known_place_;
  const std::vector<std::int64_t>& positions = history_.families().at(*primary_).first_positions;
  if (positions.empty()) return known_place_;
  return {positions.front(), tally_.shares / static_cast<double>(tally_.placed)};
}

bool Habit::may_have_followed_line(const Write& write, const Tally& tally) const {
  if (write.position == history_.results()) return false;
  const Seconds lead = lead_of(write);
  const Seconds lag = lag_of(write);
  // A thread that is started just before the line is printed may be quicker than that, or slower.
  const bool may_race = code_.saves_in_background ? (write.position == 0 || tally.saves_quickly) &&
                                                        write.ended.time - write.began.time < kTight
                                                  : is_relayed_;
  return may_race && lag < (is_relayed_ ? std::clamp(lead, kTight, kSlowestRelay) : kTight) &&
         (write.position == 0 || !hugs(lead, lag));
}

Side Habit::side_by_hugs() const {
  if (2 * tally_.after > tally_.all) return Side::after;
  return 2 * tally_.before > tally_.all || saves_last_thing() ? Side::before : Side::automatic;
}

bool Habit::saves_last_thing() const {
  return tally_.last_thing >= 2 && 3 * tally_.last_thing >= 2 * tally_.all;
}

// Some other file that is renamed late, such as one of predictions, says nothing of a model that is not.
bool Habit::is_renamed_late() const {
  const std::map<std::string, std::string>& late = history_.renamed_late();
  const auto is_model = [&](const auto& entry) {
    return is_model_name(entry.first) && is_weighty(entry.second);
  };
  return !late.empty() &&
         (std::ranges::any_of(late, [](const auto& entry) { return is_model_name(entry.second); }) ||
          std::ranges::none_of(history_.families(), is_model));
}

// A save in the background shows nothing of when it was begun. It is in time if the first one lands before
// the second result, and no later one falls behind. One that comes every few iterations must keep to its
// period from the start.
bool Habit::is_late() const {
  if (is_renamed_late()) return true;
  if (!code_.saves_in_background || declared_ != Side::automatic || primary_ == nullptr) return false;
  const Family& main = history_.families().at(*primary_);
  const std::vector<std::int64_t>& positions = main.first_positions;
  if (main.has_outlasted_iteration) return true;
  if (main.has_skipped && tally_.offsets.width() > std::max(kLeastPause, shortest_step_ / 4)) return true;
  if (positions.empty() || is_astride()) return false;
  const std::int64_t period = positions.size() > 1 ? positions[1] - positions[0] : 0;
  if (positions[0] == 0) return period > 1 && side_by_hugs() == Side::automatic;
  if (positions[0] == 1)
    return period == 1 && main.has_skipped &&
           (!code_.may_save_only_best || tally_.lags.least < shortest_step_ / 4);
  if (period == 0) return !main.known;
  const std::int64_t phase = (iterations_before_ + positions[0]) % period;
  const bool keeps_close =
      phase == 0 ? side_by_hugs() == Side::after : phase == period - 1 && tally_.lags.most < kNoTraining;
  return period == 1 || positions[0] > period || !keeps_close;
}

Habit::Verdict Habit::verdict_on(const Family& family) const {
  if (declared_ != Side::automatic) return {declared_};
  if (is_drifting() || is_late()) return {Side::after};
  if (is_astride()) return {Side::before};  // Either side gives the same answers.
  if (family.known && family.known->side != Side::automatic) return from_memory(family, *family.known);
  if (family.first_positions.empty()) return {family.same_saves > 0 ? side_by_hugs() : Side::automatic};
  return family.first_positions.front() == 0 ? from_the_start(family) : from_later_on(family);
}

// XGBoost keeps its callbacks in a set, so each process has an order of its own. A run with the other order
// shows that twice: its first save comes one result later or earlier than that of the remembered run, and its
// saves come at another point of the iteration.
Habit::Verdict Habit::from_memory(const Family& family, const Habits::Family& known) const {
  const bool saved_after = known.side == Side::after;
  const bool has_shifted = known_place_.first >= 0 && !family.first_positions.empty() &&
                           family.first_positions.front() == known_place_.first + (saved_after ? -1 : 1);
  if (!has_shifted || known.shaky || 2 * tally_.moved <= tally_.placed) return {known.side, known.shaky};
  const std::int64_t fewest = shortest_step_ < kLeastPause ? 2 : 1;
  if (2 * tally_.moved_far <= tally_.placed || tally_.moved_far < fewest) return {Side::automatic};
  return {saved_after ? Side::before : Side::after};
}

/// Whether the first of its saves after most recent results came at once, compared with the save after it.
bool Habit::follows_results(const Family& family) const {
  int balance = 0;
  for (std::size_t index = 0; index + 1 < family.writes.size(); ++index) {
    const Write& write = family.writes[index];
    const Write& next = family.writes[index + 1];
    if (write.position == 0 || next.position != write.position ||
        (index > 0 && family.writes[index - 1].position == write.position))
      continue;
    balance += 4 * lead_of(write) < next.began.time - write.ended.time ? 1 : -1;
  }
  return balance > 0;
}

// A script that validates every other epoch may save after each, and has then saved once by its first result.
// The next save or result tells.
bool Habit::may_be_of_earlier_epoch(const Family& family) const {
  const Mark* first = history_.mark(1);
  if (history_.results() != 1 || has_exited_ || first == nullptr || first->iteration < iterations_before_ + 2)
    return false;
  return std::ranges::none_of(family.writes, [&](const Write& write) {
    return write.position == 0 && 8 * lag_of(write) < lead_of(write) / static_cast<double>(first->iteration);
  });
}

// State that is there at the first result was saved before it. The exception is a script that saves once
// before it trains at all, and then straight after each result. That is as likely whenever what follows the
// save may be training: the script computes, it waits for seconds, or its code does not show that it only
// waits.
Habit::Verdict Habit::from_the_start(const Family& family) const {
  const std::vector<std::int64_t>& positions = family.first_positions;
  const bool saves_at_once = 2 * tally_.at_once > tally_.all;
  if (family.is_saved_inside_steps && (saves_at_once || follows_results(family))) return {Side::after};
  if (may_be_of_earlier_epoch(family)) return {Side::automatic};
  if (positions.size() == 1) return {Side::before};
  if (positions[1] == 1) {
    const bool is_in_doubt =
        2 * tally_.long_wait > tally_.all ||
        (saves_at_once &&
         (tally_.computes_afterwards || !code_.reports_what_it_saved.value_or(!tally_.waits_afterwards)));
    const bool is_shaky = is_in_doubt || saves_at_once;
    if (is_shaky && has_exited_ && family.last_saved == history_.results()) return {Side::after};
    return {is_in_doubt ? Side::automatic : Side::before, is_shaky};
  }
  if (const Side side = side_by_hugs(); side != Side::automatic) return {side};
  const bool is_regular = positions.size() == 3 && positions[2] == 2 * positions[1];
  return {is_regular ? side_by_end(family) : Side::before};
}

Habit::Verdict Habit::from_later_on(const Family& family) const {
  const std::vector<std::int64_t>& positions = family.first_positions;
  const Side hugged = side_by_hugs();
  if (positions[0] == 1 && positions.size() > 1 && positions[1] == 2) {
    // It saves every iteration, and had not at the first result. But XGBoost skips its first save.
    if (code_.saves_in_background) return {Side::after};
    // A busy machine may give a very quick script the same times, so its code outweighs them. So does a save
    // after its last result.
    if (shortest_step_ < kTight && code_.reports_what_it_saved == false) return {Side::after};
    if (saves_last_thing())
      return {has_exited_ && family.last_saved == history_.results() ? Side::after : Side::before};
    return hugged == Side::before ? after_long_waits(family) : Verdict{Side::after};
  }
  if (hugged == Side::before && code_.saves_in_background && positions == std::vector<std::int64_t>{1})
    return {Side::automatic};
  if (hugged == Side::before && !family.writes.empty() && lead_of(family.writes.back()) > 4 * first_step_ &&
      positions[0] == 1 && history_.results() == 2)
    return after_long_waits(family);
  const Side periodic = side_by_period(family);
  // Each save may have followed a short training and come before a long evaluation.
  const bool may_have_trained =
      tally_.leads.least < kForever && tally_.leads.least > kLeastPause && 2 * tally_.at_once < tally_.all;
  if (hugged == Side::after && periodic == Side::before && may_have_trained) return {Side::automatic};
  if (hugged != Side::automatic) return {hugged};
  return {periodic != Side::automatic ? periodic : side_by_end(family)};
}

// Its saves come just before its results, and longer after the result before than its whole first iteration
// took. Either it is slow to save, or its first result was of an untrained model. The second is sure if it
// computes meanwhile and has no time to train after the save. Waiting shows nothing: it may train elsewhere.
Habit::Verdict Habit::after_long_waits(const Family& family) const {
  if (const Side side = side_by_end(family); side != Side::automatic) return {side, true};
  return {tally_.computes_first && tally_.lags.least < kNoTraining ? Side::before : Side::automatic};
}

// A script that saves every fifth iteration does so at 5 and 10, or at 1 and 6 if it counts from 0.
Side Habit::side_by_period(const Family& family) const {
  const std::vector<std::int64_t>& positions = family.first_positions;
  if (positions.size() < 2) return Side::automatic;
  const std::int64_t period = positions[1] - positions[0];
  const bool is_final = positions.back() == history_.results();
  if (period < 2 || (positions.size() == 3 && positions[2] - positions[1] != period && !is_final))
    return Side::automatic;
  const std::int64_t phase = (iterations_before_ + positions[0]) % period;
  if (phase == period - 1) return Side::before;
  return phase <= 1 ? Side::after : Side::automatic;
}

Side Habit::side_by_end(const Family& family) const {
  if (!has_exited_) return Side::automatic;
  const std::vector<std::int64_t>& positions = family.first_positions;
  const std::int64_t end = history_.results();
  if (positions.size() == 1) return positions[0] == end ? Side::after : Side::automatic;
  const std::int64_t period = positions[1] - positions[0];
  if (family.last_saved == end) return end - family.saved_before == period ? Side::after : Side::automatic;
  return end - family.last_saved == period ? Side::before : Side::automatic;
}

}  // namespace ratchet::script

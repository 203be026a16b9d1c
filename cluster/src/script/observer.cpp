#include "script/observer.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "script/file_names.hpp"
#include "script/printed_numbers.hpp"

namespace ratchet::script {
namespace {

/// The folder is looked at this often, but for no more than a fiftieth of the time.
constexpr Seconds kLookInterval = 0.025;
/// After a touch, this leaves time for a save's other files.
constexpr Seconds kLookDelay = 0.004;
constexpr int kMostProblems = 10;
/// A child of the script may go on printing for ever after it has exited.
constexpr int kMostLastReads = 64;
constexpr std::int64_t kRecentRows = 10;
constexpr std::int64_t kTimedResults = 4;

bool is_reading(const Sign& sign) { return sign.kind == Sign::Kind::opened || sign.kind == Sign::Kind::read; }

/// A look opens a file that has changed, and may do so before the kernel has told of that change. Its opening
/// is then the last before the touch, since the script had opened the file to write it.
void drop_own_reading(const std::string& path, std::vector<Sign>& signs) {
  auto at = std::ranges::find_if(
      signs, [&](const Sign& sign) { return sign.path == path && sign.kind == Sign::Kind::touched; });
  // A rename opens nothing, so if an opening follows it, the ones before it are the script's.
  const auto opens = [&](const Sign& sign) { return sign.path == path && sign.kind == Sign::Kind::opened; };
  if (at != signs.end() && at->is_move && std::any_of(at, signs.end(), opens)) return;
  while (at != signs.begin()) {
    if ((--at)->path != path || !is_reading(*at)) continue;
    const bool is_opening = at->kind == Sign::Kind::opened;
    at = signs.erase(at);
    if (is_opening) return;
  }
}

/// The stored text may be cut short, so it is searched and not parsed.
std::string first_value_of(const Terms& terms) {
  const std::string key = '"' + terms.objective.metric + "\":";
  const std::size_t at = terms.memo.first_result.find(key);
  return at == std::string::npos ? "" : terms.memo.first_result.substr(at + key.size());
}

}  // namespace

Observer::Observer(const Terms& terms, ScriptIo& io)
    : terms_(terms),
      io_(io),
      reader_(terms.patterns, terms.objective.metric,
              terms.memo.labels.stretches.empty() ? 0 : terms.memo.labels.stretches.back().stride),
      echoes_(first_value_of(terms)),
      numbering_(terms.iteration, terms.memo.labels),
      evidence_(terms.is_restored ? terms.memo.habits : terms.lessons.habits, terms.declared,
                {{0, io.now()}, io.now(), terms.iteration}, terms.objective.metric.empty()),
      rows_{{0, {.iteration = terms.iteration, .best_loss = terms.memo.best_loss}}},
      first_result_(terms.memo.first_result) {
  evidence_.assume(terms.code);
  if (terms.code.final_weights == CodeTraits::FinalWeights::best) evidence_.assume_best_weights();
  if (io.exports() != nullptr) exports_.emplace(*io.exports(), terms.declared, *evidence_.history().mark(0));
  if (exports_) exports_->evidence().assume(terms.code);
}

void Observer::on_resumed() {
  step_began_at_ = io_.now();
  evidence_.history().on_resumed(step_began_at_);
  if (exports_) exports_->evidence().history().on_resumed(step_began_at_);
}

bool Observer::is_watched() const {
  return !terms_.is_first_node ||
         (!has_reported_ &&
          (!terms_.patterns.empty() || (terms_.objective.metric.empty() && terms_.iteration == 0)));
}

void Observer::on_report(Reading report) {
  const Seconds reported_at = io_.now();
  has_reported_ = true;
  look();
  report.at = {++order_, reported_at};
  add(std::move(report), false);
}

void Observer::on_save_inside_step() {
  has_reported_ = true;
  look();
  const std::optional<SnapshotId> snapshot = snapshot_now();
  evidence_.on_save_inside_step(snapshot, ++order_);
}

void Observer::on_exit(bool was_cut_short) {
  evidence_.history().on_exit();
  take_signs();
  for (int reads = 0; reads < kMostLastReads; ++reads) {
    const Moment at = std::exchange(output_at_, std::nullopt).value_or(moment());
    const std::string bytes = io_.read_output();
    if (bytes.empty()) break;
    take(reader_.read(bytes, at));
  }
  take(reader_.finish(was_cut_short));
  look();
  output_at_.reset();
}

void Observer::on_signal() {
  if (signalled_at_ != Moment::kNever) return;
  look();
  signalled_at_ = ++order_;
}

void Observer::take_signs(std::vector<Sign> signs) {
  for (Sign& sign : signs) {
    if (sign.kind == Sign::Kind::output) {
      output_at_ = moment();
    } else if (sign.kind == Sign::Kind::touched) {
      evidence_.history().on_touch(sign.path, moment());
      if (!is_record_name(sign.path)) touched_at_ = order_;
      look_at_ = std::min(look_at_, io_.now() + std::max(kLookDelay, 10 * look_cost_));
      if (may_be_loading()) touched_.insert(std::move(sign.path));
    } else if (sign.kind == Sign::Kind::touched_export) {
      if (exports_) exports_->evidence().history().on_touch(sign.path, moment());
      if (!is_record_name(sign.path)) touched_at_ = order_;
      look_at_ = std::min(look_at_, io_.now() + std::max(kLookDelay, 10 * look_cost_));
    } else if (!touched_.contains(sign.path)) {
      sign.kind == Sign::Kind::read ? void(read_.insert(std::move(sign.path)))
                                    : void(opened_.emplace(std::move(sign.path), ++order_));
    }
  }
}

// The signs are taken after the look, so that each change that it has found has its touch.
void Observer::look() {
  if (!terms_.saves) return;
  const Seconds began_at = io_.now();
  const std::vector<FileChange> changes = io_.look();
  const std::vector<FileChange> exported = exports_ ? io_.exports()->look() : std::vector<FileChange>();
  std::vector<Sign> signs = io_.signs();
  if (may_be_loading()) {
    for (const FileChange& change : changes) drop_own_reading(change.path, signs);
  }
  take_signs(std::move(signs));
  if (may_be_loading()) {
    for (const FileChange& change : changes) touched_.insert(change.path);
  }
  const Moment at = moment();
  if (exports_) exports_->on_look(exported, at);
  looked_at_ = at.order;
  look_cost_ =
      changes.empty() && exported.empty() ? at.time - began_at : std::min(look_cost_, at.time - began_at);
  look_at_ = at.time + std::max(kLookInterval, 50 * look_cost_);

  WriteHistory& history = evidence_.history();
  history.on_changes(changes, at);
  for (const FileChange& change : changes) {
    is_stale_ = true;
    if (change.kind != FileChange::Kind::open) changed_at_ = at.time;
  }
  if (history.last_began() > signalled_at_ && history.changed_at().order == at.order)
    handler_save_ = {handler_save_ ? handler_save_->began_at : at.time, results()};
}

bool Observer::observe(bool may_read) {
  const std::int64_t looked_before = looked_at_;
  take_signs();
  // Unread output holds a quick script back, so its save is copied before it can write the next one.
  if (output_at_ && may_read && terms_.saves && touched_at_ > held_back_at_ &&
      held_back_at_ < output_at_->order) {
    held_back_at_ = output_at_->order;
    look();
    return true;
  }
  if (output_at_ && may_read) {
    const Moment at = *output_at_;
    output_at_.reset();
    const Seconds waited = io_.now() - at.time;
    take(reader_.read(io_.read_output(), at));
    delayed_ += waited;
  }
  if (io_.now() >= next_look()) look();
  return looked_at_ != looked_before;
}

Seconds Observer::next_look() const {
  const bool needs_no_watching = !is_watched() && ((evidence_.is_steady() && !exports_) || results() == 0) &&
                                 signalled_at_ == Moment::kNever;
  return !terms_.saves || needs_no_watching ? kForever : look_at_;
}

void Observer::take(OutputReader::Findings findings) {
  for (const std::string& problem : findings.problems) {
    if (problems_shown_++ < kMostProblems) io_.log(problem);
  }
  const auto count = std::ranges::count(findings.reports, false, &Reading::amends);
  if (count > 0 && results() < 2 && terms_.saves && io_.is_output_relayed()) {
    evidence_.on_relayed();
    if (exports_) exports_->evidence().on_relayed();
  }
  if (count > 0) look();
  for (auto report = findings.reports.begin(); report != findings.reports.end(); ++report) {
    const auto shares_piece = [&](const Reading& other) {
      return !other.amends && other.at.order == report->at.order;
    };
    const bool is_crowded = std::any_of(std::next(report), findings.reports.end(), shares_piece);
    add(*report, is_crowded);
  }
}

namespace {

Score score_of(const Row& row, const Objective& objective) {
  Result result{.iteration = row.iteration, .seconds = row.seconds, .total_seconds = row.total_seconds};
  objective.assess(result, row.metrics);
  return Score::of(result);
}

Metrics without(const Metrics& metrics, const std::string& name) {
  std::vector<Metrics::Entry> entries(metrics.begin(), metrics.end());
  std::erase_if(entries, [&](const Metrics::Entry& entry) { return entry.name == name; });
  return Metrics(std::move(entries));
}

}  // namespace

std::string Observer::value_of(const Metrics& metrics) const {
  const std::optional<double> value = metrics.find(terms_.objective.metric);
  return value ? fmt::format("{}", *value) : "";
}

bool Observer::has_checkpoint_value(const Reading& first) const {
  const std::optional<double> own = leading_number(terms_.memo.value);
  return own && (value_of(first.metrics) == terms_.memo.value || rounds_to(*own, first.value));
}

// Some scripts evaluate their model before they train. After a restore that gives the checkpoint's result
// again. So does a flat curve, but its iteration has a save, or its line a later count.
bool Observer::evaluates_checkpoint(const Reading& first) const {
  if (!has_checkpoint_value(first) || evidence_.history().has_changed_known_state()) return false;
  if (first.label) return numbering_.was_last(*first.label);
  const std::optional<double> count = count_in(first.line);
  if (terms_.memo.count >= 0 && count.value_or(terms_.memo.count) >= terms_.memo.count)
    return !(count > terms_.memo.count);
  const bool would_have_saved = !terms_.code.may_save_only_best &&
                                std::ranges::any_of(terms_.memo.habits.families, [](const auto& entry) {
                                  const auto& [name, family] = entry;
                                  return family.side == Side::before && !family.skips && !is_best_name(name);
                                });
  if (would_have_saved || !terms_.code.may_evaluate_first) return would_have_saved;
  throw Ambiguity(
      "its restored script first gives the checkpoint's own result, so it has either evaluated that model "
      "again or got no further in an iteration; give its count of epochs as `training_iteration`, or write "
      "`checkpoint: {every: never}`");
}

// A message such as "Resumed at epoch 6, val_loss=0.5" has the checkpoint's own value, or the best so far.
bool Observer::quotes_checkpoint(const Reading& first) const {
  if (!terms_.is_restored || !tells_of_restore(first)) return false;
  const double value = first.metrics.at(terms_.objective.metric);
  const double sign = score_of({.metrics = first.metrics}, terms_.objective).loss == value ? 1 : -1;
  return has_checkpoint_value(first) || rounds_to(sign * terms_.memo.best_loss, first.value);
}

/// If it repeats the last result and has further metrics, it becomes an amendment with those.
bool Observer::is_echo(Reading& report) {
  if (report.amends || has_reported_) return false;
  const Echoes::Kind kind = echoes_.judge(report, step_seconds(), delayed_);
  if (kind != Echoes::Kind::none && !std::exchange(has_seen_echo_, true))
    io_.log(fmt::format("lines such as `{}` repeat a result, and are not counted", report.line));
  if (kind != Echoes::Kind::of_last || results() == 0) return kind != Echoes::Kind::none;
  for (const auto& [name, value] : row(results()).metrics) report.metrics = without(report.metrics, name);
  report.amends = true;
  return report.metrics.empty();
}

void Observer::add(Reading report, bool is_crowded) {
  const std::string& objective = terms_.objective.metric;
  if (report.may_sum_up &&
      score_of({.metrics = report.metrics}, terms_.objective).loss == row(results()).best_loss) {
    report.metrics = without(report.metrics, objective);
    if (report.metrics.size() == 0) return;
  }
  if (results() == 0 && report.amends) return;
  // Two log handlers print the message twice, but only at once.
  if (results() == 0 && report.at.time - kLeastPause < quoted_at_ && quotes_checkpoint(report)) {
    quoted_at_ = std::min(quoted_at_, report.at.time);
    return;
  }
  if (results() == 0 && !has_evaluated_checkpoint_ && evaluates_checkpoint(report)) {
    has_evaluated_checkpoint_ = true;
    is_echo(report);  // so that its own echoes are known
    return;
  }
  if (is_echo(report)) return;
  if (report.amends || (is_last(results()) && !objective.empty() && !report.metrics.contains(objective))) {
    Row& amended = rows_.at(results());
    for (const auto& [name, value] : report.metrics) amended.metrics[name] = value;
    best_.improve_to(amended.score = score_of(amended, terms_.objective));
    if (news_.empty() || news_.back().result != results()) news_.push_back({results(), true});
    return;
  }
  if (results() == 0 && is_crowded && terms_.memo.is_mid_step) {
    throw Ambiguity(
        "its script holds its output back, so results that came before its checkpoint were lost with it; "
        "make it print each line at once, as `stdbuf -oL PROGRAM` does, and start again with --fresh");
  }
  const std::int64_t iteration =
      results() == 0 ? numbering_.first(report.label, resumption(report)) : numbering_.next(report.label);
  if (iteration == 1) {
    first_result_ = report.metrics.to_json().substr(0, 1000);
    evidence_.on_first_iteration();
  }
  const Seconds seconds = std::max(0.0, report.at.time - std::exchange(step_began_at_, report.at.time));
  const bool is_final = iteration >= terms_.stops.iteration || report.metrics.find("done").value_or(0) != 0;
  Row added{iteration, std::move(report.metrics), {}, seconds, row(results()).total_seconds + seconds};
  const Score score = added.score = score_of(added, terms_.objective);
  added.count = count_in(report.line).value_or(-1);
  added.best_loss = std::min(row(results()).best_loss, score.loss);
  rows_[results() + 1] = std::move(added);
  Mark mark{report.at, report.at.time, iteration, is_crowded};
  if (terms_.saves && results() < kTimedResults) mark.processor_seconds = io_.processor_seconds();
  evidence_.history().on_result(mark);
  if (exports_) exports_->evidence().history().on_result(mark);
  news_.push_back({results()});
  if (last_result_ == 0) best_.improve_to(score);
  if (is_final && last_result_ == 0) last_result_ = results();
}

// A script goes on from the newest state that it has read, whatever else its folder holds. But it may read
// its best model too, only for the score to beat.
Numbering::Resumption Observer::resumption(const Reading& first) {
  take_signs();
  const bool has_watched = io_.end_watch_for_reads();
  if (!terms_.is_restored || terms_.iteration == 0) return {};
  if (!has_watched && is_watched() && !first.label) {
    throw Ambiguity(
        "whether its script has read the restored checkpoint cannot be seen, since this machine grants no "
        "more inotify instances; raise fs.inotify.max_user_instances, or give a pattern for "
        "`training_iteration`");
  }
  if (terms_.shares_path && has_watched && read_.empty() && opened_.empty()) {
    throw Ambiguity(
        "its script has opened none of its restored files, while other processes see another trial's folder "
        "at that path. It must load its checkpoint, in a process that its command starts");
  }
  const std::map<std::string, Habits::Family>& known = terms_.memo.habits.families;
  // A file that is mapped into memory is only opened. But so is a log that is to be appended to, and a file
  // that is about to be written after the result.
  for (const auto& [path, order] : opened_) {
    if (order < first.at.order && !touched_.contains(path) && known.contains(family_of(path)))
      read_.insert(path);
  }
  std::int64_t newest = 0;
  std::int64_t newest_best = 0;
  for (const std::string& path : read_) {
    const auto family = known.find(family_of(path));
    if (family != known.end()) evidence_.on_state_read();
    if (family == known.end() && (is_record_name(path) || is_settings_name(path))) continue;
    std::int64_t& found = is_best_name(path) ? newest_best : newest;
    found = std::max(found, family == known.end() ? terms_.iteration : family->second.iteration);
  }
  if (newest == 0) newest = newest_best;
  const bool is_first_again = terms_.iteration > 1 && first.metrics.to_json() == first_result_;
  if (!has_watched) return {};
  if (newest >= terms_.iteration) return {.has_gone_on = terms_.iteration > 1 && !is_first_again};
  if (newest > 0 || is_watched() || (is_first_again && !terms_.memo.is_flat)) return {.from = newest};
  // After one result, that cannot be told from a flat curve. But then it would have read its state.
  if (terms_.iteration == 1 && !known.empty() && first.metrics.to_json() == first_result_) return {.from = 0};
  // One that reports may go by RATCHET_ITERATION alone.
  using enum CodeTraits::Iteration;
  const CodeTraits::Iteration use = terms_.code.iteration;
  if (first.label || use == counted_from || (use == named && known.empty())) return {};
  const bool is_unread = use == ignored || (use == unknown && (first.may_sum_up || !known.empty()));
  if (use == shown || (is_unread && !first.knows_iteration)) return {.from = 0};
  throw Ambiguity(
      "its script has opened no restored file, and its code does not show whether it has started again or "
      "gone on from RATCHET_ITERATION; have it report its own count as `training_iteration`");
}

void Observer::review(bool may_copy) {
  if (!terms_.saves) return;
  WriteHistory& history = evidence_.history();
  // A snapshot reads the restored files, which must not pass for the script's own reading.
  const bool is_loading = may_be_loading() && !history.has_changed_known_state();
  if (!is_loading) review_exports();
  if (may_copy && !is_loading && !is_free() && evidence_.wants_snapshot()) snapshot_now();
  history.settle_until(horizon());
  evidence_.review(io_.now());
}

void Observer::review_exports() {
  if (!exports_) return;
  if (exports_->wants_copy()) {
    const Seconds began_at = io_.now();
    exports_->copy();
    count_delay(began_at);
    look();
  }
  exports_->review(horizon(), io_.now());
}

void Observer::count_delay(Seconds since) {
  if (!output_at_) delayed_ += io_.now() - since;
}

/// No result that is still to come has a lower order.
std::int64_t Observer::horizon() const {
  const std::int64_t unread =
      std::min(reader_.unsettled_since(), output_at_ ? output_at_->order : Moment::kNever);
  return signalled_at_ > evidence_.history().mark(results())->at.order ? std::min(unread, signalled_at_)
                                                                       : unread;
}

std::optional<SnapshotId> Observer::snapshot_now() {
  if (!is_stale_ && held_.contains(newest_)) return newest_;
  const std::int64_t from = looked_at_;
  if (may_be_loading()) take_signs();
  const Seconds began_at = io_.now();
  const bool is_taken = io_.take_snapshot(newest_ + 1);
  count_delay(began_at);
  if (may_be_loading()) {
    std::vector<Sign> signs = io_.signs();
    std::erase_if(signs, is_reading);  // which was the snapshot's
    take_signs(std::move(signs));
  }
  if (!is_taken) return std::nullopt;
  held_.insert(++newest_);
  is_stale_ = false;
  look();
  evidence_.on_snapshot(newest_, from, looked_at_);
  return newest_;
}

void Observer::keep_only(const std::set<SnapshotId>& snapshots, std::int64_t first_unsent) {
  const SnapshotId settled = evidence_.last_settled_snapshot();
  std::erase_if(held_, [&](SnapshotId id) {
    const bool is_needed = snapshots.contains(id) || id == settled || id + 2 > newest_;
    if (!is_needed) io_.drop_snapshot(id);
    return !is_needed;
  });
  const std::int64_t recent = std::min(first_unsent - 1, results() - kRecentRows);
  for (auto row = rows_.upper_bound(0); row != rows_.end() && row->first < recent;) {
    const bool is_needed = evidence_.candidates().contains(row->first) ||
                           (terms_.saves && evidence_.history().mark(row->first) != nullptr);
    row = is_needed ? std::next(row) : rows_.erase(row);
  }
  if (!terms_.saves) evidence_.history().forget_up_to(-1);
}

std::string Observer::memo_of(std::int64_t result, bool is_later, bool is_mid_step) const {
  const std::int64_t iteration = row(result).iteration;
  const bool is_flat = result == 0 ? terms_.memo.is_flat : row(result).metrics.to_json() == first_result_;
  std::string value = result == 0 || is_mid_step ? "" : value_of(row(result).metrics);
  if (rows_.contains(result - 1) && value == value_of(row(result - 1).metrics)) value.clear();
  const bool counts_results =
      result > 1 && rows_.contains(result - 1) && row(result - 1).count < row(result).count;
  return Memo{evidence_.habits_at(result, iteration, is_later),
              numbering_.labels_up_to(iteration),
              first_result_,
              is_flat,
              is_mid_step,
              std::move(value),
              counts_results ? row(result).count : -1,
              row(result).best_loss}
      .to_json();
}

}  // namespace ratchet::script

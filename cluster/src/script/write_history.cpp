#include "script/write_history.hpp"

#include <algorithm>
#include <utility>

#include "script/file_names.hpp"

namespace ratchet::script {
namespace {

using Kind = FileChange::Kind;

constexpr std::int64_t kMarksKept = 8;
/// Of one file between two looks, and of one family between two results. The first and the last ones matter.
constexpr std::size_t kMostWrites = 4;
/// A file that is written again this soon is still being saved, as when a header is filled in.
constexpr Seconds kSameSave = 0.05;
constexpr Seconds kQuickestEpoch = 0.002;

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

/// Whether this path begins another save. Files side by side, such as shards, are parts of one.
bool begins_anew(const Write& last, const std::string& path) {
  return last.paths.contains(path) || counts_progress(path) ||
         std::ranges::mismatch(folder_of(path), folder_of(*last.paths.begin())).in1 != folder_of(path).end();
}

/// A script that saves straight after its result, and again before the next, may have epochs shorter than
/// `kSameSave`. The time from its last save to that result shows how short.
bool is_epoch_between(const Family& family, Seconds lead, Seconds gap) {
  return gap > kSameSave || gap > std::max({kQuickestEpoch, family.last_lag / 4, 2 * lead});
}

}  // namespace

WriteHistory::WriteHistory(const Habits& known, Mark start) : marks_{{0, start}} {
  for (const auto& [name, family] : known.families) families_[name] = {.known = family, .size = family.size};
}

void WriteHistory::on_touch(const std::string& path, Moment at) {
  if (is_record_name(path)) return;
  std::vector<Moment>& touches = touches_[path];
  if (touches.size() == kMostWrites) touches.erase(touches.begin() + 1);
  touches.push_back(at);
}

// A file in a new folder may have been written before that folder was watched.
std::vector<Moment> WriteHistory::beginnings_of(const FileChange& change, Moment at) {
  std::vector<Moment> known;
  if (auto touched = touches_.extract(change.path)) known = std::move(touched.mapped());
  if (!known.empty()) spent_touches_[change.path] = {known.back(), at};
  if (const auto opened = open_.extract(change.path)) known.insert(known.begin(), opened.mapped().began);
  if (!known.empty()) return known;
  // A file that is being emptied keeps its old time until that is done, so its time proves nothing.
  const bool is_emptied = change.kind == Kind::open && change.size == 0;
  if (const auto spent = spent_touches_.find(change.path);
      spent != spent_touches_.end() && change.written_at <= spent->second.look.time && !is_emptied)
    return {spent->second.touch};
  for (std::string path = change.path; !folder_of(path).empty();) {
    path.resize(folder_of(path).size() - 1);
    if (const auto found = touches_.find(path); found != touches_.end()) return {found->second.back()};
  }
  // A file that has just been opened may still have its old time.
  return {{at.order, change.kind == Kind::open ? at.time : std::min(change.written_at, at.time)}};
}

void WriteHistory::on_change(FileChange change, Moment at) {
  const auto opened = open_.find(change.path);
  const std::int64_t results_while_open = opened == open_.end() ? 0 : opened->second.results;
  // A save in the background may outlast one result. Only a log stays open for longer.
  if (change.kind == Kind::replaced && results_while_open > (has_exited_ ? 0 : 1)) change.kind = Kind::grew;

  const bool was_long_open = results_while_open > 0 && long_open_.contains(change.path);
  const bool awaited_touch = opened != open_.end() && opened->second.awaits_touch;
  const bool awaits_touch = !touches_.contains(change.path) && (opened == open_.end() || awaited_touch);
  const std::vector<Moment> beginnings = beginnings_of(change, at);
  if (change.kind == Kind::open)
    open_[change.path] = {beginnings.back(), beginnings.size() == 1 ? results_while_open : 0, awaits_touch};
  for (std::size_t index = 0; index < beginnings.size(); ++index) {
    const Moment& began = beginnings[index];
    const bool is_last = index + 1 == beginnings.size();
    if (is_last && change.kind == Kind::open) break;
    Unsettled write{change, began, {at.order, began.time}, index == 0 && was_long_open};
    if (is_last) write.ended.time = std::clamp(change.written_at, began.time, at.time);
    if (!is_last && index == 0 && awaited_touch) write.ended.time = beginnings[1].time;
    if (change.kind == Kind::open) write.change.kind = Kind::replaced;
    unsettled_.emplace(began.order, std::move(write));
  }
  const auto family = families_.find(family_of(change.path));
  const bool is_log = change.kind == Kind::grew && (family == families_.end() || family->second.is_log());
  if (change.kind == Kind::open || is_log) return;
  changed_at_ = at;
  if (change.kind != Kind::grew) last_began_ = std::max(last_began_, beginnings.back().order);
  has_changed_known_state_ = has_changed_known_state_ || (family != families_.end() && family->second.known);
}

void WriteHistory::on_changes(const std::vector<FileChange>& changes, Moment at) {
  for (const FileChange& change : changes) {
    if (long_open_.contains(change.renamed_from) && !is_record_name(change.path))
      renamed_late_.insert({family_of(change.renamed_from), family_of(change.path)});
    if (change.kind == Kind::removed || (change.kind == Kind::open && !open_.contains(change.path)))
      long_open_.erase(change.path);
    if (!is_record_name(change.path)) on_change(change, at);
  }
  // A touch may be that of a change which only the next look will find, so it lasts for two looks.
  std::erase_if(touches_, [&](const auto& entry) { return entry.second.back().order < looked_at_; });
  std::erase_if(spent_touches_, [&](const auto& entry) { return entry.second.look.order < at.order; });
  looked_at_ = at.order;
}

void WriteHistory::on_result(Mark mark) {
  settle_until(mark.at.order);
  const Seconds halfway = (marks_.rbegin()->second.resumed_at + mark.at.time) / 2;
  marks_[results() + 1] = mark;
  for (auto& [path, file] : open_) {
    if (file.began.order >= mark.at.order) continue;
    if (++file.results > 1) kept_open_ = path;
    if (results() > file.results && file.began.time < std::min(halfway, mark.at.time - kLeastPause))
      long_open_.insert(path);
  }
}

void WriteHistory::settle_until(std::int64_t order) {
  while (!unsettled_.empty() && unsettled_.begin()->first < order)
    settle(unsettled_.extract(unsettled_.begin()).mapped());
}

void WriteHistory::settle(const Unsettled& write) {
  std::int64_t position = results();
  while (mark(position) != nullptr && position > 0 && mark(position)->at.order > write.began.order)
    --position;
  const FileChange& change = write.change;
  const std::string name = family_of(change.path);
  if (renamed_late_.contains(name)) return void(families_.erase(name));
  if (mark(position) == nullptr) return;  // It was open for many iterations, as only a log is.
  if (change.kind == Kind::removed) {
    const auto found = families_.find(name);
    if (found == families_.end() || found->second.writes.empty()) return;
    Write& last = found->second.writes.back();
    if (last.paths.contains(change.path)) found->second.removed_at = write.ended.order;
    // A file that comes and goes between two results is a temporary one.
    if (last.position == position && last.paths == std::set{change.path} && !found->second.known &&
        found->second.saves <= 1)
      families_.erase(found);
    return;
  }

  Family& family = families_[name];
  family.is_settings = is_settings_name(change.path);
  family.size = std::max(family.size, change.size);
  family.has_outlasted_iteration = family.has_outlasted_iteration || write.is_long;
  if (change.kind == Kind::grew && !family.is_known_to_change() && (family.saves < 2 || family.is_log())) {
    family.was_appended_to = true;
    if (family.last_position != position) {
      family.growths += 1;
      family.last_position = position;
    }
    if (family.is_log()) return;
  }
  if (position >= family.last_position) add(family, write, position);
}

void WriteHistory::add(Family& family, const Unsettled& write, std::int64_t position) {
  const bool is_news = write.change.kind != Kind::same;
  if (is_news && family.last_saved != position) {
    ++family.saves;
    // A script that starts again first writes what its restored folder holds already.
    if (family.saves == 1 && family.last_position == 0 && position > 0) family.first_positions.push_back(0);
    if (family.first_positions.size() < 3) family.first_positions.push_back(position);
    family.has_skipped = family.has_skipped || (family.last_saved >= 0 && position > family.last_saved + 1);
    family.saved_before = std::exchange(family.last_saved, position);
  }
  if (!is_news && family.last_position != position) ++family.same_saves;
  family.last_position = position;

  std::deque<Write>& writes = family.writes;
  const Mark& result = *mark(position);
  const std::optional<Seconds> ended_before = std::exchange(family.last_ended, write.ended.time);
  if (!writes.empty() && writes.back().position == position) {
    Write& last = writes.back();
    const bool is_repeat =
        write.change.kind == Kind::replaced && last.is_news &&
        is_epoch_between(family, last.began.time - result.resumed_at, write.began.time - last.ended.time) &&
        begins_anew(last, write.change.path);
    if (!is_repeat) {
      last.longest_pause = std::max(last.longest_pause, write.began.time - last.ended.time);
      if (write.began.order < last.began.order) last.began = write.began;
      last.ended = {std::max(last.ended.order, write.ended.order),
                    std::max(last.ended.time, write.ended.time)};
      last.is_news = last.is_news || is_news;
      last.paths.insert(write.change.path);
      return;
    }
    family.is_saved_inside_steps = true;
    if (writes.size() >= kMostWrites && writes[writes.size() - kMostWrites].position == position)
      writes.erase(writes.end() - 2);
  } else if (ended_before) {
    family.last_lag = result.at.time - *ended_before;
  }
  writes.push_back({position, write.began, write.ended, is_news, {write.change.path}});
}

void WriteHistory::forget_up_to(std::int64_t position) {
  std::set<std::int64_t> needed;
  for (auto& [name, family] : families_) {
    std::erase_if(family.writes, [&](const Write& write) { return write.position <= position; });
    for (const Write& write : family.writes) needed.insert({write.position, write.position + 1});
  }
  const std::int64_t recent = results() - kMarksKept;
  std::erase_if(marks_,
                [&](const auto& entry) { return entry.first < recent && !needed.contains(entry.first); });
}

const Mark* WriteHistory::mark(std::int64_t result) const {
  const auto found = marks_.find(result);
  return found == marks_.end() ? nullptr : &found->second;
}

// A file that is new, and has stayed open while a result or another save came, is taken for a log.
bool WriteHistory::blocks(const std::string& path, const Moment& began) const {
  if (renamed_late_.contains(family_of(path))) return false;
  const auto found = families_.find(family_of(path));
  if (found != families_.end()) return !found->second.is_log();
  return began.order > marks_.rbegin()->second.at.order && began.order >= last_began_;
}

bool WriteHistory::is_being_written() const {
  return std::ranges::any_of(open_,
                             [&](const auto& entry) { return blocks(entry.first, entry.second.began); });
}

std::int64_t WriteHistory::unsettled_since() const {
  std::int64_t since = Moment::kNever;
  for (const auto& [order, write] : unsettled_) {
    if (write.change.kind != Kind::grew) since = std::min(since, order);
  }
  for (const auto& [path, file] : open_) {
    if (blocks(path, file.began)) since = std::min(since, file.began.order);
  }
  return since;
}

}  // namespace ratchet::script

#include <algorithm>
#include <deque>
#include <map>

#include "dashboard/answers.hpp"
#include "dashboard/time_axis.hpp"
#include "json/writer.hpp"
#include "store/enum_names.hpp"

namespace ratchet::dashboard {
namespace {

using report::Stint;

constexpr std::size_t kMostBars = 1'500;
constexpr std::size_t kMostInterruptions = 1'000;  ///< beyond these they are joined like other attempts
constexpr double kSavesAcross = 250;
constexpr std::size_t kMostNotes = 200;

/// One attempt, or several in a row of which `first` is the earliest.
struct Bar {
  const Stint* first = nullptr;
  double start = 0;
  double stop = 0;
  std::int64_t count = 1;
  std::int64_t interruptions = 0;
};

/// The bars of one slot of a worker.
struct Lane {
  std::string worker;
  std::vector<Bar> bars;
};

using LanesBySlot = std::map<std::int64_t, Lane>;

/// Format 1 stored no slots, so its attempts take the first lane that has room. A slot is granted a moment
/// before the end of the attempt that gave it up is recorded.
std::int64_t first_with_room(const LanesBySlot& lanes, const Bar& bar) {
  for (const auto& [slot, lane] : lanes) {
    const Bar& last = lane.bars.back();
    if (last.stop - bar.start <= std::min(last.stop - last.start, bar.stop - bar.start) / 2) return slot;
  }
  return lanes.empty() ? 0 : lanes.rbegin()->first + 1;
}

std::vector<Lane> lanes_of(const std::vector<Stint>& stints, const TimeAxis& axis, Window window) {
  std::map<std::pair<std::size_t, std::string>, LanesBySlot> workers;  // w9 comes before w10
  for (const Stint& stint : stints) {
    const core::AttemptRecord& attempt = stint.attempt;
    const Bar bar{&stint, axis.at(attempt.started_at), axis.at(stint.end), 1, stint.interruption ? 1 : 0};
    if (bar.stop < window.from || bar.start > window.to) continue;
    LanesBySlot& lanes = workers[{attempt.worker.size(), attempt.worker}];
    const std::int64_t slot = attempt.slot ? *attempt.slot : first_with_room(lanes, bar);
    lanes.try_emplace(slot, Lane{attempt.worker}).first->second.bars.push_back(bar);
  }
  std::vector<Lane> all;
  for (auto& [name, lanes] : workers) {
    for (auto& [slot, lane] : lanes) {
      // An attempt gives up its slot before its last checkpoint is stored and its end is recorded.
      for (std::size_t i = 1; i < lane.bars.size(); ++i)
        lane.bars[i - 1].stop = std::min(lane.bars[i - 1].stop, lane.bars[i].start);
      all.push_back(std::move(lane));
    }
  }
  return all;
}

void join_short_bars(std::vector<Lane>& lanes, Seconds span) {
  std::size_t bars = 0;
  std::size_t interruptions = 0;
  for (const Lane& lane : lanes) {
    bars += lane.bars.size();
    for (const Bar& bar : lane.bars) interruptions += bar.interruptions;
  }
  if (bars <= kMostBars) return;
  const Seconds longest = 2 * span * static_cast<double>(lanes.size()) / kMostBars;
  const auto stands_alone = [&](const Bar& bar) {
    return interruptions <= kMostInterruptions && (bar.interruptions > 0 || bar.first->restored);
  };
  for (Lane& lane : lanes) {
    std::vector<Bar> joined;
    for (const Bar& bar : lane.bars) {
      if (joined.empty() || stands_alone(bar) || stands_alone(joined.back()) ||
          bar.stop - joined.back().start > longest) {
        joined.push_back(bar);
        continue;
      }
      joined.back().stop = std::max(joined.back().stop, bar.stop);
      joined.back().interruptions += bar.interruptions;
      ++joined.back().count;
    }
    lane.bars = std::move(joined);
  }
}

void append_bar(json::Writer& out, store::Reader& reader, const TimeAxis& axis, Window window,
                const Bar& bar) {
  member(out, "start", bar.start);
  member(out, "stop", bar.stop);
  if (bar.count > 1) {
    member(out, "count", bar.count);
    member(out, "interruptions", bar.interruptions);
    return;
  }
  append_members(out, *bar.first);
  const std::vector<double> saves = reader.save_times(bar.first->attempt);
  if (const auto trial = reader.trial(bar.first->attempt.trial); trial && has_diverged(trial->progress))
    member(out, "diverged", true);
  member(out, "save_count", saves.size());
  double next = window.from;
  array_member(out, "saves", saves, [&](double time) {
    const double at = std::clamp(axis.at(time), bar.start, bar.stop);  // the worker's clock may be off
    if (at < next || at > window.to) return;
    out.value(at);
    next = at + (window.to - window.from) / kSavesAcross;
  });
}

/// The newest in the window, but for the ordinary ends of trials.
std::deque<core::Note> notes_in(store::Reader& reader, const TimeAxis& axis, Window window) {
  std::deque<core::Note> notes;
  reader.for_each_note([&](const core::Note& note) {
    const double at = axis.at(note.at);
    if (note.kind == core::Note::Kind::trial || at < window.from || at > window.to) return;
    notes.push_front(note);
    if (notes.size() > kMostNotes) notes.pop_back();
  });
  return notes;
}

}  // namespace

void append_members(json::Writer& out, const Stint& stint) {
  const core::AttemptRecord& attempt = stint.attempt;
  members(out, "trial", number_of(attempt.trial), "worker", attempt.worker);
  members(out, "from", attempt.from_iteration, "to", attempt.to_iteration);
  member(out, "end", attempt.end ? store::name_of(*attempt.end) : "running");
  members(out, "started_at", attempt.started_at, "seconds", stint.end - attempt.started_at);
  if (stint.restored) member(out, "restored", true);
  if (!attempt.cause.empty()) member(out, "cause", attempt.cause);
  if (!stint.interruption) return;
  const auto& [lost, at_stake] = *stint.interruption;
  members(out, "lost_steps", lost.steps, "lost_seconds", lost.seconds);
  members(out, "steps_at_stake", at_stake.steps, "seconds_at_stake", at_stake.seconds);
}

std::string timeline_json(const store::Folder& folder, store::Reader& reader, Window window) {
  const std::vector<Stint> stints = report::Stints(folder, reader).all();
  const TimeAxis axis(stints);
  const std::deque<core::Note> notes = notes_in(reader, axis, window);
  window.to = std::min(window.to, axis.length());
  std::vector<Lane> lanes = lanes_of(stints, axis, window);
  join_short_bars(lanes, window.to - window.from);

  json::Writer out;
  out.begin_object();
  member(out, "length", axis.length());
  array_member(out, "gaps", axis.gaps(),
               [&](const TimeAxis::Gap& gap) { row(out, axis.at(gap.start), gap.length); });
  objects_member(out, "lanes", lanes, [&](const Lane& lane) {
    member(out, "worker", lane.worker);
    objects_member(out, "bars", lane.bars,
                   [&](const Bar& bar) { append_bar(out, reader, axis, window, bar); });
  });
  objects_member(out, "notes", notes, [&](const core::Note& note) {
    member(out, "at", axis.at(note.at));
    member(out, "kind", store::name_of(note.kind));
    member(out, "worker", note.worker);
    member(out, "text", note.text);
  });
  out.end_object();
  return out.take();
}

}  // namespace ratchet::dashboard

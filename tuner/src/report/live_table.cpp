#include "report/live_table.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include <fmt/format.h>

#include "report/table.hpp"

namespace ratchet::report {
namespace {

// Select Graphic Rendition codes.
constexpr std::string_view kPlain;
constexpr std::string_view kBold = "1";
constexpr std::string_view kDim = "2";
constexpr std::string_view kRed = "31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kCyan = "36";
constexpr std::string_view kBoldRed = "1;31";
constexpr std::string_view kBoldGreen = "1;32";

std::string paint(const std::string& text, std::string_view style, bool has_colour) {
  return has_colour && !style.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : text;
}

std::string clock_time(double unix_time) {
  const auto time = static_cast<std::time_t>(unix_time);
  std::tm local{};
  ::localtime_r(&time, &local);
  return fmt::format("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
}

std::optional<double> fraction_of(const LiveState& state) {
  if (!state.fraction_done || std::isnan(*state.fraction_done)) return std::nullopt;
  return std::clamp(*state.fraction_done, 0.0, 1.0);
}

/// Such as "40% in 12s, about 18s left". The pace is that of this run alone.
std::string timing(const LiveState& state) {
  const std::optional<double> done = fraction_of(state);
  if (!done) return short_duration(state.elapsed);
  std::string text = fmt::format("{}% in {}", static_cast<int>(100 * *done), short_duration(state.elapsed));
  const double gained = *done - state.fraction_done_at_start;
  if (*done < 1 && gained > 1e-6 && state.elapsed_this_run >= 1)
    text += fmt::format(", about {} left", short_duration(state.elapsed_this_run * (1 - *done) / gained));
  return text;
}

std::string trial_counts(const LiveState& state) {
  const std::string counts = describe(state.counts);
  if (!state.total_trials) return counts.empty() ? "no trials yet" : counts;
  return counted(*state.total_trials, "trial") + (counts.empty() ? "" : ": " + counts);
}

std::string workers_and_cost(const LiveState& state) {
  std::string text = counted(state.workers, "worker");
  if (state.preemptions > 0 || state.steps_repeated > 0) {
    text += fmt::format(", {}, {} repeated", counted(state.preemptions, "preemption"),
                        counted(state.steps_repeated, "step"));
  }
  return text;
}

std::string headline(const LiveState& state, std::size_t width) {
  const std::string name = fit(printable(state.name), 30);
  const std::string time = timing(state);
  const std::optional<double> done = fraction_of(state);
  // The room is what the longest timing leaves, so that the bar keeps its length.
  const std::size_t taken = width_of(name) + 40;
  if (!done || width < taken + 8) return name + "  " + time;
  const std::size_t length = std::min<std::size_t>(width - taken, 30);
  const auto filled = static_cast<std::size_t>(*done * static_cast<double>(length));
  return fmt::format("{}  [{}{}]  {}", name, std::string(filled, '#'), std::string(length - filled, '-'),
                     time);
}

Row row_of(const LiveTrial& trial) {
  const bool is_placed = trial.state == core::TrialState::running && !trial.worker.empty();
  return {std::to_string(static_cast<std::int64_t>(trial.id)),
          is_placed ? "on " + fit(printable(trial.worker), 16) : std::string(name_of(trial.state)),
          std::to_string(trial.iteration),
          trial.checkpoint_iteration ? std::to_string(*trial.checkpoint_iteration) : "",
          trial.value,
          trial.preemptions > 0 ? std::to_string(trial.preemptions) : "",
          short_config(trial.config)};
}

/// A heading and at least one trial, or nothing.
std::size_t rows_within(std::size_t room, std::size_t wanted) {
  return room < 2 ? 0 : std::min(room - 1, wanted);
}

}  // namespace

std::vector<std::string> live_table(const LiveState& state, const Screen& screen) {
  const std::size_t width = std::max<std::size_t>(screen.width, 1) - 1;  // the last column would wrap
  // The table leaves a third of the screen to the notes.
  const std::size_t height =
      std::min(std::max<std::size_t>(screen.height, 1) - 1, std::max<std::size_t>(screen.height * 2 / 3, 4));
  std::vector<std::string> lines;
  const auto add = [&](const std::string& text, std::string_view style) {
    if (lines.size() < height) lines.push_back(paint(fit(text, width), style, screen.has_colour));
  };
  if (height > 3) add("", kPlain);
  add(headline(state, width), kBold);
  add(trial_counts(state), kPlain);
  add(workers_and_cost(state), kPlain);

  // Short of room, the two lists share it.
  const std::size_t room = height - lines.size();
  const std::size_t for_running = state.running.empty() ? 0 : std::min(state.running.size() + 1, room / 2);
  const std::size_t best = rows_within(room - for_running, state.best.size());
  const std::size_t running = rows_within(room - (best == 0 ? 0 : best + 1), state.running.size());

  std::vector<Row> rows;
  std::vector<std::string_view> styles;
  const auto add_trials = [&](const char* title, const std::vector<LiveTrial>& trials, std::size_t count,
                              std::string_view first_style) {
    if (count == 0) return;
    rows.push_back({title, "state", "iteration", "saved",
                    fit(printable(state.metric), state.is_front ? 40 : 20),
                    state.preemptions > 0 ? "preempted" : "", "config"});
    styles.push_back(kDim);
    for (std::size_t i = 0; i < count; ++i) {
      rows.push_back(row_of(trials[i]));
      styles.push_back(i == 0 ? first_style : kPlain);
    }
  };
  add_trials("running", state.running, running, kPlain);
  add_trials(state.is_front ? "front" : "best", state.best, best, kGreen);
  // On a narrow screen these columns make way for the objective and the config.
  constexpr std::size_t kSaved = 3;
  constexpr std::size_t kPreempted = 5;
  for (Row& row : rows) {
    if (screen.width < 70) row[kSaved].clear();
    if (screen.width < 100) row[kPreempted].clear();
  }
  const std::vector<std::string> table = tabulate(rows, "><>>>><");
  for (std::size_t i = 0; i < table.size(); ++i) add(table[i].substr(2), styles[i]);
  return lines;
}

std::string progress_line(const LiveState& state, double now) {
  std::string line = fmt::format("{} progress {}; {}; {}", clock_time(now), timing(state),
                                 trial_counts(state), workers_and_cost(state));
  if (!state.best.empty()) {
    const LiveTrial& best = state.best.front();
    if (!best.value.empty()) {
      line += fmt::format("; {} {} {} (trial {})",
                          state.is_front   ? "first on the front:"
                          : state.maximise ? "highest"
                                           : "lowest",
                          printable(state.metric), best.value, static_cast<std::int64_t>(best.id));
    }
  }
  return line + '\n';
}

std::string note_lines(const core::Note& note, bool has_colour) {
  struct Look {
    std::string_view label;
    std::string_view style;
  };
  // By core::Note::Kind. The labels let the rare kinds stand out without colour too.
  constexpr std::array kLooks = {Look{"", kPlain},         Look{"", kCyan},
                                 Look{"LOST", kBoldRed},   Look{"RESTORED", kBoldGreen},
                                 Look{"WARNING", kYellow}, Look{"FAILED", kRed}};
  const Look& look = kLooks.at(static_cast<std::size_t>(note.kind));

  std::string_view text = note.text;
  const auto take_line = [&] {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return printable(line);
  };
  std::string lines = paint(clock_time(note.at), kDim, has_colour) + " " +
                      paint(fmt::format("{:<8} {}", look.label, take_line()), look.style, has_colour) + '\n';
  while (!text.empty()) lines += fmt::format("{:18}{}\n", "", take_line());
  return lines;
}

}  // namespace ratchet::report

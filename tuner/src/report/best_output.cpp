// What `ratchet best` prints.
#include <algorithm>
#include <ostream>

#include <fmt/format.h>

#include "json/writer.hpp"
#include "report/best.hpp"
#include "report/names.hpp"
#include "report/table.hpp"

namespace ratchet::report {
namespace {

std::int64_t number_of(const Pick& pick) { return static_cast<std::int64_t>(pick.trial); }

void append_pick(json::Writer& out, const store::Folder& folder, const Pick& pick) {
  const auto& checkpoint = pick.checkpoint;
  member(out, "trial", number_of(pick));
  member(out, "state", name_of(pick.state));
  member(out, "revision", pick.revision);
  member(out, "config", json::Raw{pick.config});
  member(out, "iteration", pick.iteration);
  member(out, "value", pick.value);
  member(out, "values", pick.values);
  member(out, "runs", pick.runs);
  member(out, "standard_error", pick.standard_error);
  member(out, "checkpoint",
         json::unless_empty(checkpoint ? folder.checkpoint(checkpoint->name).string() : ""));
  member(out, "checkpoint_iteration", checkpoint ? std::optional(checkpoint->name.iteration) : std::nullopt);
  member(out, "checkpoint_value",
         checkpoint && checkpoint->name.part == 0 ? std::optional(pick.own_value) : std::nullopt);
}

std::string headline(const Experiment& settings, const Best& best) {
  const bool is_chosen = best.is_chosen;
  const std::string opening =
      fmt::format("Trial {} {}", number_of(best), is_chosen ? "at its best" : "is best");
  if (best.runs == 1)
    return fmt::format("{}: {} at iteration {}{}\n", opening, describe(best.values), best.iteration,
                       settings.repeats == 1 || is_chosen ? "" : ", in a single run");
  return fmt::format(
      "The config of trial {} is best: {}, as the mean of {} runs, with a standard error of {:.3g}\n"
      "That trial is its best run: {} {:.6g} at iteration {}\n",
      number_of(best), describe(best.values), best.runs, best.standard_error.value_or(0),
      printable(settings.metric), best.own_value, best.iteration);
}

}  // namespace

void write_picks(std::string_view title, const std::vector<Pick>& picks, std::size_t most,
                 std::ostream& out) {
  if (picks.empty()) return;
  constexpr std::size_t kConfigWidth = 100;
  const bool has_repeats = std::ranges::any_of(picks, [](const Pick& pick) { return pick.runs > 1; });
  std::vector<Row> rows{{"trial", "iteration"}};
  for (const auto& [name, value] : picks.front().values) rows.front().push_back(fit(printable(name), 30));
  rows.front().insert(rows.front().end(),
                      {has_repeats ? "runs" : "", has_repeats ? "error" : "", "model", "config"});
  const std::size_t shown = std::min(most, picks.size());
  for (std::size_t place = 0; place < shown; ++place) {
    const Pick& pick = picks[place * (picks.size() - 1) / std::max<std::size_t>(shown - 1, 1)];
    Row& row = rows.emplace_back(Row{std::to_string(number_of(pick)), std::to_string(pick.iteration)});
    for (const auto& [name, unused] : picks.front().values)
      row.push_back(short_number(pick.values.find(name).value_or(kForever)));
    row.insert(row.end(), {has_repeats ? std::to_string(pick.runs) + (pick.is_in_doubt ? "*" : "") : "",
                           pick.standard_error ? fmt::format("{:.2g}", *pick.standard_error) : "",
                           pick.checkpoint ? "saved" : "none", fit(short_config(pick.config), kConfigWidth)});
  }
  out << '\n'
      << title << (shown < picks.size() ? fmt::format(", {} of its {} members", shown, picks.size()) : "")
      << '\n';
  for (const std::string& line : tabulate(rows, std::string(rows.front().size() - 2, '>') + "<<"))
    out << line << '\n';
  if (has_repeats && std::ranges::any_of(picks, &Pick::is_in_doubt))
    out << "* ranks after the others, since a further run is missing, has diverged or was infeasible\n";
}

void write_best_json(const store::Folder& folder, const Best& best, std::ostream& out) {
  json::Writer text;
  text.begin_object();
  append_pick(text, folder, best);
  const auto& unsaved = best.unsaved;
  member(text, "unsaved",
         json::Raw{unsaved ? json::object("trial", number_of(*unsaved), "iteration", unsaved->iteration,
                                          "value", unsaved->value)
                           : "null"});
  const auto append = [&](const Pick& pick) { append_pick(text, folder, pick); };
  objects_member(text, "front", best.front, append);
  if (!best.top.empty()) objects_member(text, "top", best.top, append);
  text.end_object();
  out << text.take() << '\n';
}

void write_best_text(const store::Folder& folder, const Experiment& settings, const Best& best,
                     std::ostream& out) {
  out << headline(settings, best);
  out << "Config: " << printable(json::text_of(json::Raw{best.config})) << '\n';
  out << "Checkpoint: "
      << (best.checkpoint ? printable(folder.checkpoint(best.checkpoint->name).native()) : "none");
  if (best.checkpoint && best.checkpoint->name.part > 0)
    out << " (the trial's last save, which no result describes)";
  out << '\n';
  if (const auto& unsaved = best.unsaved) {
    out << fmt::format("Trial {} reached {} at iteration {}, but that model is not saved\n",
                       number_of(*unsaved), describe(unsaved->values), unsaved->iteration);
  }
  if (!best.lacking.empty()) {
    out << fmt::format("The trial ended with a better {}, but that result lacks {}, so it does not count\n",
                       printable(settings.metric), printable(best.lacking));
  }
  if (best.newest_revision > 0)
    out << fmt::format("It ran revision {} of the code, and the newest is {}\n", best.revision,
                       best.newest_revision);
  if (best.state == core::TrialState::failed) out << "The trial failed later; `ratchet status` says why\n";
  if (!best.copied_to.empty() && best.top.empty()) {
    out << fmt::format("Copied {}{} to {}\n", best.checkpoint ? "the checkpoint and " : "",
                       best.copied_to.filename().native(), printable(best.copied_to.parent_path().native()));
  }
  write_picks(fmt::format("The best {}", best.top.size()), best.top, best.top.size(), out);
  if (!best.copied_to.empty() && !best.top.empty())
    out << fmt::format("Copied each to a folder trial-N in {}\n", printable(best.copied_to.native()));
  if (!settings.objectives.empty() && !best.is_chosen && best.top.empty() && best.copied_to.empty())
    write_picks("The front, from which --where or --trial picks", best.front, best.front.size(), out);
  if (settings.repeats == Experiment::kAutoRepeats && (best.front.size() > 1 || best.top.size() > 1))
    out << "The values are plain means. The ranking also allows for luck, so it may differ from them\n";
}

}  // namespace ratchet::report

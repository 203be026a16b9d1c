#include "head/lessons.hpp"

#include <algorithm>
#include <set>

#include "experiment/document/wording.hpp"
#include "store/reader.hpp"

namespace ratchet::head {
namespace {

// A model of a source uses no more than these.
constexpr std::size_t kBestTaken = 100;
constexpr std::size_t kOthersTaken = 200;

bool has_parameter_in_common(const Space& own, const Space& theirs) {
  const auto varies = [](const Parameter& one) { return Space{{{one.name, one.domain}}}.size() != 1; };
  return std::ranges::any_of(own.parameters, [&](const Parameter& parameter) {
    const auto twin = std::ranges::find(theirs.parameters, parameter.name, &Parameter::name);
    return twin != theirs.parameters.end() && varies(parameter) && varies(*twin);
  });
}

/// Each has only its last loss yet. Those that trained furthest come first, and of those the best.
std::vector<core::Lesson> ranked_lessons(store::Reader& reader, const std::string& source) {
  std::vector<core::Lesson> lessons;
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    const Progress& progress = trial.progress;
    if (trial.forgotten || (!progress.last_loss && !trial.infeasible)) return;
    const double loss = told_of(reader.objective().score_of(progress), progress).first;
    const Ending ending = trial.infeasible                             ? Ending::infeasible
                          : trial.state == core::TrialState::completed ? Ending::completed
                                                                       : Ending::early_stopped;
    lessons.push_back({source,
                       trial.id,
                       trial.config,
                       {progress.iteration()},
                       {trial.infeasible ? kForever : loss},
                       ending});
  });
  std::ranges::stable_sort(lessons, {}, [](const core::Lesson& lesson) {
    return std::pair(lesson.ending == Ending::completed ? -kNever : -lesson.iterations.back(),
                     lesson.losses.back());
  });
  return lessons;
}

/// Puts earlier losses in front of the last, at iterations that at least double.
void add_curve(core::Lesson& lesson, const std::map<std::int64_t, double>& reported) {
  std::int64_t next = 1;
  for (const auto& [iteration, loss] : reported) {
    if (iteration < next || iteration >= lesson.iterations.back()) continue;
    lesson.iterations.insert(lesson.iterations.end() - 1, iteration);
    lesson.losses.insert(lesson.losses.end() - 1, loss);
    next = 2 * iteration;
  }
}

std::vector<core::Lesson> read_source(const Experiment& settings, const std::string& source) {
  store::Reader reader{store::Folder(settings.folder / source)};
  if (!has_parameter_in_common(settings.space, reader.settings().space))
    throw InputError("it varies none of this experiment's parameters; they are matched by name");
  std::vector<core::Lesson> all = ranked_lessons(reader, source);
  if (all.empty()) throw InputError("it has no results");
  const std::size_t stride = 1 + (all.size() - std::min(all.size(), kBestTaken)) / kOthersTaken;
  std::vector<core::Lesson> taken;
  std::vector<TrialId> trials;
  for (std::size_t rank = 0; rank < all.size(); rank += rank < kBestTaken ? 1 : stride)
    trials.push_back(taken.emplace_back(std::move(all[rank])).trial);
  auto reported = reader.reported_losses(trials);
  for (core::Lesson& lesson : taken) {
    add_curve(lesson, reported[lesson.trial]);
    lesson.config = reader.settings().space.with_earlier_values(Config::from_json(lesson.config)).to_json();
  }
  return taken;
}

}  // namespace

std::vector<core::Lesson> read_new_lessons(const Experiment& settings,
                                           const std::vector<core::Lesson>& known) {
  std::set<std::string> sources;
  for (const core::Lesson& lesson : known) sources.insert(lesson.source);
  std::vector<core::Lesson> lessons;
  for (const std::string& source : settings.learn_from) {
    if (!sources.insert(source).second) continue;
    try {
      std::ranges::move(read_source(settings, source), std::back_inserter(lessons));
    } catch (const InputError& error) {
      throw InputError("learn_from has " + document::one_line(document::ticked(source)) + ", but " +
                       error.what());
    }
  }
  return lessons;
}

}  // namespace ratchet::head

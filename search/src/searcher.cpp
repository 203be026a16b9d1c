#include <ratchet/searcher.hpp>

#include "searchers/searchers.hpp"
#include "space/axis.hpp"
#include "space/problems.hpp"

namespace ratchet {
namespace {

std::unique_ptr<Searcher> make_plain(SearchType type, const Space& space, std::uint64_t seed) {
  if (type == SearchType::grid) return search::make_grid(space);
  // With nothing to vary, more samples can only mean the same config under other seeds.
  if (type == SearchType::random || space.size() == 1) return search::make_random(space, seed);
  if (type == SearchType::sobol) return search::make_sobol(space, seed);
  return type == SearchType::tpe ? search::make_tpe(space, seed) : search::make_bayes(space, seed);
}

}  // namespace

std::vector<Problem> SearchOptions::problems(const Space& space) const {
  std::vector<Problem> found;
  if (!space.problems().empty()) return found;
  for (const Parameter& parameter : space.parameters) {
    if (type != SearchType::grid || !search::Axis(parameter).continuous()) continue;
    found.push_back({{"type"},
                     "is grid, but `" + parameter.name +
                         "` is a continuous range; give it a step, make it a choice, or use sobol"});
  }
  for (std::size_t index = 0; index < first.size(); ++index) {
    for (Problem& problem : space.problems_with(first[index])) {
      problem.field.insert(problem.field.begin(), {"first", std::to_string(index)});
      found.push_back(std::move(problem));
    }
  }
  return found;
}

void Searcher::observe(const Observation& observation) {
  if (!observation.own) return;
  on_start(observation.trial, observation.config);
  if (observation.repeat_of) on_repeat(observation.trial, *observation.repeat_of);
  for (const Report& report : observation.curve) on_report(report);
  if (observation.paused) on_pause(observation.trial);
  if (observation.outcome) on_end(*observation.outcome);
}

std::unique_ptr<Searcher> make_searcher(const SearchOptions& options, const Space& space,
                                        std::uint64_t seed) {
  search::refuse("space", space.problems());
  search::refuse("search", options.problems(space));
  auto searcher = make_plain(options.type, space, seed);
  if (options.first.empty()) return searcher;
  return search::with_first(options.first, space, seed, std::move(searcher));
}

}  // namespace ratchet

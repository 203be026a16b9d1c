#include <ratchet/scheduler.hpp>

#include <cmath>

#include "schedulers.hpp"
#include "space/problems.hpp"
#include "state/snapshot.hpp"

namespace ratchet {
namespace {

class Fifo final : public Scheduler {
 public:
  std::int64_t next_decision(TrialId /*trial*/, std::int64_t /*iteration*/) const override { return kNever; }
  Decision on_report(const Report& /*report*/) override { return {}; }
  std::string save() const override { return search::snapshot_label("fifo", 1); }
  void load(std::string_view snapshot) override { search::load_snapshot(snapshot, save()); }
};

}  // namespace

std::vector<Problem> SchedulerOptions::problems() const {
  std::vector<Problem> found;
  const auto require = [&](bool holds, const char* field, auto value, const std::string& rule) {
    if (holds) return;
    const std::string text = std::is_integral_v<decltype(value)> ? std::to_string(value)
                                                                 : search::shown(static_cast<double>(value));
    found.push_back({{field}, "is " + text + ", but must be " + rule});
  };
  require(grace_period >= 1, "grace_period", grace_period, "1 or more");
  require(reduction_factor >= 1.1 && std::isfinite(reduction_factor), "reduction_factor", reduction_factor,
          "1.1 or more; 2 to 4 is usual");
  require(brackets >= 1 && brackets <= 64, "brackets", brackets, "from 1 to 64");
  if (max_t) {
    require(*max_t >= 1, "max_t", *max_t, "1 or more");
    require(*max_t < 1 || grace_period <= *max_t, "grace_period", grace_period,
            "at most the last iteration, which is " + std::to_string(*max_t));
  }
  return found;
}

std::unique_ptr<Scheduler> make_scheduler(const SchedulerOptions& options, const Space& space,
                                          std::uint64_t seed) {
  search::refuse("space", space.problems());
  search::refuse("scheduler", options.problems());
  if (options.type == SchedulerType::asha) return schedulers::make_asha(options, seed);
  return std::make_unique<Fifo>();
}

}  // namespace ratchet

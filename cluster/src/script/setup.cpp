#include "script/setup.hpp"

#include "job/json.hpp"
#include "json/tree.hpp"

/// A bound that is missing is null.
template <>
struct nlohmann::adl_serializer<std::optional<double>> {
  static void to_json(json& out, const std::optional<double>& bound) { out = bound ? json(*bound) : json(); }
  static void from_json(const json& in, std::optional<double>& bound) {
    bound = in.is_null() ? std::nullopt : std::optional(in.get<double>());
  }
};

namespace ratchet {

namespace setting {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stop, metric, at_most, at_least)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Limit, metric, at_most, at_least)
}  // namespace setting

namespace msg {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, rank, count, master_address, master_port)
}  // namespace msg

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Script, command, parameters, patterns, dir, saved, keeps_config)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Objective::Further, metric, maximise)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Objective, metric, maximise, by_last, further, limits)
// The worker alone knows the trial's total time.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stops, iteration, bounds)

namespace script {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup::Exports, folders, held_for_checkpoint, held_for_upload)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, script, objective, stops, step_timeout, saves, grace, state,
                                   state_alias, runs_in_state, steps, folders, root, outputs, exports,
                                   processes, node)

std::vector<job::Step> Setup::steps_to_run() const {
  return steps.empty() ? std::vector<job::Step>{{script.command}} : steps;
}

std::string Setup::to_json() const {
  nlohmann::json tree(*this);
  tree["step_timeout"] = std::min(step_timeout, std::numeric_limits<double>::max());  // JSON has no infinity.
  return json::dump(tree);
}

Setup Setup::from_json(const std::string& text) { return nlohmann::json::parse(text).get<Setup>(); }

}  // namespace script
}  // namespace ratchet

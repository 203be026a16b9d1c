// The runners of plans that have a `Program::job`.
#include <utility>

#include "os/machine.hpp"
#include "worker/program.hpp"

namespace ratchet::worker {
namespace {

namespace fs = std::filesystem;

void place_script(script::Setup& setup, const job::Launch& launch) {
  const job::FolderLayout layout(launch);
  const std::string root = std::string(1, '{').append(script::kRootWord).append(1, '}');
  setup.root = layout.root();
  // A container gets it as a volume.
  if (!launch.spec.image.empty() && !setup.state_alias.empty())
    setup.state = std::exchange(setup.state_alias, "");
  setup.script.command = launch.spec.steps.empty() ? layout.rewrite(setup.script.command, root) : "";
  for (job::Step step : launch.spec.steps) {
    if (step.workdir.starts_with('/')) setup.folders.push_back(layout.workdir(step.workdir));
    step.command = layout.rewrite(step.command, root);
    step.workdir = layout.workdir(step.workdir);
    setup.steps.push_back(std::move(step));
  }
  if (!setup.script.dir.empty()) setup.script.dir = layout.last_workdir() / layout.rewrite(setup.script.dir);
  std::map<std::string, std::string> exports;
  for (const fs::path& place : job::outermost(launch.spec.exports))
    exports[place.relative_path()] = layout.own(place);
  if (setup.saves && !setup.objective.metric.empty() && setup.node.rank == 0)
    setup.exports = {exports, layout.exports_for_checkpoint(), layout.exports_for_upload()};
  if (launch.saves_exports) setup.outputs = std::move(exports);
}

/// An engine numbers the devices that it passes in from 0.
std::string devices_inside(std::size_t count) {
  std::string list;
  for (std::size_t device = 0; device < count; ++device)
    list.append(list.empty() ? "" : ",").append(std::to_string(device));
  return list;
}

}  // namespace

os::Spawn CommandBuilder::proxy_command(const Plan& plan, const Resources& granted,
                                        const Assignment& assignment) const {
  job::Launch launch = *assignment.launch;
  const job::FolderLayout layout(launch);
  os::Environment variables = share_variables(granted, launch.spec.processes);
  if (!launch.spec.image.empty()) variables["CUDA_VISIBLE_DEVICES"] = devices_inside(launch.gpus.size());
  for (const auto& [name, value] : plan.program.env) variables[name] = layout.rewrite(value);
  for (const std::string& name : launch.spec.secrets) {
    if (const std::string value = variable(plan.program, name); !value.empty()) variables[name] = value;
  }

  launch.state = assignment.state;
  launch.state_alias = assignment.state_alias;
  launch.is_script = plan.program.script.has_value();
  if (plan.program.script) {
    script::Setup setup = script_setup(plan, *plan.program.script, assignment);
    place_script(setup, launch);
    launch.argv = {"ratchet", "serve-script", setup.to_json()};
  } else {
    for (const std::string& word : plan.program.argv) launch.argv.push_back(layout.rewrite(word));
  }
  for (job::Step& step : launch.spec.steps) step.command.clear();  // an argument's length is limited

  os::Environment environment = inherited_;
  for (const auto& [name, value] : variables) environment[std::string(job::kVariablePrefix) + name] = value;
  return {os::this_release(), {"ratchet", "serve-job", "proxy", launch.to_json()}, std::move(environment)};
}

}  // namespace ratchet::worker

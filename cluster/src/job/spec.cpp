#include "job/spec.hpp"

#include "job/json.hpp"
#include "job/launch.hpp"
#include "json/tree.hpp"

namespace ratchet::job {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Spec, name, is_job, steps, image, imports, mounts, exports, secrets,
                                   protect, processes)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, spec, trial, gpus, work_dir, project, origin, state_dir,
                                   saves_exports, carries_exports, cloud, only_uploads, argv, state,
                                   state_alias, is_script)

std::string Launch::to_json() const { return json::dump(nlohmann::json(*this)); }

Launch Launch::from_json(std::string_view text) { return nlohmann::json::parse(text).get<Launch>(); }

std::string Spec::to_json() const { return json::dump(nlohmann::json(*this)); }

Spec Spec::from_json(std::string_view text) {
  return text.empty() ? Spec() : nlohmann::json::parse(text).get<Spec>();
}

}  // namespace ratchet::job

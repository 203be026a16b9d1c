#include "job/spec.hpp"

#include <nlohmann/json.hpp>

namespace ratchet::job {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, command, workdir, wait)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Data, place, url, revision, commit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Spec, name, is_job, steps, image, imports, mounts, exports, secrets,
                                   protect, processes)

std::string Spec::to_json() const {
  return nlohmann::json(*this).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Spec Spec::from_json(std::string_view text) {
  return text.empty() ? Spec() : nlohmann::json::parse(text).get<Spec>();
}

}  // namespace ratchet::job

#pragma once

#include <nlohmann/json.hpp>

#include "job/spec.hpp"

/// A time that may be missing is a number of seconds, or null.
template <>
struct nlohmann::adl_serializer<std::optional<ratchet::setting::Duration>> {
  using Time = std::optional<ratchet::setting::Duration>;

  static void to_json(nlohmann::json& out, const Time& time) {
    out = time ? nlohmann::json(time->count()) : nlohmann::json();
  }
  static void from_json(const nlohmann::json& in, Time& time) {
    time = in.is_null() ? Time() : Time(in.get<double>());
  }
};

namespace ratchet::setting {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, command, workdir, wait)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Data, place, url, revision, commit)

}  // namespace ratchet::setting

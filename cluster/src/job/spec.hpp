#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <ratchet/setting_types.hpp>

namespace ratchet::job {

using setting::Data;
using setting::Step;

/// What `Program::job` holds.
struct Spec {
  std::string name;
  bool is_job = false;
  std::vector<Step> steps;
  std::string image;
  std::vector<Data> imports;
  std::vector<Data> mounts;
  std::vector<Data> exports;
  std::vector<std::string> secrets;  ///< names of variables
  bool protect = false;
  std::int64_t processes = 1;

  /// Whether its runner is started by a proxy; see proxy.hpp.
  bool needs_proxy() const {
    return protect || !steps.empty() || !image.empty() || !imports.empty() || !mounts.empty() ||
           !exports.empty();
  }

  std::string to_json() const;
  /// Empty text gives the defaults. Throws std::exception.
  static Spec from_json(std::string_view text);
};

}  // namespace ratchet::job

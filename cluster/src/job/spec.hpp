#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ratchet::job {

/// An entry of `run`: a command, or a wait.
struct Step {
  std::string command;
  std::string workdir;
  double wait = 0;  ///< seconds
};

/// An entry of `import`, `mount` or `export`.
struct Data {
  std::string place;
  std::string url;
  std::string revision;
  std::string commit;
};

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
  bool staged() const {
    return protect || !steps.empty() || !image.empty() || !imports.empty() || !mounts.empty() ||
           !exports.empty();
  }

  std::string to_json() const;
  /// Empty text gives the defaults. Throws std::exception.
  static Spec from_json(std::string_view text);
};

}  // namespace ratchet::job

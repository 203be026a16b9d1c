#pragma once

#include <filesystem>

#include "dashboard/http.hpp"

namespace ratchet::dashboard {

/// What the dashboard of a folder says to a request that it has admitted. Any thread may ask.
class Routes {
 public:
  explicit Routes(const std::filesystem::path& dir) : dir_(absolute(dir)) {}

  /// An error becomes an answer too.
  Response answer(const Request& request);

 private:
  std::filesystem::path dir_;
};

}  // namespace ratchet::dashboard

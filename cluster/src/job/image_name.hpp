#pragma once

#include <string>

namespace ratchet::job {

/// The image's name with the registry that Docker would assume. Podman on Debian assumes none.
inline std::string with_registry(const std::string& image) {
  const std::string first = image.substr(0, image.find('/'));
  const bool has_one =
      first != image && (first == "localhost" || first.find_first_of(".:") != std::string::npos);
  return has_one ? image : "docker.io/" + image;
}

}  // namespace ratchet::job

#pragma once

#include <optional>
#include <string>

#include "dashboard/http.hpp"
#include "store/folder.hpp"

namespace ratchet::dashboard {

/// With no member set it is the model of `best`, and with only `trial` that of `best --trial`.
struct ModelChoice {
  std::optional<TrialId> trial;
  std::optional<std::int64_t> iteration;
  std::int64_t part = 0;
};

/// A tar archive of what `best --out` writes: the checkpoint's files, and the config.
Response download_model(const store::Folder& folder, const ModelChoice& choice);

/// Reads the model through, and says what would make its download fail, if anything.
std::string model_problem_json(const store::Folder& folder, const ModelChoice& choice);

}  // namespace ratchet::dashboard

#pragma once

#include <filesystem>
#include <ostream>
#include <vector>

#include "report/queue.hpp"

// Several experiments side by side: what `best` names in each, and what each has cost.
namespace ratchet::report {

void comparison_json(const std::vector<std::filesystem::path>& dirs, const Open& open, std::ostream& out);
void comparison_text(const std::vector<std::filesystem::path>& dirs, const Open& open, std::ostream& out);

}  // namespace ratchet::report

#pragma once

#include <filesystem>
#include <iosfwd>
#include <vector>

#include "report/queue.hpp"

namespace ratchet::report {

/// Prometheus's text format, for experiments' folders and lasting heads'. An entry that cannot be read is
/// left out.
void status_prometheus(const std::vector<std::filesystem::path>& dirs, const Open& open, std::ostream& out);

}  // namespace ratchet::report

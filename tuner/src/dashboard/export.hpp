#pragma once

#include <iosfwd>

#include "store/reader.hpp"

namespace ratchet::dashboard {

/// Writes the dashboard as one file that needs no server. Throws InputError if this build has no Chart.js.
void results_html(const store::Folder& folder, store::Reader& reader, std::ostream& out);

}  // namespace ratchet::dashboard

#pragma once

#include <iosfwd>

#include "store/reader.hpp"

namespace ratchet::report {

/// One JSON object with every trial, and a line break.
void status_json(const store::Folder& folder, store::Reader& reader, std::ostream& out);

/// A screenful for people, however many trials there are.
void status_text(const store::Folder& folder, store::Reader& reader, std::ostream& out);

}  // namespace ratchet::report

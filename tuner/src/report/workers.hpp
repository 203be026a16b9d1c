#pragma once

#include <iosfwd>

#include "store/reader.hpp"

// Every worker that an experiment has had, with its state and what it has done.
namespace ratchet::report {

void workers_json(store::Reader& reader, std::ostream& out);
void workers_text(store::Reader& reader, std::ostream& out);

}  // namespace ratchet::report

#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>

#include "store/queue_file.hpp"
#include "store/reader.hpp"

// A lasting head's queue. An entry that cannot be read is shown with the reason.
namespace ratchet::report {

using Open = std::function<store::Reader(const store::Folder&)>;

void queue_json(const std::filesystem::path& head, const Open& open, std::ostream& out);
void queue_text(const std::filesystem::path& head, const Open& open, std::ostream& out);

/// Of an entry that has ended: 0, or that of a job's failed command, or else 1.
int exit_status_of(const std::filesystem::path& head, const store::QueueEntry& entry, const Open& open);

}  // namespace ratchet::report

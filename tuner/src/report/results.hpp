#pragma once

#include <filesystem>
#include <iosfwd>

#include "store/reader.hpp"

// Exports of every result. Memory does not grow with the number of results. Each throws std::runtime_error as
// soon as it cannot write.
namespace ratchet::report {

/// A line for each result, in the order in which they were recorded.
void results_jsonl(const store::Folder& folder, store::Reader& reader, std::ostream& out);

/// The same objects as the elements of one JSON array.
void results_json(const store::Folder& folder, store::Reader& reader, std::ostream& out);

/// A header, and then a row for each result in that same order.
void results_csv(const store::Folder& folder, store::Reader& reader, std::ostream& out);

// The same three with a row for each trial: its state, its config, and the value that it is ranked by.
void trials_jsonl(const store::Folder& folder, store::Reader& reader, std::ostream& out);
void trials_json(const store::Folder& folder, store::Reader& reader, std::ostream& out);
void trials_csv(const store::Folder& folder, store::Reader& reader, std::ostream& out);

/// An event file in `to`/trial_<id> for each trial. It replaces those of an earlier export, and nothing else.
void results_tensorboard(const store::Folder& folder, store::Reader& reader, const std::filesystem::path& to);

}  // namespace ratchet::report

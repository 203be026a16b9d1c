#pragma once

#include <string>
#include <vector>

#include "experiment/document/field.hpp"
#include "providers/cluster.hpp"

// What the readers of a cluster file's parts share.
namespace ratchet::experiment {

/// These two leave `into` as it is unless the field has a value, so a worker type can override the top level.
void take(const document::Field& field, std::string& into);
void take(const document::Field& field, std::vector<std::string>& into);

std::vector<std::string> texts_of(const document::Field& field);

/// A part of the file that goes to an engine as it is. Under the keys that an engine has as text, so is all.
std::string json_of(const document::Field& field, bool as_text = false);

/// `ours`, unless only Ray's key for the same thing is given.
document::Field either(const document::Field& ours, const document::Field& rays);

/// The keys `cpu`, `gpu` and `memory`.
providers::WorkerSize read_size(const document::Field& field);

std::optional<std::int64_t> read_worker_count(const document::Field& field);

/// Names those of these keys that are given, in the one remark about keys that have no meaning here.
void pass_over(const document::Field& field, const std::vector<const char*>& keys,
               providers::Cluster& cluster);

}  // namespace ratchet::experiment

#pragma once

#include <optional>
#include <string>

#include "mirror/records.hpp"
#include "store/folder.hpp"

// What a head's folder keeps of its mirror. Each write is durable on return.
namespace ratchet::mirror {

/// None if the folder has never had a mirror.
std::optional<Lineage> read_lineage(const store::Folder& head);
void write_lineage(const store::Folder& head, const Lineage& lineage);

/// The address from which the folder is being restored; empty once it has all its files.
std::string restoring_from(const store::Folder& head);
void set_restoring_from(const store::Folder& head, const std::string& address);

/// Throws InputError if the head's folder, or that of the entry's head, still lacks files of its mirror.
void require_restored(const store::Folder& folder);

}  // namespace ratchet::mirror

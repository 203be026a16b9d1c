#pragma once

#include <functional>
#include <string>
#include <vector>

#include "mirror/backlog.hpp"
#include "mirror/history.hpp"
#include "store/change_log.hpp"

// Making a head's folder from a state of its mirror.
namespace ratchet::mirror {

using Warn = std::function<void(std::string)>;

/// The paths from the head's folder to each experiment's: a name and a slash, or nothing.
std::vector<std::string> prefixes_in(const Inventory& inventory);

/// Chooses a state, and calls `use` with it. If that throws DamagedPiece it chooses again, and in the end it
/// names the damage. Throws std::runtime_error if no state can be used.
History::Choice use_newest_state(Archive& archive, History& history, const Warn& warn,
                                 const std::function<void(const History::Choice&)>& use);

/// Puts the databases and the small files into `head`, in place of any that are there. The one that makes it
/// a head's folder comes last. With `only`, it leaves out the experiments of other prefixes.
void restore_essentials(Archive& archive, const Inventory& inventory, const store::Folder& head,
                        const std::optional<std::string>& only = {});

/// Those of `entries` that the next head needs at once: of the trials that were under way, and of the best.
std::vector<Backlog::Entry> needed_first(const std::vector<Backlog::Entry>& entries);

/// Fetches all of these now. Throws DamagedPiece.
void restore_now(Archive& archive, std::vector<Backlog::Entry> entries, const std::filesystem::path& parent);

/// Tells a restored database what it has lost with its head: every worker, and the checkpoints that the
/// inventory lacks.
void record_losses(const store::Folder& head, const std::string& prefix, const Inventory& inventory,
                   std::shared_ptr<store::ChangeLog> log, const Warn& warn);

/// Does the same for one checkpoint that has proved to be damaged. No Store of its experiment may be open.
void drop_checkpoint(const Backlog::Entry& entry, std::shared_ptr<store::ChangeLog> log);

}  // namespace ratchet::mirror

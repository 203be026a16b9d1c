#pragma once

#include <filesystem>
#include <string_view>

#include "os/file.hpp"
#include "script/code_traits.hpp"
#include "script/setup.hpp"

// Scripts store absolute paths in their state, so a restored folder needs the path that it was saved under.
// That path lies in a *holder*, a folder in /tmp, which has one tenant at a time.
namespace ratchet::script {

/// Holds a script's folder in the scratch folder, which is where that stays if its path is a link.
inline constexpr std::string_view kBehindLink = "ratchet-state";

/// A rename is quick, however much the folder holds. Whoever removes `bin` does the rest.
void discard(const std::filesystem::path& folder, const std::filesystem::path& bin);

enum class IfTaken { wait, give_up };

/// Puts `folder` at `place` in a holder, as a link if that is on another disk. The place is the caller's
/// while the descriptor is open; none if it has failed. What an earlier tenant has left goes to `bin`.
os::Descriptor move_in(const std::filesystem::path& folder, const std::filesystem::path& place,
                       const std::filesystem::path& bin, IfTaken if_taken);

struct TakenPath {
  os::Descriptor tenancy;
  bool is_shared = false;  ///< processes other than the script's see another trial's folder there
};

/// Makes `setup.state_alias` the script's `setup.state`, if the script could tell them apart. It uses a
/// private mount where that is safe, and otherwise waits until the place is free. If the script would resolve
/// a link, its path is none.
TakenPath take_path(Setup& setup, const CodeTraits& code, const std::filesystem::path& work_dir);

/// Throws if the script has resolved its link after all, and its checkpoint names a place that is gone.
void check_link_was_kept(const std::filesystem::path& restored);

}  // namespace ratchet::script

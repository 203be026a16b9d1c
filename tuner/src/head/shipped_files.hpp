#pragma once

#include <ratchet/experiment.hpp>

#include "store/folder.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::head {

/// Copies an experiment's `files` into its folder, following links, so that workers that join later get the
/// same ones whatever is rebuilt meanwhile. The folders of experiments and of heads, which hold keys, are
/// left out. Throws InputError.
transfer::LocalFolder freeze_files(const Experiment& experiment, const store::Folder& folder);

}  // namespace ratchet::head

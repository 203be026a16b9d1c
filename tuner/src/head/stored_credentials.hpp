#pragma once

#include <ratchet/experiment.hpp>

#include "store/store.hpp"

namespace ratchet::head {

/// Stores the settings. If the `previous` ones hold a credential that the release which stored them took for
/// an ordinary variable, this also erases it from the trials' logs and from the database's unused pages.
void replace_settings(const std::optional<Experiment>& previous, const Experiment& settings,
                      store::Store& store, const store::Folder& folder);

}  // namespace ratchet::head

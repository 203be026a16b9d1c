#pragma once

#include <ratchet/experiment.hpp>

#include "core/opening.hpp"
#include "store/store.hpp"

namespace ratchet::head {

/// Stores an opening's settings, in one transaction with its adaptation.
void store_settings(core::Opening& opening, store::Store& store);

/// Stores the settings. If the `previous` ones hold a credential that the release which stored them took for
/// an ordinary variable, this also erases it from the trials' logs and from the database's unused pages.
void replace_settings(core::Opening& opening, store::Store& store, const store::Folder& folder);

/// Does the same for a folder that no head has open. It changes nothing if there is no such credential.
void remove_stored_credentials(const store::Folder& folder);

}  // namespace ratchet::head

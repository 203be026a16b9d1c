#pragma once

#include "experiment/read/readers.hpp"

namespace ratchet::experiment {

/// Checks the rules that span several keys, and fills in the defaults that follow from other keys. Every key
/// must have been read.
void relate_keys(Draft& draft, bool needs_trainable);

/// Fills in `scheduler.max_t` from `stop`, and `scheduler.population` from `num_samples`, unless they are
/// set.
void fill_in_scheduler(Experiment& experiment);

}  // namespace ratchet::experiment

#pragma once

#include "experiment/keys/key.hpp"

// The forms of the keys that are not plain. Each is named after its key.
namespace ratchet::experiment::forms {

// In tuning_forms.cpp.
Form space();
Form first();
Form stop();
Form every();

// In objective_forms.cpp.
Form objectives();
Form require();
Form where();
Form repeats();

// In job_forms.cpp.
Form metrics();
Form env();
Form run();
Form imports();
Form mounts();
Form exports();
Form termination_protect();
/// Another spelling, which `termination_protect` reads.
Form termination_protection();

}  // namespace ratchet::experiment::forms

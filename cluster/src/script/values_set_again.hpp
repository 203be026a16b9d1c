#pragma once

#include "script/parameter_flow.hpp"

namespace ratchet::script {

/// A script may restore an object and then give it the parameter again, as in `group["lr"] = args.lr`. This
/// rewrites such code as if the object had never held the parameter, so that only real losses remain.
Lines without_values_set_again(Lines lines, const ParameterFlow& flow);

}  // namespace ratchet::script

#pragma once

#include <filesystem>
#include <vector>

#include <ratchet/experiment.hpp>

namespace ratchet::head {

/// The files of an experiment's own code: the program and the scripts that its commands name, and then
/// whatever code under its folder those name in turn. That is a Python module that an import or a parameter's
/// value names, and a script or a shared library whose file name appears. Nothing is run to find them.
std::vector<std::filesystem::path> code_of(const Experiment& settings);

}  // namespace ratchet::head

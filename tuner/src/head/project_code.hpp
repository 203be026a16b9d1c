#pragma once

#include <filesystem>
#include <vector>

#include <ratchet/experiment.hpp>

namespace ratchet::head {

/// The files of an experiment's own code: the program and the scripts that its commands name, and then
/// whatever code those name in turn. That is a Python module that is imported, a script that is mentioned by
/// its path, and a shared library that a program links. Nothing is run to find them.
std::vector<std::filesystem::path> code_of(const Experiment& settings);

}  // namespace ratchet::head

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

namespace ratchet::chaos {

/// An experiment file, with the changes of `--set`.
struct Source {
  std::filesystem::path file;
  std::vector<std::string> overrides;

  Experiment load() const { return Experiment::load(file, overrides, Experiment::Purpose::run); }
};

/// The same experiment, changed so that what Ratchet writes for it stays in `scratch`: its exports, and the
/// folder of `checkpoint.dir`. Throws InputError if that cannot be done.
Source isolate(Source source, const Experiment& settings, const std::filesystem::path& scratch);

}  // namespace ratchet::chaos

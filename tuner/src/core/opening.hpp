#pragma once

#include <optional>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

#include "core/writes.hpp"

namespace ratchet::core {

/// The code as it was found when the opening's revision was settled.
struct CodeSighting {
  struct Watched {
    std::vector<std::string> paths;
    std::string stamps;  ///< they change whenever one of those does
  };

  Revision revision;
  Watched files;
  Watched folders;
  double changed_at = 0;  ///< the Unix time at which a file was last touched
};

/// All that is needed to run an experiment, new or resumed.
struct Opening {
  enum class Purpose {
    run,
    go_on,  ///< the same head had it open until now, so its attempts are all alive
    edit,   ///< no head runs it; it takes requests, and places no trial
  };

  ExperimentId id{};    ///< random
  Experiment settings;  ///< with a seed
  std::optional<Contents> files;
  Stored stored;                       ///< its open requests may include some that are not committed yet
  std::optional<Experiment> previous;  ///< the settings under which `stored` was written
  std::string job;                     ///< its `Program::job`
  std::string refusal;                 ///< if not empty, the experiment fails at once for this reason
  std::string remark;                  ///< a warning about the revision with which it goes on
  bool relearns = false;               ///< some trials of `stored` have just been marked as outdated
  Purpose purpose = Purpose::run;
  CodeSighting code;
  std::vector<std::string> changes;  ///< a sentence for each way in which `settings` differ
  /// What `adapt` has done to `stored`. It is committed with the settings, before the experiment is opened.
  std::optional<Writes> adaptation;
};

}  // namespace ratchet::core

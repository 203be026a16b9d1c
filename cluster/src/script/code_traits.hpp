#pragma once

#include <optional>

namespace ratchet::script {

/// What the text of a script shows, and its output and its files cannot.
struct CodeTraits {
  enum class FinalWeights {
    last,
    best,    ///< the user says so
    chosen,  ///< it may choose them by a measure other than the objective
    unknown,
  };
  enum class Iteration {
    counted_from,  ///< its loop starts there, or it has no count of its own
    named,         ///< by a compiled program
    used,          ///< for something that does not show where its loop starts
    shown,         ///< only in what it prints, or in the names of files
    ignored,
    unknown,
  };

  FinalWeights final_weights = FinalWeights::last;  ///< that it saves, if it saves only at its end
  Iteration iteration = Iteration::counted_from;    ///< what it does with RATCHET_ITERATION
  bool minds_paths = false;          ///< it resolves links, or uses a framework that stores paths
  bool suits_private_mount = false;  ///< it names nothing that fails in a user namespace or across a mount
  bool keeps_its_work = false;       ///< all that it runs is known, and has no way to a daemon
  std::optional<bool> reports_what_it_saved;  ///< nothing can train between a save and its result
  bool saves_in_background = false;
  bool may_save_only_best = false;
  bool may_evaluate_first = false;  ///< before its loop
};

}  // namespace ratchet::script

#pragma once

namespace ratchet::script {

/// What becomes of a parameter's value when a script restores a checkpoint that was saved with another.
enum class AfterRestore {
  untouched,
  set_again,     ///< by a callback or by the code, so a file may have the old value and do no harm
  overwritten,   ///< the code may load over something that it has made from the value
  in_framework,  ///< it gives the value to something that its framework restores
  unreadable,
};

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
};

}  // namespace ratchet::script

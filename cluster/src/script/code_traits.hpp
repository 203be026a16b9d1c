#pragma once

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
  /// It resolves links, or uses a framework that stores paths. And it names nothing that runs commands
  /// elsewhere, fails in a user namespace, or cannot cross a mount.
  bool suits_private_mount = false;
};

}  // namespace ratchet::script

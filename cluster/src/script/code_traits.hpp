#pragma once

namespace ratchet::script {

/// What the text of a script shows, and its output and its files cannot.
struct CodeTraits {
  enum class FinalWeights { last, best, unknown };
  enum class Iteration {
    counted_from,  ///< its loop starts there
    sole_count,    ///< it is read, and no other count can be seen
    used,          ///< for something that does not show where its loop starts
    shown,         ///< only in what it prints, or in the names of files
    ignored,
    unknown,
  };

  FinalWeights final_weights = FinalWeights::last;  ///< that it saves, if it saves only at its end
  Iteration iteration = Iteration::counted_from;    ///< what it does with RATCHET_ITERATION
};

}  // namespace ratchet::script

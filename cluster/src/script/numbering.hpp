#pragma once

#include <optional>

#include "script/memo.hpp"

namespace ratchet::script {

/// Gives each result of one attempt its iteration. A script's own numbers are only labels, unless they are
/// whole and rise from 1. Only the first result of a restored attempt can go back.
class Numbering {
 public:
  Numbering(std::int64_t iteration, Labels labels);

  /// What is known, apart from labels, of where a restored script stands.
  struct Resumption {
    /// The iteration of the newest state that it has read, if that is older than the checkpoint: 0 for none.
    std::optional<std::int64_t> from;
    bool has_gone_on = false;  ///< it has read the newest, and its result is not the trial's first again
  };

  std::int64_t first(std::optional<double> label, const Resumption& resumption);
  std::int64_t next(std::optional<double> label);

  bool was_last(double label) const;
  Labels labels_up_to(std::int64_t iteration) const;

 private:
  std::int64_t iteration_before(double label, const Resumption& resumption) const;
  bool begins_next_fold(double label) const;

  std::int64_t iteration_;
  std::vector<Labels::Stretch> stretches_;
  std::int64_t parted_at_;  ///< the first iteration whose label was not its number
};

}  // namespace ratchet::script

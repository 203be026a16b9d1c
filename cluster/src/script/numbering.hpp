#pragma once

#include <optional>

#include "script/memo.hpp"

namespace ratchet::script {

/// Gives each result of one attempt its iteration. A script's own numbers are only labels, unless they are
/// whole and rise from 1. Only the first result of a restored attempt can go back.
class Numbering {
 public:
  Numbering(std::int64_t iteration, Labels labels);

  /// For the first result. `read_up_to` is the iteration of the newest state that the script has read, if
  /// that is older than the checkpoint: 0 if it has read none.
  std::int64_t first(std::optional<double> label, std::optional<std::int64_t> read_up_to);
  std::int64_t next(std::optional<double> label);

  Labels labels_up_to(std::int64_t iteration) const;

 private:
  std::int64_t iteration_before(double label, std::optional<std::int64_t> read_up_to) const;
  bool begins_next_fold(double label) const;

  std::int64_t iteration_;
  std::vector<Labels::Stretch> stretches_;
  std::int64_t parted_at_;  ///< the first iteration whose label was not its number
};

}  // namespace ratchet::script

#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/ids.hpp"

// What a script's runner passes on to later ones. A memo is stored with each checkpoint, so its JSON is part
// of the folder's format: add members, and never change the meaning of one.
namespace ratchet::script {

/// `automatic` means that it is not known.
enum class Side { automatic, before, after };

/// How a script saves.
struct Habits {
  /// Files whose paths differ only in their numbers, and which hold the script's state.
  struct Family {
    std::int64_t iteration = 0;  ///< at which one was last saved
    std::uint64_t size = 0;
    Side side = Side::automatic;
    bool changes = false;   ///< its contents differ from save to save
    bool presumed = false;  ///< it was written only once, just before the first result
    bool shaky = false;     ///< `side` would be wrong if its first save came before any training
    bool skips = false;     ///< some iterations may go by without a save
  };

  /// Where among its results one run has saved.
  struct Place {
    std::int64_t first = -1;  ///< the position of its first save; negative if unknown
    double share = 0;         ///< the mean part of an iteration's time that had passed at a save
  };

  std::map<std::string, Family> families;
  Place place;
  Seconds lead = -1;     ///< the longest time from a result to a save that belongs to it; negative if unknown
  Seconds gap = -1;      ///< the longest pause inside such a save
  bool trails = false;   ///< some of an iteration's files are written after its result
  bool astride = false;  ///< see `Habit::is_astride`
  bool drifts = false;   ///< see `Habit::is_drifting`
};

/// The labels of a trial's latest iterations.
struct Labels {
  /// Iterations in a row whose labels rise evenly.
  struct Stretch {
    std::int64_t iteration = 0;
    std::int64_t count = 0;
    double label = 0;
    double stride = 0;
  };

  bool are_iterations = true;
  std::vector<Stretch> stretches;
};

struct Memo {
  Habits habits;
  Labels labels;
  std::string first_result;  ///< the trial's, as JSON
  bool is_flat = false;      ///< the checkpoint's own result is the same
  bool is_mid_step = false;
  std::string value;  ///< the objective of the checkpoint's own result, if the result before had another
  double count = -1;  ///< the epoch or step that its line names; negative unless that had risen
  double best_loss = std::numeric_limits<double>::max();  ///< up to the checkpoint's own result
  std::string holder;                                     ///< of the folder's path; see script/saved_path.hpp
  bool was_behind_link = false;                           ///< the script had that path as a link
  std::string config;                                     ///< as JSON; see `check_inherited_config`

  std::string to_json() const;
  /// Text that cannot be read gives an empty memo, which only means that the habits are found out again.
  static Memo from_json(const std::string& text);
};

/// What a trial teaches the experiment's later trials on its worker, so that they need not wait to see it.
struct Lessons {
  Habits habits;
  bool runs_past_stop = false;
  bool exits_at_stop = false;
  bool saves_nothing_unasked = false;
  bool saves_nothing_if_asked = false;  ///< by SIGINT

  std::string to_json() const;
  static Lessons from_json(const std::string& text);
};

}  // namespace ratchet::script

#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "mirror/place.hpp"
#include "store/folder.hpp"

namespace ratchet::store {
class ChangeLog;
}

namespace ratchet::mirror {

class Backlog;

/// Another head has the mirror, so this one must stop, and starting it again will not help.
class TakenOver : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Keeps a head's mirror up to date, on threads of its own, and restores a folder that is missing. Call
/// `inspect`, `open`, `start` and `finish` in that order.
class Mirror {
 public:
  struct Terms {
    Address address;
    store::Folder head;
    bool has_queue = false;
    std::filesystem::path machines;  ///< the provider's list of machines, from the head's folder
  };

  struct News {
    std::string text;
    bool is_warning = true;
  };

  explicit Mirror(Terms terms);
  /// Breaks off whatever is on its way.
  ~Mirror();

  /// Whether the folder has neither an experiment nor a queue.
  bool is_folder_missing() const;
  /// Throws InputError unless nothing is at the address.
  void require_empty(const std::string& advice);

  /// Changes nothing, here or there. Throws InputError if the address holds something else, and TakenOver if
  /// it is ahead of the folder. If an experiment is to be restored, `admit` is given a copy of it, and may
  /// refuse it likewise. A mirror that cannot be reached is an error only if the folder needs it.
  void inspect(const std::function<void(const store::Folder&)>& admit);
  /// The caller has locked the folder. Restores what it needs to go on; the rest follows after `start`.
  /// `head_id` is for the names of this head's machines, and `say` is told before a wait.
  void open(std::uint64_t head_id, const std::function<void(std::string)>& say);
  /// The ids of the heads that had this mirror before, as far as `open` has seen them.
  const std::set<std::uint64_t>& earlier_heads() const;

  std::shared_ptr<store::ChangeLog> log_for(const store::Folder& experiment);
  Backlog& backlog();

  /// From now on the folder has its experiment or its queue, and no secret in them.
  void start();
  /// What the user should hear. Throws TakenOver.
  std::vector<News> take_news();
  /// Has the experiments that are not open forget the checkpoints that could not be restored.
  void drop_lost();
  /// Has the next state sent now.
  void hurry();
  /// Once every Store of the folder is closed, waits until the mirror has all of it; and, if
  /// `awaits_backlog`, the folder all of the mirror. `show` gets the news meanwhile. Returns why that could
  /// not be done, or nothing.
  std::string finish(bool awaits_backlog, const std::function<void(const News&)>& show);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ratchet::mirror

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <ratchet/trial_observer.hpp>

#include "messages/to_head.hpp"

namespace ratchet::core {

/// Finds a file that trials write and read under one name while they overlap. Nobody knows which process
/// wrote a file, but it was one of the trials that ran at the time. So once no trial has run during all of a
/// file's writes, the file has several writers. Trials that take turns share a model only if one reads what
/// another has left, and then rewrites it.
class SharedFiles {
 public:
  /// `suspects` are all the trials that can have made this write. Returns whether the file is shared.
  bool on_rewritten(WorkerId worker, const std::string& host, const msg::Rewritten& write,
                    const std::set<TrialId>& suspects);
  /// For when the trials have ended. If all ran at once, none is ruled out as a file's only writer. But
  /// trials that each had a model of their own would have left as many models as there are trials.
  std::optional<std::string> model_in_common(const std::function<bool(TrialId)>& has_completed) const;

 private:
  struct File {
    std::set<TrialId> suspects;  ///< of every write so far
    std::int64_t modified = 0;
    WorkerId witness{};  ///< of its newest write
    bool overlaps = false;
    bool was_read = false;
    bool is_model = false;
    std::set<TrialId> last_suspects;  ///< of its newest write
  };

  std::map<std::pair<std::string, std::string>, File> files_;  ///< by host and path
};

/// What the user is told.
std::string explain_clash(const std::string& path);

}  // namespace ratchet::core

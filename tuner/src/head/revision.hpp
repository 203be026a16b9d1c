#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

#include "core/records.hpp"

namespace ratchet::head {

/// Works out what an experiment's trials would run now, and notices when its code changes.
class RevisionWatch {
 public:
  explicit RevisionWatch(Experiment settings);

  const core::Revision& revision() const { return revision_; }
  /// The Unix time at which a file of the code was last touched.
  double changed_at() const { return changed_at_; }
  /// Looks again if any file of the code has been touched.
  void refresh();

 private:
  void look();

  Experiment settings_;
  std::vector<std::filesystem::path> files_;
  std::string stamps_;
  core::Revision revision_;
  double changed_at_ = 0;
};

}  // namespace ratchet::head

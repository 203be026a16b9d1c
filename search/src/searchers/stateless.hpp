#pragma once

#include <string>

#include <ratchet/searcher.hpp>

#include "state/snapshot.hpp"

namespace ratchet::search {

/// A searcher whose suggestion follows from the trial's number. Its snapshot is not empty, so that a restart
/// need not repeat its calls.
class StatelessSearcher : public Searcher {
 public:
  bool learns() const override { return false; }
  std::string save() const override { return snapshot_label("stateless", 1); }
  void load(std::string_view snapshot) override { load_snapshot(snapshot, save()); }
};

}  // namespace ratchet::search

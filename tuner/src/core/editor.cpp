#include "core/editor.hpp"

#include <stdexcept>

#include "core/head_core.hpp"

namespace ratchet::core {
namespace {

/// The world of a core that has no worker, and makes one commit.
class Editor final : public HeadIo {
 public:
  Writes committed;

 private:
  void commit(Commit commit) override { committed = std::move(commit.at(0).second); }

  [[noreturn]] static void refuse() {
    throw std::logic_error("an experiment that is only edited began to run");
  }

  void announce(ExperimentId /*experiment*/, const Note& /*note*/) override {}
  void withdraw(TransferId /*transfer*/) override {}
  void send(msg::Route /*route*/, const msg::HeadFrame& /*frame*/) override { refuse(); }
  void receive(ExperimentId /*experiment*/, Intake /*intake*/) override { refuse(); }
  void abandon(TransferId /*transfer*/) override { refuse(); }
  void discard(ExperimentId /*experiment*/, TransferId /*transfer*/) override { refuse(); }
  void publish(ExperimentId /*experiment*/, std::vector<Publication> /*batch*/) override { refuse(); }
  void remove(ExperimentId /*experiment*/, const CheckpointName& /*name*/) override { refuse(); }
  void lend(ExperimentId /*experiment*/, TransferId /*transfer*/,
            const CheckpointRecord& /*checkpoint*/) override {
    refuse();
  }
  void think(ExperimentId /*experiment*/, std::function<Answer()> /*work*/) override { refuse(); }
  void append_log(ExperimentId /*experiment*/, TrialId /*trial*/, std::string /*bytes*/,
                  WorkerId /*from*/) override {
    refuse();
  }
  void give_up_on(const msg::Machine& /*machine*/) override { refuse(); }
};

}  // namespace

Edit edit(Opening opening, const RequestRecord& request, double unix_time) {
  Editor editor;
  HeadCore core(editor, 0, 1, {0, unix_time});
  opening.purpose = Opening::Purpose::edit;
  const ExperimentId id = core.open(std::move(opening)).id();
  RequestRecord stored = *core.request(id, request);
  core.after_commit([] {});
  core.flush();
  Writes& writes = editor.committed;
  // Any other pruning waits for a head, which may first take trials up again.
  const std::set<TrialId> pruned(stored.trials.begin(), stored.trials.end());
  std::erase_if(writes.checkpoints, [&](const auto& change) {
    return stored.kind != RequestRecord::Kind::prune || !pruned.contains(change.first.trial);
  });
  // The scheduler may be a stand-in for a program's own.
  if (writes.scheduler && writes.scheduler->order > 0) writes.scheduler.reset();
  return {std::move(stored), std::move(writes)};
}

}  // namespace ratchet::core

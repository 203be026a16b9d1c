#include "simulate/head.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "messages/overloaded.hpp"
#include "simulate/cluster.hpp"

namespace ratchet::simulate {
namespace {

using Chore = Conditions::Chore;

constexpr Seconds kRetry = 0.5;

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

}  // namespace

Head::Head(Cluster& cluster, std::uint64_t seed, const Experiment& settings, bool retry_failed)
    : Process(cluster.timeline), cluster_(cluster), id_{seed} {
  Folder& folder = cluster.folder;
  folder.sweep();
  core::HeadIo& io = *this;
  core_ =
      std::make_unique<core::HeadCore>(io, seed, settings.worker_timeout.count(), cluster.timeline.clock());
  core_->open({id_, settings, std::nullopt, folder.database.load(), std::exchange(folder.settings, settings),
               retry_failed});
  post(0, [] {});
}

void Head::tell(const std::function<void(core::HeadCore&)>& call) {
  cluster_.witness.around_head(Witness::Turn::event, [&] { call(*core_); });
}

void Head::answer(Seconds delay, std::function<void(core::ExperimentCore&)> call) {
  post(delay,
       [this, held = std::move(call)] { tell([&](core::HeadCore& core) { held(core.experiment(id_)); }); });
}

void Head::begin_turn(const core::Clock& clock) { core_->set_time(clock); }

Seconds Head::end_turn() {
  if (core_->experiment(id_).over() && !std::exchange(leaving_, true)) {
    expect(intakes_.empty() && arrived_.empty() && lent_.empty(), "the head left a transfer behind");
    if (cluster_.folder.database.experiment.state != core::ExperimentState::interrupted)
      core_->dismiss_workers();
    post_at(queue_for_disk(0), [this] { kill(false); });
  }
  Seconds wake_at = kForever;
  cluster_.witness.around_head(Witness::Turn::flush, [&] { wake_at = core_->flush(); });
  return wake_at;
}

void Head::interrupt() {
  answer(0, [](core::ExperimentCore& experiment) { experiment.interrupt(); });
}

void Head::kill(bool power_loss) {
  die();
  core_.reset();
  if (power_loss) cluster_.folder.lose_power();
  cluster_.on_ended(*this, power_loss);
}

void Head::send(msg::Route route, const msg::HeadFrame& frame) { cluster_.send(route, frame); }

// A commit that is cut short is either whole or absent, so a kill before or after this instant covers both.
void Head::commit(core::Commit commit) {
  post(cluster_.conditions.time_for(Chore::write), [this, writes = std::move(commit.at(0).second)] {
    Folder& folder = cluster_.folder;
    cluster_.witness.before_commit(writes);
    folder.database.commit(writes);
    if (!std::exchange(has_committed_, true)) folder.synced_settings = folder.settings;
    cluster_.witness.after_commit(writes);
    post(cluster_.conditions.time_for(Chore::sync),
         [this] { tell([](core::HeadCore& core) { core.on_committed(); }); });
  });
}

void Head::receive(ExperimentId /*experiment*/, core::Intake intake) {
  expect(intakes_.emplace(intake.transfer, Stage::fetching).second, "a transfer was begun twice");
  post(cluster_.conditions.time_for(Chore::transfer), [this, held = std::move(intake)] { fetch(held); });
}

void Head::fetch(const core::Intake& intake) {
  const TransferId transfer = intake.transfer;
  if (!intakes_.contains(transfer)) return;
  const Worker* worker = cluster_.reach(intake.worker);
  if (worker == nullptr) return post(kRetry, [this, intake] { fetch(intake); });
  const std::optional<Hash> bytes = worker->serve(transfer);
  if (!bytes) return fail_transfer(transfer, "the worker does not have it");
  intakes_[transfer] = Stage::checking;
  answer(cluster_.conditions.time_for(Chore::hash),
         [this, transfer, held = *bytes](core::ExperimentCore& core) {
           intakes_.erase(transfer);
           arrived_[transfer] = held;
           core.on_arrived(transfer);
         });
}

void Head::fail_transfer(TransferId transfer, const char* reason) {
  intakes_.erase(transfer);
  answer(0, [=](core::ExperimentCore& core) { core.on_transfer_failed(transfer, reason); });
}

void Head::abandon(TransferId transfer) {
  const auto found = intakes_.find(transfer);
  if (found != intakes_.end() && found->second == Stage::fetching) fail_transfer(transfer, "abandoned");
}

void Head::discard(ExperimentId /*experiment*/, TransferId transfer) {
  expect(arrived_.erase(transfer) == 1, "a folder that has not arrived was discarded");
}

Seconds Head::queue_for_disk(Seconds seconds) {
  return disk_free_at_ = std::max(disk_free_at_, cluster_.timeline.now()) + seconds;
}

Hash Head::bytes_of(const core::Publication& publication) {
  return std::visit(
      Overloaded{[](const std::shared_ptr<const std::string>& stream) { return unpack(*stream); },
                 [this](TransferId transfer) {
                   auto node = arrived_.extract(transfer);
                   expect(!node.empty(), "a folder that has not arrived was published");
                   return node.mapped();
                 },
                 [this](const core::CheckpointName& original) {
                   const auto& checkpoints = cluster_.folder.checkpoints;
                   expect(checkpoints.contains(original), "a checkpoint that is gone was cloned");
                   return checkpoints.at(original).bytes;
                 }},
      publication.source);
}

void Head::publish(ExperimentId /*experiment*/, std::vector<core::Publication> batch) {
  auto& checkpoints = cluster_.folder.checkpoints;
  post_at(queue_for_disk(cluster_.conditions.time_for(Chore::write)), [this, &checkpoints, batch] {
    for (const core::Publication& publication : batch) {
      expect(checkpoints.emplace(publication.name, Folder::Checkpoint{bytes_of(publication)}).second,
             "a checkpoint was published over another");
    }
  });
  post_at(queue_for_disk(cluster_.conditions.time_for(Chore::sync)),
          [this, &checkpoints, held = std::move(batch)] {
            for (const core::Publication& publication : held) checkpoints.at(publication.name).synced = true;
            tell([this](core::HeadCore& core) { core.experiment(id_).on_published(); });
          });
}

void Head::remove(ExperimentId /*experiment*/, const core::CheckpointName& name) {
  post_at(queue_for_disk(0), [this, name] {
    cluster_.folder.checkpoints.erase(name);
    cluster_.witness.on_removed(name);
  });
}

void Head::lend(ExperimentId /*experiment*/, TransferId transfer, const core::CheckpointRecord& checkpoint) {
  lent_[transfer] = checkpoint.name;
}

void Head::withdraw(TransferId transfer) { lent_.erase(transfer); }

std::optional<Hash> Head::serve(TransferId transfer) const {
  const auto lent = lent_.find(transfer);
  if (lent == lent_.end()) return std::nullopt;
  const auto found = cluster_.folder.checkpoints.find(lent->second);
  expect(found != cluster_.folder.checkpoints.end(), "a checkpoint was removed while it was lent");
  return found->second.bytes;
}

void Head::think(ExperimentId /*experiment*/, std::function<core::Answer()> work) {
  post(cluster_.conditions.time_for(Chore::think), [this, held = std::move(work)] {
    const core::Answer answer = held();
    tell([&](core::HeadCore& core) { core.experiment(id_).on_answer(answer); });
  });
}

void Head::append_log(ExperimentId /*experiment*/, TrialId /*trial*/, std::string /*bytes*/, WorkerId from) {
  post(0, [this, from] { tell([&](core::HeadCore& core) { core.on_logged(from); }); });
}

void Head::announce(ExperimentId /*experiment*/, const core::Note& note) { cluster_.witness.on_note(note); }

void Head::give_up_on(const msg::Machine& machine) {
  cluster_.timeline.after(0, [this, machine] { cluster_.witness.on_given_up(machine); });
}

}  // namespace ratchet::simulate

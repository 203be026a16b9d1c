#include "simulate/head.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "messages/overloaded.hpp"
#include "simulate/cluster.hpp"

namespace ratchet::simulate {
namespace {

using Request = core::RequestRecord::Kind;
using Chore = Conditions::Chore;

constexpr Seconds kRetry = 0.5;

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

}  // namespace

Head::Head(Cluster& cluster, std::uint64_t seed, Seconds worker_timeout)
    : Process(cluster.timeline), cluster_(cluster), next_id_(seed) {
  core::HeadIo& io = *this;
  core_ = std::make_unique<core::HeadCore>(io, seed, worker_timeout, cluster.timeline.clock());
  post(0, [] {});
}

Head::Head(Cluster& cluster, std::uint64_t seed, const Experiment& settings, bool retry_failed)
    : Head(cluster, seed, settings.worker_timeout.count()) {
  sole_ = open(cluster.folder, settings, retry_failed);
}

ExperimentId Head::open(Folder& folder, const Experiment& settings, bool retry_failed) {
  const ExperimentId id{next_id_++};
  folders_[id] = &folder;
  folder.sweep();
  core::Opening opening = cluster_.opening_of(folder, settings, true);
  opening.id = id;
  if (retry_failed)
    core::add_request(opening.stored.requests, Request::retry_failed, cluster_.timeline.clock().unix_time);
  core_->open(std::move(opening));
  return id;
}

void Head::reopen_changed() {
  for (const auto& [id, folder] : folders_) {
    if ((id != sole_ && !entries_.contains(id)) || !core_->experiment(id).awaits_reopening()) continue;
    core::Opening opening = cluster_.opening_of(*folder, folder->settings.value_or(Experiment()), false);
    tell([&, experiment = id](core::HeadCore& core) { core.reopen(experiment, std::move(opening)); });
  }
}

void Head::open(Entry& entry) {
  post(0, [this, &entry] {
    const ExperimentId id = open(entry.folder, entry.settings, false);
    entries_[id] = &entry;
    if (entry.cancelled) core_->request(id, {.kind = Request::cancel});
  });
}

void Head::cancel(const Entry& entry) {
  post(0, [this, &entry] {
    for (const auto& [id, open] : entries_) {
      if (open == &entry) core_->request(id, {.kind = Request::cancel});
    }
    core_->release_environments(entry.settings.name);
  });
}

void Head::close_ended_entries() {
  std::erase_if(entries_, [this](const auto& open) {
    if (!core_->experiment(open.first).is_over()) return false;
    core_->close(open.first);
    return open.second->ended = true;
  });
}

void Head::tell(const std::function<void(core::HeadCore&)>& call) {
  cluster_.witness.around_head(Witness::Turn::event, [&] { call(*core_); });
}

void Head::tell_after(Seconds delay, std::function<void(core::HeadCore&)> call) {
  post(delay, [this, held = std::move(call)] { tell(held); });
}

void Head::begin_turn(const core::Clock& clock) { core_->set_time(clock); }

Seconds Head::end_turn() {
  close_ended_entries();
  reopen_changed();
  if (sole_ && core_->experiment(*sole_).is_over() && !std::exchange(leaving_, true)) {
    expect(intakes_.empty() && arrived_.empty() && lent_.empty(), "the head left a transfer behind");
    if (cluster_.folder.database.experiment.state != core::ExperimentState::interrupted)
      core_->dismiss_workers();
    post_at(queue_for_disk(0), [this] { kill(false); });
  }
  Seconds wake_at = kForever;
  cluster_.witness.around_head(Witness::Turn::flush, [&] { wake_at = core_->flush(); });
  cluster_.witness.inspect(*core_);
  if (sole_ && core_->experiment(*sole_).awaits_reopening()) wake_at = cluster_.timeline.now();
  return wake_at;
}

void Head::interrupt() {
  tell_after(0, [id = sole_.value()](core::HeadCore& core) { core.interrupt(id); });
}

void Head::revise(core::Revision parts) {
  tell_after(0, [id = sole_.value(), parts = std::move(parts)](core::HeadCore& core) {
    core.revise(id, parts, kForever);
  });
}

void Head::request(core::RequestRecord asked, std::function<void(Reply)> on_reply) {
  tell_after(0, [id = sole_.value(), asked = std::move(asked),
                 on_reply = std::move(on_reply)](core::HeadCore& core) {
    try {
      const core::RequestRecord* stored = core.request(id, asked);
      const Reply reply = stored != nullptr && stored->done_at ? Reply::done : Reply::ask_again;
      core.after_commit([on_reply, reply] { on_reply(reply); });
    } catch (const InputError&) {
      on_reply(Reply::refused);
    }
  });
}

void Head::kill(bool power_loss) {
  die();
  core_.reset();
  if (power_loss) {
    for (const auto& [id, folder] : folders_) folder->lose_power();
  }
  cluster_.on_ended(*this, power_loss);
}

void Head::send(msg::Route route, const msg::HeadFrame& frame) { cluster_.send(route, frame); }

// A commit that is cut short is either whole or absent, so a kill before or after this instant covers both.
void Head::commit(core::Commit commit) {
  post(cluster_.conditions.time_for(Chore::write), [this, all = std::move(commit)] {
    for (const auto& [id, writes] : all) {
      Folder& folder = *folders_.at(id);
      cluster_.witness.before_commit(writes);
      folder.database.commit(writes);
      if (committed_.insert(id).second) folder.synced_settings = folder.settings;
      cluster_.witness.after_commit(writes);
    }
    post(cluster_.conditions.time_for(Chore::sync),
         [this] { tell([](core::HeadCore& core) { core.on_committed(); }); });
  });
}

void Head::receive(ExperimentId experiment, core::Intake intake) {
  expect(intakes_.try_emplace(intake.transfer, experiment, IntakeStep::fetching).second,
         "a transfer was begun twice");
  post(cluster_.conditions.time_for(Chore::transfer),
       [this, experiment, held = std::move(intake)] { fetch(experiment, held); });
}

void Head::fetch(ExperimentId experiment, const core::Intake& intake) {
  const TransferId transfer = intake.transfer;
  if (!intakes_.contains(transfer)) return;
  const Worker* worker = cluster_.reach(intake.worker);
  if (worker == nullptr) return post(kRetry, [this, experiment, intake] { fetch(experiment, intake); });
  const std::optional<Hash> bytes = worker->serve(transfer);
  if (!bytes) return fail_transfer(transfer, "the worker does not have it");
  intakes_[transfer].second = IntakeStep::checking;
  tell_after(cluster_.conditions.time_for(Chore::hash),
             [this, experiment, transfer, held = *bytes](core::HeadCore& core) {
               intakes_.erase(transfer);
               arrived_[transfer] = held;
               core.on_arrived(experiment, transfer);
             });
}

void Head::fail_transfer(TransferId transfer, const char* reason) {
  const ExperimentId experiment = intakes_.extract(transfer).mapped().first;
  tell_after(0, [=](core::HeadCore& core) { core.on_transfer_failed(experiment, transfer, reason); });
}

void Head::abandon(TransferId transfer) {
  const auto found = intakes_.find(transfer);
  if (found != intakes_.end() && found->second.second == IntakeStep::fetching)
    fail_transfer(transfer, "abandoned");
}

void Head::discard(ExperimentId /*experiment*/, TransferId transfer) {
  expect(arrived_.erase(transfer) == 1, "a folder that has not arrived was discarded");
}

Seconds Head::queue_for_disk(Seconds seconds) {
  return disk_free_at_ = std::max(disk_free_at_, cluster_.timeline.now()) + seconds;
}

Hash Head::bytes_of(const Folder& folder, const core::Publication& publication) {
  return std::visit(
      Overloaded{[](const std::shared_ptr<const std::string>& stream) { return unpack(*stream); },
                 [this](TransferId transfer) {
                   auto node = arrived_.extract(transfer);
                   expect(!node.empty(), "a folder that has not arrived was published");
                   return node.mapped();
                 },
                 [&folder](const core::CheckpointName& original) {
                   const auto& checkpoints = folder.checkpoints;
                   expect(checkpoints.contains(original), "a checkpoint that is gone was cloned");
                   return checkpoints.at(original).bytes;
                 }},
      publication.source);
}

void Head::publish(ExperimentId experiment, std::vector<core::Publication> batch) {
  Folder& folder = *folders_.at(experiment);
  auto& checkpoints = folder.checkpoints;
  post_at(queue_for_disk(cluster_.conditions.time_for(Chore::write)), [this, &folder, &checkpoints, batch] {
    for (const core::Publication& publication : batch) {
      expect(checkpoints.emplace(publication.name, Folder::Checkpoint{bytes_of(folder, publication)}).second,
             "a checkpoint was published over another");
    }
  });
  post_at(queue_for_disk(cluster_.conditions.time_for(Chore::sync)),
          [this, experiment, &checkpoints, held = std::move(batch)] {
            for (const core::Publication& publication : held) checkpoints.at(publication.name).synced = true;
            tell([&](core::HeadCore& core) { core.on_published(experiment); });
          });
}

void Head::remove(ExperimentId experiment, const core::CheckpointName& name) {
  post_at(queue_for_disk(0), [this, experiment, name] {
    folders_.at(experiment)->checkpoints.erase(name);
    cluster_.witness.on_removed(name);
  });
}

void Head::lend(ExperimentId experiment, TransferId transfer, const core::CheckpointRecord& checkpoint) {
  lent_[transfer] = {folders_.at(experiment), checkpoint.name};
}

void Head::withdraw(TransferId transfer) { lent_.erase(transfer); }

std::optional<Hash> Head::serve(TransferId transfer) const {
  const auto lent = lent_.find(transfer);
  if (lent == lent_.end()) return std::nullopt;
  const auto& [folder, name] = lent->second;
  const auto found = folder->checkpoints.find(name);
  expect(found != folder->checkpoints.end(), "a checkpoint was removed while it was lent");
  return found->second.bytes;
}

void Head::think(ExperimentId experiment, std::function<core::Answer()> work) {
  post(cluster_.conditions.time_for(Chore::think), [this, experiment, held = std::move(work)] {
    const core::Answer answer = held();
    tell([&](core::HeadCore& core) { core.on_answer(experiment, answer); });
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

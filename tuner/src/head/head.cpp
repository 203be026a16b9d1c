#include "head/head.hpp"

#include <system_error>
#include <utility>

#include "head/admission.hpp"
#include "head/log_files.hpp"
#include "head/set_aside.hpp"
#include "messages/overloaded.hpp"
#include "os/machine.hpp"
#include "transfer/end_of_files.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;

/// Not TMPDIR: a socket's path holds only 107 bytes.
constexpr const char* kSocketParent = "/tmp";

core::Clock read_clock() { return {os::now(), os::unix_time()}; }

}  // namespace

Head::Head(os::Loop& loop, Seconds worker_timeout, ControlServer::Owner& owner, Events events,
           mirror::Backlog* backlog)
    : loop_(loop),
      events_(std::move(events)),
      backlog_(backlog),
      socket_folder_(kSocketParent),
      local_endpoint_("ipc://" + (socket_folder_.path() / "head").string()),
      core_(*this, os::random_bits(), worker_timeout, read_clock()),
      listener_(loop, socket_folder_.path() / "head",
                {[this](msg::Route route, msg::Packet packet) { on_packet(route, std::move(packet)); },
                 [this](msg::Route route) {
                   core_.on_closed(route);
                   control_.on_closed(route);
                 }}),
      alarm_(loop, [] {}),
      lender_(loop),
      fetcher_(loop),
      committing_(loop),
      logging_(loop),
      cleaning_(loop),
      control_(loop, core_, listener_, owner,
               [this](std::int64_t pid) { return local_workers_ && local_workers_->has(pid); }) {
  loop.around_tasks([this] { core_.set_time(read_clock()); },
                    [this] {
                      check_code();
                      alarm_.set(core_.flush());
                      reopen_changed();
                      events_.on_turn();
                    });
}

Head::~Head() {
  if (backlog_ != nullptr) backlog_->give_up();
  local_workers_.reset();
  os::Scratch::sweep(kSocketParent);
}

LocalWorkers& Head::start_workers(std::vector<std::string> arguments,
                                  const std::vector<msg::Machine>& machines, LocalWorkers::Adapt adapt) {
  has_local_workers_ = !machines.empty();
  return local_workers_.emplace(loop_, std::move(arguments), machines, std::move(adapt));
}

const core::ExperimentView& Head::open(const store::Folder& folder, std::unique_ptr<store::Store> store,
                                       core::Opening opening, std::optional<transfer::LocalFolder> files) {
  opening.id = ExperimentId{os::random_bits()};
  if (files) {
    opening.files = {files->manifest, nullptr};
    lender_.lend(files_id(opening.id), std::move(*files));
  }

  hosted_[opening.id] = std::make_unique<Hosted>(loop_, folder, std::move(store), opening.stored);
  if (const std::vector<fs::path> unrecorded = unrecorded_folders(folder, opening.stored);
      !unrecorded.empty()) {
    warn(opening.id, "checkpoints or logs that the database does not list are set aside in " +
                         set_aside(folder, unrecorded).string());
  }
  // Remote workers run the copy that was taken at the start, so a later change does not reach them.
  if (!opening.files || has_local_workers_) hosted_[opening.id]->watch.emplace(std::move(opening.code));
  alarm_.set_in(0);
  core_.set_time(read_clock());
  return core_.open(std::move(opening));
}

// The store of an experiment that awaits this is in no other thread's hands.
void Head::reopen_changed() {
  for (const auto& [id, hosted] : hosted_) {
    if (hosted->is_closed || !core_.experiment(id).awaits_reopening()) continue;
    core::Opening opening = reopening_of(core_.experiment(id).rules().settings, *hosted->store);
    core_.set_time(read_clock());
    core_.reopen(id, std::move(opening));
    alarm_.set_in(0);
  }
}

void Head::check_code() {
  for (const auto& [id, hosted] : hosted_) {
    if (!hosted->watch) continue;
    const core::ExperimentView& experiment = core_.experiment(id);
    if (hosted->watch->refresh(experiment.rules().settings, !experiment.placed_trials().empty()))
      core_.revise(id, hosted->watch->code().revision, hosted->watch->code().changed_at);
  }
}

void Head::close(ExperimentId experiment, os::Task then) {
  hosted_.at(experiment)->watch.reset();
  hosted_.at(experiment)->is_closed = true;
  core_.close(experiment);
  lender_.withdraw(files_id(experiment));
  for (const auto& [worker, ignored] : core_.pool().workers()) {
    if (const std::optional<msg::Route> route = core_.route_of(worker))
      listener_.send(*route, transfer::end_of_files(experiment));
  }
  Hosted& hosted = *hosted_.at(experiment);
  const auto tidy = [&hosted] {
    hosted.store.reset();
    os::remove_quietly(hosted.folder.staging());
  };
  const auto forget = [this, experiment, next = std::move(then)] {
    hosted_.erase(experiment);
    next();
  };
  // Each of these threads may still have work in its folder.
  hosted.publishing.run(
      [] {},
      [this, tidy, forget] { logging_.run([] {}, [this, tidy, forget] { cleaning_.run(tidy, forget); }); });
}

void Head::finish() {
  core_.flush();
  for (const auto& [id, hosted] : hosted_) {
    hosted->publishing.drain();
    while (!hosted->removals.empty()) finish_removal(id);
  }
  logging_.drain();
  cleaning_.drain();
  control_.finish();
  for (const auto& [id, hosted] : hosted_) os::remove_quietly(hosted->folder.staging());
}

void Head::record_money() {
  for (const auto& [id, hosted] : hosted_) {
    if (hosted->is_closed || core_.experiment(id).unrecorded_payments().empty()) continue;
    core::Writes writes{core_.experiment(id).record()};
    writes.experiment.money = core_.experiment(id).money();
    writes.payments = core_.experiment(id).unrecorded_payments();
    writes.experiment.paid_until = os::unix_time();
    hosted->store->commit(writes);
  }
}

void Head::close_stores() {
  if (local_workers_) local_workers_->dismiss();  // They exit meanwhile.
  committing_.drain();
  for (const auto& [id, hosted] : hosted_) hosted->store.reset();
}

void Head::commit(core::Commit commit) {
  std::vector<store::Store*> stores;
  for (const auto& [experiment, writes] : commit) stores.push_back(hosted_.at(experiment)->store.get());
  committing_.run(
      [stores, all = std::move(commit)] {
        for (std::size_t i = 0; i < stores.size(); ++i) stores[i]->commit(all[i].second);
      },
      [this] { core_.on_committed(); });
}

void Head::receive(ExperimentId experiment, core::Intake intake) {
  const CheckpointFiles& files = hosted_.at(experiment)->checkpoints;
  const auto ask = [this, worker = intake.worker](const msg::Fetch& fetch) {
    if (const std::optional<msg::Route> route = core_.route_of(worker)) listener_.send(*route, fetch);
  };
  // Any other error is this machine's, and ends the head.
  const auto done = [this, experiment, id = intake.transfer](const std::exception_ptr& error) {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const transfer::DamagedFile& damage) {
      return core_.on_transfer_failed(experiment, id, damage.what());
    } catch (const transfer::Unavailable& unavailable) {
      return core_.on_transfer_failed(experiment, id, unavailable.what());
    }
    core_.on_arrived(experiment, id);
  };
  fetcher_.fetch({intake.transfer,
                  {files.incoming(intake.transfer), intake.manifest},
                  intake.previous ? files.places_of(*intake.previous) : std::vector<transfer::LocalFolder>{},
                  true,
                  ask,
                  done});
}

void Head::clean(fs::path path) {
  cleaning_.run([doomed = std::move(path)] { os::remove_quietly(doomed); });
}

void Head::warn(ExperimentId experiment, std::string text) {
  events_.on_note(experiment, {os::unix_time(), core::Note::Kind::warning, {}, {}, std::move(text)});
}

void Head::discard(ExperimentId experiment, TransferId transfer) {
  clean(hosted_.at(experiment)->checkpoints.incoming(transfer));
}

void Head::publish(ExperimentId experiment, std::vector<core::Publication> batch) {
  Hosted& hosted = *hosted_.at(experiment);
  const auto publish = [&hosted, backlog = backlog_, all = std::move(batch)] {
    for (const core::Publication& checkpoint : all) {
      const auto* original = std::get_if<core::CheckpointName>(&checkpoint.source);
      if (original != nullptr && backlog != nullptr) backlog->await(hosted.folder.checkpoint(*original));
    }
    hosted.checkpoints.publish(all);
  };
  hosted.publishing.run(publish, [this, experiment] { core_.on_published(experiment); });
}

void Head::remove(ExperimentId experiment, const core::CheckpointName& name) {
  Hosted& hosted = *hosted_.at(experiment);
  if (backlog_ != nullptr) backlog_->forget(hosted.folder.checkpoint(name));
  CheckpointFiles::Removed& removed = hosted.removals.emplace_back();
  hosted.publishing.run([&hosted, name, &removed] { removed = hosted.checkpoints.remove(name); },
                        [this, experiment] { finish_removal(experiment); });
}

void Head::finish_removal(ExperimentId experiment) {
  std::deque<CheckpointFiles::Removed>& removals = hosted_.at(experiment)->removals;
  const auto [path, is_set_aside] = removals.front();
  removals.pop_front();
  if (!is_set_aside) return clean(path);
  warn(experiment, "a checkpoint that does not match the database is set aside in " + path.string());
}

void Head::lend(ExperimentId experiment, TransferId transfer, const core::CheckpointRecord& checkpoint) {
  transfer::LocalFolder holding{hosted_.at(experiment)->folder.checkpoint(checkpoint.name),
                                checkpoint.manifest};
  if (backlog_ == nullptr || !backlog_->hurry(holding.folder))
    return lender_.lend(transfer, std::move(holding));
  awaited_loans_[transfer] = std::move(holding);  // Its worker asks again until it is answered.
}

void Head::lend_arrived() {
  std::erase_if(awaited_loans_, [this](const auto& loan) {
    if (backlog_->has(loan.second.folder)) return false;
    lender_.lend(loan.first, loan.second);
    return true;
  });
}

void Head::withdraw(TransferId transfer) {
  awaited_loans_.erase(transfer);
  lender_.withdraw(transfer);
}

void Head::think(ExperimentId experiment, std::function<core::Answer()> work) {
  const auto answer = std::make_shared<core::Answer>();
  hosted_.at(experiment)
      ->thinking.run([answer, job = std::move(work)] { *answer = job(); },
                     [this, experiment, answer] { core_.on_answer(experiment, *answer); });
}

void Head::append_log(ExperimentId experiment, TrialId trial, std::string bytes, WorkerId from) {
  logging_.run([&folder = hosted_.at(experiment)->folder, trial,
                text = std::move(bytes)] { append_to_log(folder, trial, text); },
               [this, from] { core_.on_logged(from); });
}

void Head::give_up_on(const msg::Machine& machine) {
  if (machine.local && local_workers_) local_workers_->kill(machine.pid);
}

void Head::on_packet(msg::Route route, msg::Packet packet) {
  const auto on_fetch = [&](const msg::Fetch& fetch) {
    lender_.serve(fetch, [this, route](msg::Chunk chunk) { listener_.send(route, std::move(chunk)); });
  };
  std::visit(Overloaded{[&](const msg::WorkerFrame& frame) { core_.on_frame(route, frame); },
                        [&](msg::Chunk& chunk) { fetcher_.on_chunk(std::move(chunk)); },
                        [&](const msg::Request& request) { control_.on_request(route, request); },
                        [&](const msg::Tunnel& tunnel) { control_.on_tunnel(route, tunnel); }, on_fetch,
                        [](const auto& /*not_for_heads*/) {}},
             packet);
}

}  // namespace ratchet::head

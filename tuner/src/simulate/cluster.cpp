#include "simulate/cluster.hpp"

#include <algorithm>
#include <utility>

#include "core/adaptation.hpp"
#include "core/editor.hpp"

namespace ratchet::simulate {

using Chore = Conditions::Chore;

Cluster::Cluster(Workload& the_workload, Conditions& the_conditions, Witness& the_witness, std::uint64_t seed,
                 double origin)
    : workload(the_workload),
      conditions(the_conditions),
      witness(the_witness),
      timeline(origin),
      tokens_(seed) {}

Head& Cluster::start_head(const Experiment& settings, bool retry_failed) {
  heads_.push_back(std::make_unique<Head>(*this, tokens_.next(), settings, retry_failed));
  for (const auto& [pid, worker] : living_) dial(*worker);
  return *heads_.back();
}

Head& Cluster::start_lasting_head(Seconds worker_timeout) {
  Head& started = *heads_.emplace_back(std::make_unique<Head>(*this, tokens_.next(), worker_timeout));
  for (Entry& entry : queue) {
    if (!entry.ended) started.open(entry);
  }
  for (const auto& [pid, worker] : living_) dial(*worker);
  return started;
}

core::Opening Cluster::opening_of(Folder& of, const Experiment& settings, bool from_file) {
  core::Opening opening{.settings = settings, .stored = of.database.load(), .previous = of.settings};
  core::settle_settings(opening, from_file ? std::optional(core::Flags()) : std::nullopt);
  const auto read_history = [&](TrialId trial, const std::function<void(const Result&)>& visit) {
    for (const Database::Row& row : of.database.history(trial)) visit(row.result);
  };
  core::adapt(opening, read_history, timeline.clock().unix_time);
  of.settings = opening.settings;
  if (opening.adaptation) {
    of.database.commit(*opening.adaptation);
    of.synced_settings = of.settings;
  }
  witness.on_opening(opening);
  return opening;
}

void Cluster::edit(const core::RequestRecord& request) {
  for (bool is_done = false; !is_done;) {
    const core::Edit edit = core::edit(opening_of(folder, folder.settings.value_or(Experiment()), false),
                                       request, timeline.clock().unix_time);
    witness.before_commit(edit.writes);
    folder.database.commit(edit.writes);
    witness.after_commit(edit.writes);
    is_done = edit.request.done_at.has_value();
  }
}

Entry& Cluster::submit(Experiment settings) {
  Entry& entry = queue.emplace_back(Entry{std::move(settings)});
  if (head() != nullptr) head()->open(entry);
  return entry;
}

void Cluster::cancel(Entry& entry) {
  entry.cancelled = true;
  if (head() != nullptr) head()->cancel(entry);
}

Worker& Cluster::start_worker(msg::Machine machine) {
  const WorkerId id{tokens_.next()};
  machine.pid = std::ssize(lines_) + 1;
  Line& line = lines_[id];
  line.worker = std::make_unique<Worker>(*this, id, std::move(machine));
  Worker& worker = *line.worker;
  living_[worker.machine().pid] = &worker;
  dial(worker);
  return worker;
}

void Cluster::dial(Worker& worker) {
  worker.post(conditions.time_for(Chore::connect), [this, &worker] {
    Line& line = line_of(worker);
    if (line.cut || head() == nullptr || (line.connection != nullptr && line.connection->open)) return;
    if (line.connection != nullptr) worker.core().on_disconnected();
    line.connection =
        &connections_.emplace_back(Connection{msg::Route{connections_.size()}, head(), &worker});
    worker.core().on_connected();
  });
}

void Cluster::reconnect(Worker& worker) {
  line_of(worker).cut = false;
  dial(worker);
}

void Cluster::hang_up(Worker& worker) {
  Connection* connection = line_of(worker).connection;
  if (connection == nullptr || !std::exchange(connection->open, false)) return;
  tell_closed(*connection);
  dial(worker);
}

void Cluster::tell_closed(Connection& connection) {
  Line& line = line_of(*connection.worker);
  if (line.cut) return;
  connection.head->post_at(arrival(connection.up_clear_at), [&connection] {
    connection.head->tell([&](core::HeadCore& core) { core.on_closed(connection.route); });
  });
  connection.worker->post_at(arrival(connection.down_clear_at), [&connection, &line] {
    if (line.connection != &connection) return;
    line.connection = nullptr;
    connection.worker->core().on_disconnected();
  });
}

void Cluster::on_ended(Head& /*head*/, bool silently) {
  std::vector<Worker*> children;
  for (const auto& [pid, worker] : living_) {
    if (worker->machine().local) children.push_back(worker);
    Connection* connection = line_of(*worker).connection;
    if (connection != nullptr && std::exchange(connection->open, false) && !silently)
      tell_closed(*connection);
  }
  for (Worker* child : children) child->kill(false);
}

void Cluster::on_ended(Worker& worker, bool silently) {
  living_.erase(worker.machine().pid);
  Connection* connection = line_of(worker).connection;
  if (connection != nullptr && std::exchange(connection->open, false) && !silently) tell_closed(*connection);
  witness.on_exit(worker);
}

bool Cluster::works(const Line& line) const {
  return !line.cut && line.connection != nullptr && line.connection->open && !line.worker->frozen() &&
         !line.connection->head->frozen();
}

Worker* Cluster::reach(WorkerId id) {
  const Line& line = lines_.at(id);
  return works(line) ? line.worker.get() : nullptr;
}

Head* Cluster::reach_head(const Worker& worker) { return works(line_of(worker)) ? head() : nullptr; }

Seconds Cluster::arrival(Seconds& clear_at) {
  return clear_at = std::max(clear_at, timeline.now() + conditions.time_for(Chore::frame));
}

void Cluster::carry(Process& to, Seconds& clear_at, Action deliver) {
  const Conditions::Fate fate = conditions.fate();
  if (fate.straggler) to.post(*fate.straggler, deliver);
  if (fate.arrives) to.post_at(arrival(clear_at), std::move(deliver));
}

void Cluster::send(msg::Route route, const msg::HeadFrame& frame) {
  witness.on_sent(frame);
  Connection& connection = connections_.at(static_cast<std::size_t>(route));
  if (!connection.open || line_of(*connection.worker).cut) return;
  carry(*connection.worker, connection.down_clear_at,
        [&connection, frame] { connection.worker->core().on_frame(frame); });
}

void Cluster::send(const Worker& worker, const msg::WorkerFrame& frame) {
  witness.on_sent(frame);
  const Line& line = line_of(worker);
  if (line.cut || line.connection == nullptr || !line.connection->open) return;
  Connection& connection = *line.connection;
  carry(*connection.head, connection.up_clear_at, [&connection, frame] {
    connection.head->tell([&](core::HeadCore& core) { core.on_frame(connection.route, frame); });
  });
}

}  // namespace ratchet::simulate

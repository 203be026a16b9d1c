#include "core/experiment_core.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/conclusions.hpp"
#include "core/invariants.hpp"
#include "core/revisions.hpp"
#include "core/waiting.hpp"
#include "experiment/objective.hpp"

namespace ratchet::core {
namespace {

/// Workers come and go all the time, so a short lack of them needs no remark.
constexpr Seconds kQuietWait = 2;
/// A killed head may fail to count this much of `budget.time`.
constexpr Seconds kTimeResolution = 2;
constexpr Seconds kCancelPatience = 10;

SearcherHost::Factory searcher_factory(const Experiment& settings) {
  const std::uint64_t seed = settings.seed.value_or(0);
  if (settings.own_searcher)
    return std::bind_front(settings.own_searcher, experiment::space_of(settings), seed);
  return std::bind_front(make_searcher, settings.search, experiment::space_of(settings), seed);
}

SchedulerDriver::Factory scheduler_factory(const Experiment& settings) {
  const std::uint64_t seed = settings.seed.value_or(0);
  if (settings.own_scheduler)
    return std::bind_front(settings.own_scheduler, experiment::space_of(settings), seed);
  return std::bind_front(make_scheduler, settings.scheduler, experiment::space_of(settings), seed);
}

/// A user's scheduler may have new rules under the same settings. Only repeating all of its calls shows
/// whether it would still pause the trials that are paused.
bool may_strand_trials(const Stored& stored, const Experiment& settings) {
  return settings.own_scheduler &&
         std::ranges::count(stored.trials, Verdict::pause, &TrialRecord::verdict) > 0;
}

/// With repeats it is configs that are ranked, which the `Repeater` sees to.
CheckpointTable::Retention retention_of(const Rules& rules) {
  const Experiment::Checkpoint& checkpoint = rules.settings.checkpoint;
  if (rules.has_repeats()) return {checkpoint.keep};
  return {checkpoint.keep, checkpoint.keep_trials, !rules.plan.objective.further.empty(),
          rules.plan.objective.by_last};
}

}  // namespace

ExperimentCore::ExperimentCore(const Shared& head, Opening opening)
    : clock_(head.clock),
      gate_(head.gate),
      pool_(head.pool),
      kept_(head.kept),
      rules_(opening.settings, opening.id, std::move(opening.files), std::move(opening.job)),
      journal_(opening.id, opening.stored.experiment, clock_, gate_, head.io),
      trials_(rules_.plan.objective, journal_, rules_.has_repeats()),
      checkpoints_(retention_of(rules_), std::move(opening.stored.checkpoints), clock_, gate_, head.sessions,
                   journal_, head.io),
      placements_(head.pool, rules_.demand.nodes),
      budget_(rules_.settings.budget.iterations),
      spending_(rules_.settings.budget.cost, clock_, journal_),
      scheduler_(scheduler_factory(rules_.settings), experiment::space_of(rules_.settings),
                 opening.relearns || may_strand_trials(opening.stored, rules_.settings), opening.stored,
                 journal_),
      searcher_(searcher_factory(rules_.settings), experiment::space_of(rules_.settings),
                scheduler_.scheduler().rungs(), opening.stored.searcher, clock_, journal_, head.io),
      stagnation_(rules_.settings.patience.trials, opening.stored),
      events_(opening.stored, journal_, scheduler_, searcher_, stagnation_),
      repeater_(rules_, scheduler_.scheduler().judges(), journal_, trials_, placements_, budget_),
      revision_(opening.stored.revision.value_or(RevisionRecord())),
      health_(pool_, journal_, revision_, std::move(opening.stored.track_records)),
      histories_(rules_.is_script() ? std::optional(std::move(opening.stored.losses)) : std::nullopt,
                 journal_, budget_, checkpoints_, events_, agenda_),
      lifecycle_(rules_, journal_, trials_, histories_, checkpoints_, events_, scheduler_, patterns_,
                 repeater_),
      nodes_(rules_.plan, head.pool, placements_, checkpoints_, head.sessions),
      leases_(rules_, trials_, scheduler_.scheduler(), events_, budget_, placements_, nodes_, agenda_),
      starter_(rules_, clock_, head.tokens, pool_, revision_, journal_, trials_, checkpoints_, histories_,
               leases_, nodes_),
      reports_(rules_, clock_, journal_, trials_, histories_, checkpoints_, leases_, nodes_, patterns_,
               health_),
      interruptions_(rules_.plan, clock_, pool_, checkpoints_, nodes_, agenda_),
      closer_(rules_, clock_, pool_, placements_, journal_, trials_, checkpoints_, nodes_, lifecycle_,
              failures_, health_, kept_, agenda_),
      reviewer_(trials_, interruptions_, leases_, nodes_, closer_, lifecycle_),
      workers_(clock_, placements_, trials_, starter_, reports_, interruptions_, nodes_, lifecycle_,
               failures_, health_, reviewer_),
      appetite_(rules_, trials_, placements_, budget_, scheduler_, searcher_, patterns_, repeater_,
                stagnation_, journal_.record().first_since_change),
      deadline_(rules_, clock_, pool_, trials_, placements_, checkpoints_, budget_, appetite_,
                scheduler_.scheduler(), journal_),
      stocktaker_(rules_, clock_, pool_, trials_, placements_, checkpoints_, appetite_,
                  scheduler_.scheduler(), events_, journal_),
      dispatcher_(rules_, head.tokens, head.pool, placements_, appetite_, scheduler_.scheduler(), searcher_,
                  failures_, health_, checkpoints_, journal_, trials_, events_, lifecycle_, starter_,
                  reviewer_),
      steering_(std::move(opening.stored.requests), rules_, clock_, pool_, searcher_, checkpoints_, journal_,
                trials_, lifecycle_, interruptions_, agenda_),
      phase_(opening.purpose == Opening::Purpose::edit ? Phase::edited : Phase::running),
      attach_by_(clock_.now + head.sessions.timeout()),
      explain_at_(clock_.now + kQuietWait) {
  ExperimentRecord& record = journal_.edit();
  if (phase_ == Phase::running) {
    if (record.began_at == 0) record.began_at = clock_.unix_time - record.elapsed;
    if (record.paid_until == 0) record.paid_until = clock_.unix_time;
    record.state = ExperimentState::running;
    record.error.clear();
  }
  record.waiting.clear();
  for (const std::string& name : opening.stored.workers) journal_.writes().workers[name].reset();

  if (opening.stored.revision) journal_.writes().revisions.push_back(revision_);
  for (std::string& change : opening.changes) journal_.note(Note::Kind::worker, std::move(change));
  if (!opening.remark.empty()) journal_.note(Note::Kind::warning, std::move(opening.remark));
  take_up(opening);
  if (!opening.refusal.empty()) wind_down(ExperimentState::failed, std::move(opening.refusal));
  if (rules_.settings.workdir == Experiment::Workdir::shared) record.clash.clear();
  if (!record.clash.empty()) wind_down(ExperimentState::failed, explain_clash(record.clash));
  apply_requests();
  // Pruning comes last, when it is known which trials go on and which checkpoints their clones need.
  for (Trial& trial : trials_) {
    if (trial.is<Trial::Ended>()) lifecycle_.retire(trial);
    reviewer_.review(trial);
  }
}

void ExperimentCore::take_up(Opening& opening) {
  Stored& stored = opening.stored;
  searcher_.take_up(stored);
  // A large experiment is never in memory twice.
  for (; !stored.trials.empty(); stored.trials.pop_front())
    lifecycle_.take_up(std::move(stored.trials.front()));
  for (AttemptRecord& attempt : stored.attempts) {
    Trial& trial = trials_.at(attempt.trial);
    if (attempt.unconfirmed) {  // Nobody is left to say that it was no preemption.
      trial.suspect_failure();
      lifecycle_.forgive_failure(trial, std::move(attempt), EndReason::head_lost);
      continue;
    }
    // A local worker ended with its head. An attempt that had not started may be fetching a checkpoint that
    // only the old head lent, and it has done no work that this head knows of.
    const bool is_lost = opening.purpose != Opening::Purpose::go_on &&
                         (attempt.local || attempt.program.empty() || opening.relearns);
    starter_.take_up(trial, std::move(attempt), rules_.demand.nodes);
    if (is_lost) interruptions_.on_node_lost(trial, 0, AttemptEnding::Kind::head_lost);
  }
  for (Trial& trial : trials_) {
    if (opening.relearns) trials_.save(trial);
    if (phase_ != Phase::edited) lifecycle_.revive(trial);
  }
}

std::optional<std::int64_t> ExperimentCore::checkpoint_iteration(TrialId id) const {
  const CheckpointRecord* checkpoint = checkpoints_.newest(id);
  return checkpoint != nullptr ? std::optional(checkpoint->name.iteration) : std::nullopt;
}

ExperimentView::Placement ExperimentCore::placement(TrialId id) const {
  const Attempt& attempt = trials_.at(id).attempt();
  return {id,
          attempt.id(),
          attempt.record().worker,
          attempt.worker(),
          attempt.workers(),
          attempt.ending() == nullptr && !attempt.record().program.empty()};
}

void ExperimentCore::interrupt() {
  attach_by_ = clock_.now;
  is_interrupted_ = true;
  wind_down(ExperimentState::interrupted);
}

const RequestRecord* ExperimentCore::request(RequestRecord asked) {
  if (const RequestRecord* known = steering_.find(asked.token)) return known;
  const bool is_open = phase_ == Phase::running || phase_ == Phase::edited ||
                       (asked.kind == RequestRecord::Kind::cancel && phase_ < Phase::closing);
  if (!is_open) return nullptr;
  const RequestRecord& accepted = steering_.accept(std::move(asked));
  apply_requests();
  if (phase_ == Phase::edited) conclude_edit();
  if (phase_ == Phase::running && steering_.needs_opening()) begin_handover();
  return &accepted;
}

void ExperimentCore::apply_requests() {
  if (steering_.retries_failed()) health_.forget_failures();
  steering_.apply();
  if (!steering_.is_cancelled()) return;  // That is done when the experiment closes.
  interrupt();
  for (const TrialId id : placements_.trials())
    interruptions_.hand_back(trials_.at(id), EndReason::cancelled, kCancelPatience);
}

// No worker will come to hand an attempt back. The others stay open for the next head.
void ExperimentCore::conclude_edit() {
  while (const std::optional<TrialId> due = agenda_.take_due(clock_.now, false))
    reviewer_.review(trials_.at(*due));
  for (const TrialId id : std::set(placements_.trials())) {
    if (trials_.at(id).attempt().is_leaving()) interruptions_.on_absence(trials_.at(id));
    reviewer_.review(trials_.at(id));
  }
  ExperimentRecord& record = journal_.edit();
  if (totals().in_state(TrialState::pending) > 0 || record.state == ExperimentState::running) {
    record.state = ExperimentState::interrupted;
    record.error.clear();
  }
  if (steering_.is_cancelled() && record.state == ExperimentState::interrupted) {
    lifecycle_.cancel_all();
    record.error = "it was cancelled";
  }
  steering_.finish_cancel();
}

void ExperimentCore::begin_handover() {
  phase_ = steering_.changes_limits() ? Phase::pausing : Phase::handing_over;
  if (phase_ == Phase::handing_over) return;
  for (const TrialId id : placements_.trials()) interruptions_.hand_back(trials_.at(id), EndReason::paused);
}

Seconds ExperimentCore::advance_handover() {
  if (placements_.empty()) phase_ = Phase::handing_over;
  const Seconds wake_at = std::min(agenda_.next_at(), checkpoints_.flush());
  if (phase_ == Phase::handing_over && is_settled() && awaited_edits_ != journal_.edits())
    gate_.then([this, edits = awaited_edits_ = journal_.edits()] { committed_edits_ = edits; });
  return wake_at;
}

ExperimentCore::Handover ExperimentCore::hand_over() {
  Handover handover{.has_worked = has_worked_,
                    .is_interrupted = is_interrupted_,
                    .unrecorded = spending_.unrecorded(),
                    .scheduler_choices = stocktaker_.announced()};
  for (const TrialId id : placements_.trials()) {
    for (const Attempt::Node& node : trials_.at(id).attempt().nodes()) {
      const std::optional<SlotId> slot = placements_.slot_of(node.token);
      if (!slot || !node.worker) continue;
      handover.nodes.push_back(
          {*node.worker,
           {.attempt = node.token, .slot = *slot, .resources = pool_.slot(*slot).granted},
           node.restoring.has_value()});
      placements_.vacate(node.token);
    }
  }
  return handover;
}

void ExperimentCore::take_over(const Handover& handover) {
  has_worked_ = handover.has_worked;
  if (!handover.unrecorded.empty()) charge({handover.unrecorded});
  stocktaker_.take_as_announced(handover.scheduler_choices);
  for (const Handover::Node& node : handover.nodes) {
    const std::optional<TrialId> id = trial_of(node.held.attempt);
    if (!id) continue;
    Attempt& attempt = trials_.at(*id).attempt();
    if (nodes_.attach(attempt, node.worker, node.held) && node.is_restoring)
      nodes_.begin_restore(attempt.node(attempt.rank_of(node.held.attempt)), *id);
  }
  if (handover.is_interrupted) wind_down(ExperimentState::interrupted);
}

std::optional<Claim> ExperimentCore::claim() const {
  if (phase_ != Phase::running) return std::nullopt;
  Claim claim{rules_.demand, appetite_.wanted(), placements_.concurrency(), 0, rules_.is_low_priority()};
  if (!claim.low) return claim;
  for (const TrialId id : placements_.trials()) {
    const Attempt& attempt = trials_.at(id).attempt();
    claim.tenants.push_back({id, placements_.slots_of(attempt), attempt.is_leaving()});
  }
  return claim;
}

std::vector<Claim::Tenant> ExperimentCore::movable_trials() const {
  std::vector<Claim::Tenant> movable;
  if (!is_placing() || !rules_.demand.spot || rules_.is_low_priority() ||
      urgency() >= scaling::Urgency::behind)
    return movable;
  for (const TrialId id : placements_.trials()) {
    const Attempt& attempt = trials_.at(id).attempt();
    if (checkpoints_.newest(id) != nullptr)
      movable.push_back({id, placements_.slots_of(attempt), attempt.is_leaving()});
  }
  return movable;
}

std::int64_t ExperimentCore::trials_on(WorkerId worker, bool only_leaving) const {
  return std::ranges::count_if(placements_.trials_on(worker), [&](TrialId id) {
    const Attempt& attempt = trials_.at(id).attempt();
    return !attempt.record().waiting && (!only_leaving || attempt.is_leaving());
  });
}

void ExperimentCore::move_saved_trials(WorkerId worker) {
  for (const TrialId id : is_placing() ? placements_.trials_on(worker) : std::vector<TrialId>()) {
    if (checkpoints_.newest(id) != nullptr) interruptions_.hand_back(trials_.at(id), EndReason::paused);
  }
}

void ExperimentCore::on_joined(WorkerId worker, std::int64_t workers_named, bool is_news) {
  if (phase_ >= Phase::closing) return;
  const std::string& name = pool_.worker(worker).name;
  const msg::Machine& machine = pool_.worker(worker).machine;
  journal_.writes().workers[name] = {name,         machine.host, machine.pid, machine.resources,
                                     machine.spot, machine.type, machine.zone};
  journal_.edit().workers_named = workers_named;
  record_machine(worker);
  health_.on_joined();
  if (!is_news) return;
  if (!machine.local) {
    const std::string source = (machine.type.empty() ? "" : " as " + machine.type) +
                               (machine.zone.empty() ? "" : " in " + machine.zone);
    journal_.note(Note::Kind::worker, fmt::format("worker {} joined from {}{}", name, machine.host, source),
                  {}, name);
  }
  if (machine.resources.total(kGpu) > 0 && rules_.demand.each.total(kGpu) == 0 &&
      journal_.first_time(Journal::Warning::idle_gpus)) {
    journal_.note(
        Note::Kind::warning,
        fmt::format("worker {} has a GPU, but trials ask for none and will see none; set resources.gpu",
                    name));
  }
}

void ExperimentCore::record_machine(WorkerId worker) {
  const Pool::Worker& known = pool_.worker(worker);
  journal_.writes().machines.push_back(
      {known.name, known.machine.host, known.health, known.reason, known.machine.type, known.machine.zone});
}

void ExperimentCore::on_health(WorkerId worker, bool hands_back) {
  if (phase_ >= Phase::closing) return;
  record_machine(worker);
  const Pool::Worker& changed = pool_.worker(worker);
  const bool is_sick = changed.health == Health::set_aside;
  journal_.note(is_sick ? Note::Kind::warning : Note::Kind::worker,
                is_sick ? fmt::format("worker {} is set aside, and its failures do not count, since {}",
                                      changed.name, changed.reason)
                        : fmt::format("worker {} is draining: {}", changed.name, changed.reason),
                {}, changed.name);
  if (hands_back) is_sick ? workers_.forgive_sick(worker) : workers_.drain(worker);
}

void ExperimentCore::revise(const Revision& parts, double changed_at) {
  if (phase_ != Phase::running && phase_ != Phase::winding_down) return;
  if (!is_change(revision_.parts, parts)) {
    if (add_optional_parts(revision_.parts, parts)) journal_.writes().revisions.push_back(revision_);
    return;
  }
  journal_.note(Note::Kind::warning,
                fmt::format("the code has changed, in {}; attempts from now on are of revision {}, and their "
                            "results are ranked with the old ones",
                            changes_between(revision_.parts, parts), revision_.number + 1));
  revision_ = {revision_.number + 1, parts};
  journal_.writes().revisions.push_back(revision_);
  // An attempt that was placed before the change may have begun after it. A new process has then read the new
  // code, but a reused one has not.
  if (!rules_.settings.trainable.empty() && rules_.settings.reuse_runners) return;
  for (Trial& trial : trials_) {
    if (trial.revise(revision_.number, changed_at)) trials_.save(trial);
  }
}

void ExperimentCore::on_availability(WorkerId worker) {
  if (phase_ >= Phase::closing) return;
  const Pool::Worker& changed = pool_.worker(worker);
  const auto say = [&](Note::Kind kind, const char* what) {
    journal_.note(kind, fmt::format("worker {} {}", changed.name, what), {}, changed.name);
  };
  if (changed.availability == msg::Availability::open)
    return say(Note::Kind::worker, "has room on its disk again");
  if (changed.availability == msg::Availability::full)
    return say(Note::Kind::warning, "has a full disk, and takes no trials until there is room");
  say(Note::Kind::worker, "has a notice");
  workers_.on_notice(worker);
}

void ExperimentCore::on_lost(WorkerId worker, const std::string& why) {
  if (phase_ >= Phase::closing) return;
  const Pool::Worker& lost = pool_.worker(worker);
  const bool noticed = lost.availability == msg::Availability::leaving || lost.retired;
  journal_.note(Note::Kind::worker,
                noticed && placements_.trials_on(worker).empty()
                    ? fmt::format("worker {} has left", lost.name)
                    : fmt::format("worker {} is lost: {}", lost.name, why),
                {}, lost.name);
  journal_.writes().workers[lost.name].reset();
  workers_.on_lost(worker, noticed || lost.eviction);
  explain_at_ = clock_.now + kQuietWait;
}

std::optional<TrialId> ExperimentCore::on_message(WorkerId worker, AttemptId token,
                                                  const msg::ToHead& message) {
  // The worker says it again in its next session, which begins when the experiment has been reopened.
  if (phase_ == Phase::handing_over && !std::holds_alternative<msg::Log>(message)) return trial_of(token);
  if (const auto* ended = std::get_if<msg::Ended>(&message);
      ended != nullptr && ended->how == msg::Ended::How::finished) {
    if (const std::optional<TrialId> id = trial_of(token); id && trials_.at(*id).is<Trial::Placed>())
      stocktaker_.on_ended(ended->seconds - trials_.at(*id).attempt().record().step_seconds);
  }
  const std::optional<TrialId> trial = workers_.on_message(worker, token, message);
  if (!trial) return trial;
  if (const auto* ended = std::get_if<msg::Ended>(&message)) {
    dispatcher_.on_ended(*ended);
    if (ended->how == msg::Ended::How::refused)
      wind_down(ExperimentState::failed,
                fmt::format("trial {}: {}", static_cast<std::int64_t>(*trial), ended->cause));
  }
  if (const auto* write = std::get_if<msg::Rewritten>(&message)) check_sharing(worker, *write);
  if (std::holds_alternative<msg::UnusedGpu>(message) && journal_.first_time(Journal::Warning::unused_gpu)) {
    journal_.note_on(
        *trial, Note::Kind::warning,
        fmt::format("was given a GPU on {}, but has none open, so it seems to train on the CPU; check the "
                    "driver with `nvidia-smi`, and that its framework is built for GPUs",
                    pool_.worker(worker).name),
        pool_.worker(worker).name);
  }
  if (std::holds_alternative<msg::CannotSave>(message) && !std::exchange(cannot_save_, true))
    journal_.note(Note::Kind::warning,
                  "the trainable has no save(), so a trial that loses its worker starts again");
  return trial;
}

void ExperimentCore::check_sharing(WorkerId worker, const msg::Rewritten& write) {
  std::set<TrialId> suspects = placements_.trials();
  for (const TrialId id : trials_.ready()) {  // Its worker may have been lost before it could say so.
    if (!trials_.at(id).is_fresh()) suspects.insert(id);
  }
  if (!journal_.record().clash.empty() ||
      !shared_files_.on_rewritten(worker, pool_.worker(worker).machine.host, write, suspects))
    return;
  journal_.edit().clash = write.path;
  wind_down(ExperimentState::failed, explain_clash(write.path));
}

void ExperimentCore::on_arrived(TransferId transfer) {
  if (const std::optional<TrialId> id = checkpoints_.on_arrived(transfer)) reviewer_.review(trials_.at(*id));
}

void ExperimentCore::on_transfer_failed(TransferId transfer, const std::string& reason) {
  const std::optional<TrialId> id = checkpoints_.on_transfer_failed(transfer);
  if (!id) return;
  interruptions_.on_transfer_failed(trials_.at(*id), reason);
  reviewer_.review(trials_.at(*id));
}

void ExperimentCore::on_published() {
  for (const TrialId id : checkpoints_.on_published()) reviewer_.review(trials_.at(id));
}

void ExperimentCore::on_answer(const Answer& answer) {
  events_.on_answer(answer);
  if (!answer.error.empty()) return wind_down(ExperimentState::failed, answer.error);
  for (const Config& config : answer.configs) reviewer_.review(lifecycle_.create(config));
}

void ExperimentCore::excuse_pause(Seconds seconds) {
  attach_by_ += seconds;
  failures_.excuse_pause(seconds);
  for (const TrialId id : placements_.trials()) interruptions_.excuse_pause(trials_.at(id), seconds);
}

Seconds ExperimentCore::review() {
  if (phase_ >= Phase::closing || phase_ == Phase::edited) return kForever;
  if (steering_.is_waiting()) apply_requests();
  if (clock_.now >= attach_by_) {
    attach_by_ = kForever;
    workers_.give_up_on_absent();
  }
  while (const std::optional<TrialId> due = agenda_.take_due(clock_.now, budget_.available()))
    reviewer_.review(trials_.at(*due));
  if (phase_ < Phase::closing) workers_.retry_doubtful();
  if (phase_ == Phase::running) replace_trials();
  while (!searcher_.is_choosing() && !scheduler_.clone_orders().empty())
    reviewer_.review(lifecycle_.create_clone(scheduler_.clone_orders().front()));
  for (const TrialId id : repeater_.take_outranked(false)) checkpoints_.outrank(id);
  // Otherwise a sweep whose environments stay for ever would wait for itself.
  if (rules_.plan.keepable && phase_ == Phase::running && appetite_.wanted() > 0 &&
      pool_.room(rules_.demand, 1) == 0)
    kept_.release_one(rules_.settings.name);
  return std::min(attach_by_, check_limits());
}

void ExperimentCore::replace_trials() {
  if (cannot_save_ && totals().in_state(TrialState::paused) > 0 && scheduler_.scheduler().pauses() &&
      !scheduler_.scheduler().plans()) {
    return wind_down(
        ExperimentState::failed,
        "the scheduler pauses trials, but the trainable has no save(), so each would start again; add "
        "save() and load(), or use a scheduler that only stops trials");
  }
  for (const Replacement& replacement :
       scheduler_.scheduler().paused_to_replace(appetite_.samples_left() == 0)) {
    if (trials_.at(replacement.trial).is<Trial::Paused>()) lifecycle_.replace(replacement);
  }
}

Seconds ExperimentCore::advance(Award* award, const Supply& supply, std::int64_t sharers) {
  if (phase_ >= Phase::closing || phase_ == Phase::edited) return kForever;
  if (phase_ == Phase::pausing || phase_ == Phase::handing_over) return advance_handover();
  Seconds wake_at = kForever;
  if (phase_ == Phase::running && rules_.settings.budget.cost) check_money(supply);
  if (phase_ == Phase::running && rules_.settings.deadline) check_late_leader();
  if (phase_ == Phase::running) {
    if (award != nullptr) {
      for (const TrialId id : award->to_yield) interruptions_.hand_back(trials_.at(id), EndReason::notice);
    }
    const Seconds restock_at = stocktaker_.review(cannot_save_, spending_.time_left(supply));
    dispatcher_.dispatch(award);
    has_worked_ = has_worked_ || !placements_.empty();
    wake_at = std::min(restock_at, explain_wait(award, supply));
    if (has_worked_ || appetite_.wanted() > 0) wake_at = std::min(wake_at, deadline_.review(supply, sharers));
  }
  wake_at = std::min({wake_at, agenda_.next_at(), checkpoints_.flush()});
  if (is_quiet() && (phase_ == Phase::winding_down || appetite_.is_drained())) close();
  return wake_at;
}

Seconds ExperimentCore::check_limits() {
  if (phase_ != Phase::running) return kForever;
  if (budget_.exhausted()) wind_down(ExperimentState::finished);
  if (patterns_.hopeless() && is_quiet() && totals().in_state(TrialState::pending) == 0 &&
      !appetite_.is_drained()) {
    wind_down(ExperimentState::failed,
              fmt::format("the first {} trials all failed in the same way, so no more were started",
                          patterns_.failed().size()));
  }

  const auto& limit = rules_.settings.budget.time;
  if (!limit) return kForever;
  const Seconds left = limit->count() - journal_.elapsed();
  if (left <= 0) {
    wind_down(ExperimentState::finished);
    return kForever;
  }
  if (clock_.now >= record_time_at_) {
    journal_.edit();
    record_time_at_ = clock_.now + kTimeResolution;
  }
  return std::min(clock_.now + left + 1e-6, record_time_at_);
}

// The running steps must end and be saved while there is money to pay for that.
void ExperimentCore::check_money(const Supply& supply) {
  const Seconds left = spending_.time_left(supply);
  // An upload is tried for so long. It is not cut short for money, since that would lose the outputs.
  const Seconds upload = rules_.plan.delivers ? 20 : 0;
  const auto needs_the_rest = [&](TrialId id) { return time_to_leave(trials_.at(id)) + upload >= left; };
  if (left > 0 && (left == kForever || std::ranges::none_of(placements_.trials(), needs_the_rest))) return;
  for (const TrialId id : placements_.trials())
    interruptions_.hand_back(trials_.at(id), EndReason::paused,
                             std::max(left + 0.5, upload > 0 ? patience_with(trials_.at(id)) : 0));
  wind_down(ExperimentState::finished);
}

// A scheduler may name one late leader after another, and the forecast keeps time for only one.
void ExperimentCore::check_late_leader() {
  if (!placements_.empty() || totals().in_state(TrialState::completed) == 0) return;
  const std::optional<TrialId> id = appetite_.late_leader();
  if (!id || !deadline_.is_too_near_for(trials_.at(*id)) || !why_no_answer(*this).empty()) return;
  journal_.note(
      Note::Kind::warning,
      fmt::format("trial {} stays paused, since it could not reach its end before the deadline; run "
                  "the experiment again to train it",
                  static_cast<std::int64_t>(*id)));
  has_worked_ = true;
  phase_ = Phase::winding_down;
}

Seconds ExperimentCore::explain_wait(const Award* award, const Supply& supply) {
  const bool alone = pool_.workers().empty();
  if (alone && supply.problem.empty() && clock_.now < explain_at_) return explain_at_;
  const bool idle = placements_.slots().empty();
  const bool has_room = award != nullptr ? !award->places.empty() : pool_.room(rules_.demand, 1) > 0;
  std::string reason;
  if (alone || (!has_room && (idle || !supply.problem.empty()) && appetite_.wanted() > 0)) {
    if (idle) reason = why_nothing_runs(rules_, pool_, kept_, supply, award != nullptr);
    if (!supply.problem.empty()) reason += (reason.empty() ? "" : "; ") + supply.problem;
  }
  if (reason == journal_.record().waiting) return kForever;
  // Taking turns is not worth a note each time.
  if (!reason.empty() && (award == nullptr || !has_worked_)) journal_.note(Note::Kind::warning, reason);
  journal_.edit().waiting = std::move(reason);
  return kForever;
}

void ExperimentCore::wind_down(ExperimentState outcome, std::string error) {
  if (phase_ == Phase::handing_over || phase_ == Phase::edited)
    return;  // The next core finds the cause again.
  const bool was_running = phase_ <= Phase::pausing;
  // A spent budget does not make a success of a run that fails while its trials are being saved.
  if (!was_running && (outcome != ExperimentState::failed || outcome_ != ExperimentState::finished)) return;
  outcome_ = outcome;
  error_ = std::move(error);
  if (!was_running) return;
  phase_ = Phase::winding_down;
  if (outcome == ExperimentState::finished && has_worked_)
    journal_.note(Note::Kind::worker, "the budget is spent");
  for (const TrialId id : placements_.trials()) {
    Trial& trial = trials_.at(id);
    interruptions_.hand_back(trial, EndReason::paused, is_out_of_time() ? patience_with(trial) : kForever);
  }
}

bool ExperimentCore::is_out_of_time() const {
  const auto& limit = rules_.settings.budget.time;
  return limit && journal_.elapsed() >= limit->count();
}

bool ExperimentCore::is_quiet() const {
  return placements_.empty() && failures_.empty() && checkpoints_.idle() && !searcher_.is_asking() &&
         scheduler_.clone_orders().empty() && !steering_.is_waiting();
}

void ExperimentCore::close() {
  phase_ = Phase::closing;
  const bool cancelled = steering_.is_cancelled();
  cancelled ? lifecycle_.cancel_all() : lifecycle_.suspend_all();
  steering_.finish_cancel();
  if (outcome_ == ExperimentState::finished) {
    if (stagnation_.is_out_of_patience() && has_worked_) {
      journal_.note(Note::Kind::worker,
                    fmt::format("the patience is spent: {} trials in a row brought no gain",
                                rules_.settings.patience.trials.value_or(0)));
    }
    for (const TrialId id : repeater_.take_outranked(true)) checkpoints_.outrank(id);
    error_ = why_no_answer(*this);
    if (!error_.empty()) outcome_ = ExperimentState::failed;
    for (std::string& hint : has_worked_ ? crowded_edges(*this) : std::vector<std::string>())
      journal_.note(Note::Kind::worker, std::move(hint));
  }
  const auto has_completed = [&](TrialId id) {
    return trials_.at(id).record().state == TrialState::completed;
  };
  if (const auto path = shared_files_.model_in_common(has_completed);
      path && outcome_ == ExperimentState::finished) {
    outcome_ = ExperimentState::failed;
    error_ = explain_clash(journal_.edit().clash = *path);
  }
  if (has_worked_ && outcome_ == ExperimentState::finished) deadline_.on_finished();
  spending_.record();
  journal_.stop_clock();
  ExperimentRecord& record = journal_.edit();
  record.state = outcome_;
  record.error = cancelled && error_.empty() ? "it was cancelled" : error_;
  record.waiting.clear();
  for (const auto& [id, worker] : pool_.workers()) journal_.writes().workers[worker.name].reset();
  gate_.then([this] { phase_ = Phase::over; });
}

void ExperimentCore::check_invariants() const {
  for (const Trial& trial : trials_) {
    check_trial(trial, checkpoints_, scheduler_);
    check_placement(trial, placements_, pool_);
  }
  check_sums(trials_, budget_);
}

}  // namespace ratchet::core

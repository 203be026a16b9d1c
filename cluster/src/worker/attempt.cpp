#include "worker/attempt.hpp"

#include <algorithm>
#include <fstream>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "job/proxy.hpp"
#include "os/gpus.hpp"
#include "os/process_tree.hpp"
#include "script/private_folder.hpp"

namespace ratchet::worker {
namespace {

using How = msg::Ended::How;
using Kind = RunnerEvent::Kind;

constexpr Seconds kHelloWarning = 30;
/// Imports from a network file system can take minutes. A `step_timeout` shortens it.
constexpr Seconds kHelloLimit = 600;

struct Diagnosis {
  std::string text;
  bool damage = false;
  bool out_of_room = false;
  How how = How::failed;
};

/// As PyTorch, TensorFlow and JAX say it.
bool tells_of_full_gpu(std::string_view text) {
  return text.find("CUDA out of memory") != std::string_view::npos ||
         text.find("CUDA error: out of memory") != std::string_view::npos ||
         text.find("RESOURCE_EXHAUSTED: Out of memory") != std::string_view::npos ||
         text.find("OOM when allocating") != std::string_view::npos;
}

Diagnosis diagnose(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const transfer::DamagedFile& damage) {
    return {damage.what(), true};
  } catch (const std::system_error& error) {
    const int code = error.code().value();
    const bool is_workers = code == EMFILE || code == ENFILE || code == ENOMEM || code == EAGAIN;
    return {error.what(), false, code == ENOSPC || code == EDQUOT, is_workers ? How::unable : How::failed};
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

}  // namespace

Attempt::Attempt(WorkerServices& services, std::shared_ptr<const Plan> plan, msg::Start start)
    : services_(services),
      plan_(std::move(plan)),
      start_(std::move(start)),
      id_(start_.attempt),
      folder_(plan_->program.folder) {
  services_.loop.post(lifetime_.guard([this] { prepare(); }));
}

Attempt::~Attempt() {
  services_.cache.cancel_downloads(id_);
  if (watcher_) watcher_->remove(id_);
}

void Attempt::prepare() {
  const auto then = [this](bool is_checkpoint) {
    ++downloads_;
    return lifetime_.guard(
        [this, is_checkpoint](const std::exception_ptr& error) { on_downloaded(error, is_checkpoint); });
  };
  repairs_before_ = services_.cache.repair();
  std::error_code ignored;
  const bool copied = plan_->program.files && !services_.local;
  if (copied)
    folder_ = services_.cache.fetch_files(id_, plan_->experiment, *plan_->program.files, then(false));
  has_folder_ = copied || services_.local || is_directory(folder_, ignored);
  if (!plan_->program.job.empty()) assign();
  redactor_ = services_.runners.commands().redactor(plan_->program, assignment_);
  if (!has_folder_ && !assignment_.needs_proxy()) {
    const std::filesystem::path program = plan_->program.argv.front();
    if (!plan_->program.script && program.is_relative() && program.has_parent_path() &&
        !exists(program, ignored))
      return fail(
          {How::failed, fmt::format("this worker has no folder {}; list {} under `files` to have it sent",
                                    folder_.string(), program.string())});
    folder_ = std::filesystem::current_path(ignored);
  }
  if (start_.restore) restore_ = services_.cache.restore(id_, *start_.restore, then(true));
  if (downloads_ == 0) acquire_runner();
}

void Attempt::assign() {
  const Program& program = plan_->program;
  std::error_code unreadable;
  job::Launch launch{
      .trial = start_.trial,
      .gpus = start_.resources.devices(kGpu),
      .work_dir = services_.cache.work_dir(id_),
      .project = has_folder_ ? folder_.string() : "",
      .origin = std::filesystem::is_directory(program.folder, unreadable) ? program.folder : "",
      .state_dir = program.script ? program.script->dir : "",
      .cloud = services_.cloud,
      .only_uploads = msg::holds_outputs(start_.memo)};
  try {
    launch.spec = job::Spec::from_json(program.job);
  } catch (const std::exception& error) {
    ++downloads_;  // so that no runner is acquired
    return services_.loop.post(lifetime_.guard([this, why = std::string(error.what())] {
      fail({How::failed, "its settings cannot be read: " + why});
    }));
  }
  const bool saves = plan_->cadence != Plan::Cadence::never;
  launch.saves_exports = saves && launch.spec.is_job && launch.state_dir.empty();
  launch.carries_exports = saves && !launch.saves_exports && !launch.spec.exports.empty();
  assignment_ = {std::make_shared<job::Launch>(std::move(launch)), start_.node};
}

void Attempt::on_downloaded(const std::exception_ptr& error, bool is_checkpoint) {
  if (failed_) return;
  if (error) {
    const Diagnosis why = diagnose(error);
    if (why.damage && is_checkpoint) return fail({How::damaged, why.text});
    return fail({How::failed, fmt::format("its {} could not be fetched: {}",
                                          is_checkpoint ? "checkpoint" : "files", why.text)},
                why.out_of_room);
  }
  if (--downloads_ == 0) acquire_runner();
}

void Attempt::prepare_folders() {
  const Program& program = plan_->program;
  const std::filesystem::path work_dir = services_.cache.work_dir(id_);
  if (program.script && program.script->dir.empty()) {
    assignment_.state = state_.emplace(start_, work_dir, restore_).path();
    assignment_.state_alias = state_->alias();
    if (restore_) restore_ = assignment_.state;
  }
  if (program.script || program.workdir != setting::Workdir::own) return;
  script::mirror_project(folder_, work_dir / "project");
  folder_ = work_dir / "project";
  if (!assignment_.launch) return;
  job::Launch launch = *assignment_.launch;
  launch.project = folder_;
  assignment_.launch = std::make_shared<job::Launch>(std::move(launch));
}

// Under `workdir: private` a trial can still reach the project's large files, through their links.
void Attempt::watch_workdir() {
  if (!has_folder_ || plan_->program.workdir == setting::Workdir::shared || plan_->objective.metric.empty())
    return;
  std::shared_ptr<WorkdirWatcher>& shared = services_.watchers[plan_->experiment];
  if (!shared) {
    services_.watchers_place = {};
    shared = std::make_shared<WorkdirWatcher>(
        services_.loop, plan_->program, folder_,
        [&core = services_.core](msg::Rewritten write) { core.on_rewritten(std::move(write)); });
  }
  watcher_ = shared;
  watcher_->add(id_);
  std::erase_if(services_.watchers, [](const auto& entry) { return entry.second->is_idle(); });
}

void Attempt::acquire_runner() {
  try {
    watch_workdir();
    prepare_folders();
  } catch (const std::system_error&) {
    const Diagnosis why = diagnose(std::current_exception());
    return fail({why.how, why.text}, why.out_of_room);
  }
  Runner::Listener listener{[this](RunnerEvent& event) { on_event(event); },
                            [this](std::string_view bytes) { on_output(bytes); },
                            [this](const Runner::Death& death) { on_death(death); }};
  services_.runners.acquire(
      {plan_, folder_, start_.resources, assignment_, start_.revision}, std::move(listener),
      lifetime_.watch(), [this](const std::exception_ptr& error, RunnerPool::PooledRunner pooled) {
        if (error) return fail({diagnose(error).how, diagnose(error).text});
        pooled_ = std::move(pooled);
        if (start_.resources.lists(kMemory)) guard_memory();
        if (pooled_.saves) return begin();
        if (assignment_.needs_proxy()) return;  // an import or a pull may take any time
        hello_timer_ = std::make_unique<os::Timer>(services_.loop, [this] { on_no_hello(); });
        hello_timer_->set_in(kHelloWarning);
      });
}

void Attempt::on_output(std::string_view bytes) {
  // A script's error is only in its output, where a later result shows that it was not the last word.
  if (plan_->program.script && start_.resources.lists(kGpu) && tells_of_full_gpu(bytes))
    has_filled_gpu_ = true;
  services_.core.on_output(id_, redactor_.pass(bytes));
}

void Attempt::guard_memory() {
  const bool has_container = assignment_.launch && !assignment_.launch->spec.image.empty();
  memory_.emplace(services_.loop, *pooled_.runner, start_.resources.memory_bytes(),
                  has_container ? job::FolderLayout(*assignment_.launch).container_pid_file() : "",
                  [this](std::string cause) { fail(out_of_memory(std::move(cause))); });
}

logic::Breakdown Attempt::out_of_memory(std::string cause) const {
  return {plan_->rejects_out_of_memory ? How::infeasible : How::failed, std::move(cause)};
}

void Attempt::on_no_hello() {
  if (awaiting_ != Awaiting::hello || failed_) return;
  const std::string& program = plan_->program.argv.front();
  const Seconds limit = std::clamp(10 * plan_->step_timeout, kHelloWarning, kHelloLimit);
  if (std::exchange(warned_, true) || limit == kHelloWarning)
    return fail(
        {How::failed, fmt::format("`{}` is no trainable: it ran for {:g} s without calling ratchet::serve",
                                  program, limit)});
  services_.warn(fmt::format("`{}` has run for {:g} s without calling ratchet::serve; is it a trainable?",
                             program, kHelloWarning));
  hello_timer_->set_in(limit - kHelloWarning);
}

void Attempt::begin() {
  order(Awaiting::ready, start_order(start_, thread_count(start_.resources), services_.cache.work_dir(id_),
                                     restore_, services_.lessons[plan_->experiment]));
  if (start_.resources.lists(kGpu) && !msg::holds_outputs(start_.memo) && !os::has_gpu_driver()) {
    has_checked_gpu_ = true;
    services_.core.on_unused_gpu(id_);
  }
  services_.core.on_launched(id_, pooled_.saves.value_or(false), pooled_.program);
}

// By its first result a framework has opened the driver, unless it has fallen back on the CPU.
void Attempt::check_gpu_use() {
  if (std::exchange(has_checked_gpu_, true) || !start_.resources.lists(kGpu) || !pooled_.runner) return;
  std::vector<pid_t> processes = pooled_.runner->processes();
  if (pid_t first = 0; assignment_.launch &&
                       std::ifstream(job::FolderLayout(*assignment_.launch).container_pid_file()) >> first)
    processes = os::family_of(first);
  if (!os::may_use_gpu(processes)) services_.core.on_unused_gpu(id_);
}

void Attempt::order(Awaiting answer, std::string_view text) {
  awaiting_ = answer;
  if (pooled_.runner) pooled_.runner->send(text);
}

void Attempt::run(const logic::RunOrder& steps) {
  until_ = steps.until;
  order(Awaiting::idle, run_order(steps));
}

void Attempt::halt() { order(awaiting_, kHaltOrder); }

void Attempt::deliver() { order(Awaiting::delivered, job::kDeliverOrder); }

void Attempt::close() { order(Awaiting::ended, kEndOrder); }

void Attempt::save(std::int64_t number, bool of_outputs) {
  saving_ = number;
  try {
    order(Awaiting::saved, save_order(services_.cache.begin_save(id_, number), of_outputs));
  } catch (const std::system_error&) {
    services_.loop.post(lifetime_.guard([this, why = diagnose(std::current_exception())] {
      fail({why.how, why.text}, why.out_of_room);
    }));
  }
}

// The core may destroy this object in answer to anything, so each case ends with its call.
void Attempt::on_event(RunnerEvent& event) {
  const auto is = [&](Kind kind, Awaiting awaited) { return event.kind == kind && awaiting_ == awaited; };
  if (event.kind == Kind::result) check_gpu_use();
  if (plan_->program.script && awaiting_ == Awaiting::idle && on_script_event(event)) return;
  if (is(Kind::result, Awaiting::idle)) {
    if (start_.progress.iteration() + ++results_ > until_)
      return fail({How::failed, "its runner took more steps than it was told to"});
    return services_.core.on_result(id_, event.metrics, event.seconds);
  }
  if (event.kind == Kind::error) return on_error(event);
  if (event.kind == Kind::died) return on_death({event.message, event.notice});
  if (is(Kind::delivered, Awaiting::delivered)) {
    awaiting_ = Awaiting::nothing;
    return services_.core.on_delivered(id_, redactor_.clean(event.message));
  }
  if (is(Kind::hello, Awaiting::hello)) {
    pooled_.saves = event.saves;
    return begin();
  }
  if (is(Kind::saved, Awaiting::saved)) return on_saved(event);
  if (is(Kind::ended, Awaiting::ended)) {
    pooled_.runner->read_output();
    memory_.reset();
    if (plan_->program.script && start_.node.rank == 0 && !event.memo.empty())
      services_.lessons[plan_->experiment] = event.memo;
    if (event.reusable && plan_->program.reuse && !assignment_.needs_proxy() &&
        plan_->program.workdir != setting::Workdir::own)
      services_.runners.release(std::move(pooled_));
    dismiss(true);
    return services_.core.on_closed(id_);
  }
  if (!is(Kind::ready, Awaiting::ready) && !is(Kind::idle, Awaiting::idle) &&
      !is(Kind::cannot_save, Awaiting::saved) && !is(Kind::unchanged, Awaiting::saved))
    return fail({How::failed, "its runner sent an event out of turn"});
  awaiting_ = Awaiting::nothing;
  if (event.kind == Kind::ready) return services_.core.on_ready(id_);
  if (event.kind == Kind::idle) return services_.core.on_idle(id_, event.as_idle());
  services_.cache.cancel_save(id_, saving_);
  if (event.kind == Kind::unchanged) return services_.core.on_unchanged(id_);
  services_.core.on_cannot_save(id_);
}

/// False if it is not one of the events that only a script's runner sends during a run.
bool Attempt::on_script_event(const RunnerEvent& event) {
  logic::WorkerCore& core = services_.core;
  switch (event.kind) {
    case Kind::result:
      has_filled_gpu_ = false;
      core.on_result(id_, event.metrics, event.seconds, event.iteration);
      return true;
    case Kind::amendment:
      core.on_amendment(id_, event.metrics);
      return true;
    case Kind::withdrawal:
      core.on_withdrawal(id_, event.at);
      return true;
    case Kind::vacated:
      if (watcher_) watcher_->remove(id_);
      core.on_vacated(id_);
      return true;
    default:
      return false;
  }
}

void Attempt::on_saved(const RunnerEvent& event) {
  // A stream that runs out of room fails silently, and leaves a checkpoint that only looks whole.
  if (services_.cache.nearly_full()) return fail({How::failed, {}}, true);
  awaiting_ = Awaiting::nothing;
  WorkerServices& services = services_;
  const AttemptId id = id_;
  const std::int64_t number = saving_;
  const std::int64_t repairs = repairs_before_;
  services.core.on_saved(id, plan_->program.script ? std::optional(event.as_script_save()) : std::nullopt,
                         event.memo);
  services.cache.pack(
      id, number, [&services, id, number, repairs](const std::exception_ptr& error, Contents contents) {
        if (!error) return services.core.on_packed(id, number, std::move(contents));
        const Diagnosis why = diagnose(error);
        services.core.on_unpackable(id, number,
                                    {services.cache.repair() > repairs ? How::unable : why.how,
                                     "its checkpoint cannot be used: " + why.text});
      });
}

void Attempt::on_error(const RunnerEvent& error) {
  if (error.infeasible) return fail({How::infeasible, error.message}, false, true);
  if (error.refused) return fail({How::refused, error.message});
  const bool says_full = (awaiting_ == Awaiting::saved || plan_->program.script) &&
                         (error.message.find("No space left on device") != std::string::npos ||
                          error.message.find("Disk quota exceeded") != std::string::npos);
  fail({error.notice ? How::notice : How::failed,
        plan_->program.script || error.hook.empty()
            ? error.message
            : fmt::format("{}() threw: {}", error.hook, error.message)},
       says_full, true);
}

void Attempt::on_death(const Runner::Death& death) {
  const How how = death.notice ? How::notice : How::failed;
  if (plan_->program.script && assignment_.needs_proxy())
    return fail({how, "its runner " + death.how}, false, true);
  const std::string& program = plan_->program.argv.front();
  const char* hook = awaiting_ == Awaiting::ready   ? (restore_ ? "in setup() or load()" : "in setup()")
                     : awaiting_ == Awaiting::idle  ? "in step()"
                     : awaiting_ == Awaiting::saved ? "in save()"
                                                    : "between steps";
  fail({how,
        awaiting_ == Awaiting::hello
            ? fmt::format("`{}` {} before it called ratchet::serve; is it a trainable?", program, death.how)
            : fmt::format("`{}` {}, {}", program, death.how, hook)},
       false, true);
}

void Attempt::dismiss(bool may_stay) {
  memory_.reset();
  if (pooled_.runner) pooled_.runner->read_output();
  if (const std::string rest = redactor_.rest(); !rest.empty()) services_.core.on_output(id_, rest);
  if (watcher_) watcher_->remove(id_);
  if (!pooled_.runner || !may_stay || !plan_->keepable || !assignment_.needs_proxy()) {
    pooled_.runner.reset();
    return state_.reset();
  }
  const auto ignore = [](const auto& /*anything*/) {};
  pooled_.runner->listen({ignore, ignore, ignore});
  pooled_.runner->send(job::kDismissOrder);
}

void Attempt::fail(logic::Breakdown breakdown, bool out_of_room, bool may_stay) {
  if (std::exchange(failed_, true)) return;
  if (const std::optional<std::string> cause = memory_ ? memory_->kernel_verdict() : std::nullopt)
    breakdown = out_of_memory(*cause);
  dismiss(may_stay);
  breakdown.cause = redactor_.clean(breakdown.cause);
  if ((breakdown.how == How::failed || breakdown.how == How::damaged) &&
      services_.cache.repair() > repairs_before_)
    breakdown = {How::unable, "the worker's scratch folder was removed"};
  const bool has_own_gpu = start_.resources.total(kGpu) >= kWhole;
  if (breakdown.how == How::failed && has_own_gpu && plan_->rejects_out_of_memory &&
      (has_filled_gpu_ || tells_of_full_gpu(breakdown.cause)))
    breakdown = {How::gpu_full, "it ran out of GPU memory: " + breakdown.cause};
  if (breakdown.how == How::failed && (out_of_room || services_.cache.nearly_full())) {
    breakdown = {How::no_room, "the worker's disk is full"};
    services_.cache.await_room(id_, [&core = services_.core] { core.on_room(); });
  }
  services_.core.on_breakdown(id_, breakdown);
}

}  // namespace ratchet::worker

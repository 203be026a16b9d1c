#include "validate/rehearsal.hpp"

#include <utility>

#include <fmt/format.h>

#include "os/machine.hpp"
#include "script/private_folder.hpp"
#include "worker/program.hpp"

namespace ratchet::validate {
namespace {

namespace fs = std::filesystem;
using Kind = worker::RunnerEvent::Kind;

constexpr std::size_t kOutputKept = 4096;

}  // namespace

Rehearsal::Rehearsal(os::Loop& loop, os::Reaper& reaper, const Plan& plan, const msg::Start& start,
                     std::optional<fs::path> restore)
    : loop_(loop),
      plan_(plan),
      start_(start),
      restore_(std::move(restore)),
      scratch_(fs::temp_directory_path()),
      step_limit_(loop,
                  [this] {
                    end_ = fmt::format("a step took longer than step_timeout, {:g} s", plan_.step_timeout);
                    loop_.stop();
                  }),
      runner_(loop, reaper, command(),
              {[this](worker::RunnerEvent& event) {
                 events_.push_back(std::move(event));
                 loop_.stop();
               },
               [this](std::string_view text) {
                 output_ += redactor_.pass(text);
                 if (output_.size() > kOutputKept) output_.erase(0, output_.size() - kOutputKept);
               },
               [this](const worker::Runner::Death& death) {
                 end_ = "the trainable " + death.how;
                 loop_.stop();
               }}) {}

os::Spawn Rehearsal::command() {
  const Program& program = plan_.program;
  fs::path folder = program.folder;
  worker::Assignment assignment;
  if (!program.job.empty()) {
    assignment.launch =
        std::make_shared<job::Launch>(job::Launch{.spec = job::Spec::from_json(program.job),
                                                  .trial = start_.trial,
                                                  .gpus = start_.resources.devices(kGpu),
                                                  .work_dir = scratch_.path() / "work",
                                                  .project = folder,
                                                  .origin = folder,
                                                  .state_dir = program.script ? program.script->dir : ""});
  }
  if (program.script && program.script->dir.empty()) {
    assignment.state = state_.emplace(start_, scratch_.path() / "work", restore_).path();
    assignment.state_alias = state_->alias();
    if (restore_) restore_ = assignment.state;
  } else if (!program.script && program.workdir == setting::Workdir::own) {
    script::mirror_project(folder, scratch_.path() / "project");
    folder = scratch_.path() / "project";
  }
  const worker::CommandBuilder commands(os::installation() / "share/ratchet/python");
  redactor_ = commands.redactor(program, assignment);
  return commands.command(plan_, commands.program_files(program, folder), folder, start_.resources,
                          assignment);
}

void Rehearsal::start() {
  while (events_.empty() && !end_) loop_.run();
  if (events_.empty()) fail(*end_ + " before it called `serve`");
  is_function_ = !expect(Kind::hello).saves;
  iteration_ = start_.progress.iteration();
  runner_.send(worker::start_order(start_, worker::thread_count(start_.resources), scratch_.path() / "work",
                                   restore_));
  expect(Kind::ready);
}

Metrics Rehearsal::step() {
  step_limit_.set_in(plan_.step_timeout);
  ++iteration_;
  worker::RunnerEvent event;
  do {  // a long step yields now and then
    runner_.send(worker::run_order({.until = iteration_}));
    event = next_event();
  } while (event.kind == Kind::idle && event.unfinished);
  if (event.kind != Kind::result) fail("the trainable gave no result for a step");
  expect(Kind::idle);
  step_limit_.set(kForever);
  return std::move(event.metrics);
}

bool Rehearsal::save(const fs::path& folder) {
  fs::create_directory(folder);
  runner_.send(worker::save_order(folder));
  return next_event().kind == Kind::saved;
}

worker::RunnerEvent Rehearsal::next_event() {
  // A script's runner may itself wait for `step_timeout`, while it ends the script.
  if (plan_.program.script) step_limit_.set_in(2 * plan_.step_timeout);
  while (events_.empty() && !end_) loop_.run();
  if (events_.empty()) fail(*end_);
  worker::RunnerEvent event = std::move(events_.front());
  events_.pop_front();
  if (event.notice) fail("the trainable was sent SIGINT or SIGTERM");
  if (event.kind == Kind::error || event.kind == Kind::died)
    fail((event.hook.empty() ? "" : event.hook + "() failed: ") + event.message, event.infeasible);
  return event;
}

worker::RunnerEvent Rehearsal::expect(Kind kind) {
  worker::RunnerEvent event = next_event();
  if (event.kind != kind) fail("the trainable sent an event out of turn");
  return event;
}

void Rehearsal::fail(const std::string& cause, bool infeasible) {
  runner_.read_output();
  output_ += redactor_.rest();
  const std::string text = redactor_.clean(cause);
  throw Failure(output_.empty() || infeasible ? text : text + "\nIts output ends:\n" + output_, infeasible);
}

}  // namespace ratchet::validate

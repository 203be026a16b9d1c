#include "validate/rehearsal.hpp"

#include <utility>

#include <fmt/format.h>

#include "os/machine.hpp"
#include "worker/program.hpp"

namespace ratchet::validate {
namespace {

namespace fs = std::filesystem;
using Kind = worker::RunnerEvent::Kind;

constexpr std::size_t kOutputKept = 4096;

os::Spawn command_of(const Plan& plan, const Resources& granted) {
  const worker::CommandBuilder commands(os::installation() / "share/ratchet/python");
  const fs::path folder = plan.program.folder;
  return commands.command(plan, commands.program_files(plan.program, folder), folder, granted);
}

}  // namespace

Rehearsal::Rehearsal(os::Loop& loop, os::Reaper& reaper, const Plan& plan, const Resources& granted)
    : loop_(loop),
      plan_(plan),
      scratch_(fs::temp_directory_path()),
      step_limit_(loop,
                  [this] {
                    end_ = fmt::format("a step took longer than step_timeout, {:g} s", plan_.step_timeout);
                    loop_.stop();
                  }),
      runner_(loop, reaper, command_of(plan, granted),
              {[this](worker::RunnerEvent& event) {
                 events_.push_back(std::move(event));
                 loop_.stop();
               },
               [this](std::string_view text) {
                 output_ += text;
                 if (output_.size() > kOutputKept) output_.erase(0, output_.size() - kOutputKept);
               },
               [this](const worker::Runner::Death& death) {
                 end_ = "the trainable " + death.how;
                 loop_.stop();
               }}) {}

void Rehearsal::start(const msg::Start& start, const std::optional<fs::path>& restore) {
  while (events_.empty() && !end_) loop_.run();
  if (events_.empty()) fail(*end_ + " before it called `serve`");
  is_function_ = !expect(Kind::hello).saves;
  iteration_ = start.progress.iteration();
  runner_.send(
      worker::start_order(start, worker::thread_count(start.resources), scratch_.path() / "work", restore));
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
  while (events_.empty() && !end_) loop_.run();
  if (events_.empty()) fail(*end_);
  worker::RunnerEvent event = std::move(events_.front());
  events_.pop_front();
  if (event.notice) fail("the trainable was sent SIGINT or SIGTERM");
  if (event.kind == Kind::error) fail(event.hook + "() failed: " + event.message, event.infeasible);
  return event;
}

worker::RunnerEvent Rehearsal::expect(Kind kind) {
  worker::RunnerEvent event = next_event();
  if (event.kind != kind) fail("the trainable sent an event out of turn");
  return event;
}

void Rehearsal::fail(const std::string& cause, bool infeasible) {
  runner_.read_output();
  throw Failure(output_.empty() || infeasible ? cause : cause + "\nIts output ends:\n" + output_, infeasible);
}

}  // namespace ratchet::validate

#include "validate/script_rehearsal.hpp"

#include <sstream>
#include <utility>

#include "logic/stops.hpp"

namespace ratchet::validate {

using Kind = worker::RunnerEvent::Kind;
using Leave = logic::RunOrder::Leave;

ScriptRehearsal::ScriptRehearsal(Rehearsal& rehearsal, const Plan& plan, std::filesystem::path shelf)
    : rehearsal_(rehearsal), plan_(plan), shelf_(std::move(shelf)) {
  rehearsal_.start();
}

worker::RunnerEvent ScriptRehearsal::run(const logic::RunOrder& order) {
  rehearsal_.order(worker::run_order(order));
  while (true) {
    worker::RunnerEvent event = rehearsal_.next_event();
    if (event.kind == Kind::idle) return event;
    if (event.kind == Kind::withdrawal)
      checkpoints_.erase(checkpoints_.lower_bound(event.at), checkpoints_.end());
    if (event.kind == Kind::amendment && !results_.empty()) results_.rbegin()->second = event.metrics;
    if (event.kind != Kind::result) continue;
    results_[event.iteration.value_or(0)] = std::move(event.metrics);
    seconds_ += event.seconds;
    ++count_;
  }
}

void ScriptRehearsal::save_all() {
  for (bool has_more = plan_.cadence != Plan::Cadence::never; has_more;) {
    const std::filesystem::path folder = shelf_ / std::to_string(saves_++);
    std::filesystem::create_directories(folder);
    rehearsal_.order(worker::save_order(folder));
    const worker::RunnerEvent event = rehearsal_.next_event();
    if (event.kind != Kind::saved) return;
    if (!event.unfinished) checkpoints_[event.at] = {folder, event.memo};
    has_more = event.changed;
  }
}

bool ScriptRehearsal::step() {
  for (const std::int64_t before = count_; count_ == before && !is_settled_;) {
    is_settled_ = run({.until = plan_.stops.iteration, .seconds = 0}).settled;
    save_all();
  }
  return !is_settled_ &&
         !logic::completes(plan_.stops, {.iteration = results_.rbegin()->first}, results_.rbegin()->second);
}

std::vector<std::string> ScriptRehearsal::finish(Leave why) {
  while (!is_settled_) {
    is_settled_ = run({.until = plan_.stops.iteration, .leave = why}).settled;
    save_all();
  }
  rehearsal_.order(worker::kEndOrder);
  std::istringstream text(rehearsal_.expect(Kind::ended).message);
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

}  // namespace ratchet::validate

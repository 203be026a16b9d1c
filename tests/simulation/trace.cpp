#include <array>
#include <map>

#include "messages/overloaded.hpp"
#include "simulation/check.hpp"

namespace ratchet::simulation {
namespace {

// Each is in the order of its enumeration or variant.
constexpr std::array kFaults{"kill a worker",
                             "a worker vanishes",
                             "notice to a worker",
                             "notice to a machine",
                             "notice to a runner",
                             "a crash, then a notice",
                             "evict",
                             "freeze a worker",
                             "partition",
                             "hang up",
                             "fill a disk",
                             "kill the head",
                             "power loss",
                             "freeze the head",
                             "Ctrl-C",
                             "change the code",
                             "damage a checkpoint"};
constexpr std::array kToHead{"Hello", "Available", "Started",    "Results", "Offer",     "CannotSave",
                             "Ended", "Log",       "Withdrawal", "Vacated", "Rewritten", "UnusedGpu"};
constexpr std::array kToWorker{"Welcome", "Plan",     "Start", "Lease",  "Stored", "Received", "Durable",
                               "Finish",  "HandBack", "Drop",  "Logged", "Evict",  "Dismiss"};
constexpr std::array kHows{"finished", "handed_back", "notice",     "unstarted", "no_room", "damaged",
                           "failed",   "timed_out",   "infeasible", "refused",   "unable"};
constexpr std::array kStates{"pending",       "running", "paused",   "completed",
                             "early_stopped", "failed",  "cancelled"};
constexpr std::array kEnds{"finished", "paused", "notice", "worker_lost", "head_lost", "failed", "cancelled"};

template <class Names, class Enum>
const char* word(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

template <class Id>
std::string tag(Id id) {
  return fmt::format("{:04x}", static_cast<std::uint64_t>(id) >> 48);
}

const Overloaded kDetails{
    [](const msg::Hello& hello) { return fmt::format(" {} attempts", hello.attempts.size()); },
    [](const msg::Available& available) {
      return fmt::format(" {}", static_cast<int>(available.availability));
    },
    [](const msg::Results& batch) { return fmt::format(" to {}", batch.results.back().iteration); },
    [](const msg::Offer& offer) {
      return fmt::format(" #{} at {}{}", offer.number, offer.progress.iteration(), offer.mid_step ? "+" : "");
    },
    [](const msg::Ended& ended) { return fmt::format(" {}", word(kHows, ended.how)); },
    [](const msg::Welcome& welcome) { return " " + welcome.name; },
    [](const msg::Start& start) {
      return fmt::format(" trial {} from {} to {}", start.trial, start.progress.iteration(), start.lease);
    },
    [](const msg::Lease& lease) { return fmt::format(" to {}", lease.until); },
    [](const auto& other) {
      if constexpr (requires { other.number; }) return fmt::format(" #{}", other.number);
      return std::string();
    }};

/// Workers and attempts go by the first digits of their ids.
class Trace final : public Check {
 public:
  using Check::Check;

  void on_head_started(bool retry_failed) override {
    say(fmt::format("HEAD starts, with {} samples of {} iterations{}", seen.settings.num_samples.value_or(0),
                    last_iteration(seen.settings), retry_failed ? ", and retries failed trials" : ""));
  }
  void on_fault(Fault fault) override { say(fmt::format("FAULT {}", word(kFaults, fault))); }
  void on_note(const core::Note& note) override { say("note: " + note.text); }
  void on_exit(simulate::Worker& worker) override { say(tag(worker.id()) + " is gone"); }
  void on_sent(const msg::HeadFrame& frame) override { show(frame, "<-", kToWorker); }
  void on_sent(const msg::WorkerFrame& frame) override { show(frame, "->", kToHead); }

  void on_removed(const core::CheckpointName& name) override { say("removed " + shown(name)); }
  void on_launch(const simulate::Worker& worker, const msg::Start& start) override {
    say(fmt::format("{} launches {}", tag(worker.id()), tag(start.attempt)));
  }
  void on_step(const msg::Start& start, std::int64_t iteration) override {
    say(fmt::format("{} (trial {}) has stepped to {}", tag(start.attempt), start.trial, iteration));
  }
  void on_breakdown(const msg::Start& start, const logic::Breakdown& breakdown) override {
    say(fmt::format("{} (trial {}) {}: {}", tag(start.attempt), start.trial, word(kHows, breakdown.how),
                    breakdown.cause));
  }

  void before_commit(const core::Writes& writes) override {
    std::string text = "commit";
    for (const auto& [id, trial] : writes.trials)
      text += fmt::format(" [trial {} {} at {}]", number(id), word(kStates, trial.state),
                          trial.progress.iteration());
    for (const auto& [key, attempt] : writes.attempts) {
      if (attempt && attempt->end)
        text += fmt::format(" [{} {}]", tag(attempt->id), word(kEnds, *attempt->end));
    }
    for (const auto& [name, row] : writes.checkpoints)
      text += fmt::format(" [{}{}]", row ? '+' : '-', shown(name));
    say(text);
  }

 private:
  static std::string shown(const core::CheckpointName& name) {
    return fmt::format("{}/{}.{}", number(name.trial), name.iteration, name.part);
  }

  void say(const std::string& text) const { fmt::print("{:11.6f} {}\n", seen.cluster.timeline.now(), text); }

  template <class Frame, class Names>
  void show(const Frame& frame, const char* arrow, const Names& names) const {
    if (frame.messages.empty() && frame.stamp.number != 0) return;
    std::string text = fmt::format("{} {} head {}.{}", tag(frame.stamp.worker), arrow, frame.stamp.session,
                                   frame.stamp.number);
    for (const auto& message : frame.messages) {
      const auto describe = [&](const auto& content) {
        text += fmt::format(" [{}", names.at(message.index()));
        if constexpr (requires { content.attempt; }) text += ' ' + tag(content.attempt);
        text += kDetails(content) + ']';
      };
      std::visit(describe, message);
    }
    say(text);
  }
};

}  // namespace

std::unique_ptr<Check> trace(const Evidence& evidence) { return std::make_unique<Trace>(evidence); }

}  // namespace ratchet::simulation

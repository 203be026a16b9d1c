// The head's CPU time per event, with 100 to 10,000 simulated workers.

#include <cstdint>
#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "simulate/cluster.hpp"

namespace ratchet::bench {
namespace {

Seconds cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

/// What two readings of the clock take by themselves.
Seconds cost_of_timing() {
  constexpr int kReadings = 100'000;
  const Seconds begin = cpu_time();
  for (int i = 0; i < kReadings; ++i) cpu_time();
  return (cpu_time() - begin) / kReadings;
}

struct Case {
  std::string name;
  std::function<void(Experiment&)> adjust;
  Seconds step = 1;
  bool preempted = false;
};

/// Two trials of four steps for each worker, with a small checkpoint after each step.
class Run final : simulate::Workload, simulate::Conditions, simulate::Witness {
 public:
  Run(const Case& kind, std::int64_t workers) : kind_(kind) {
    Experiment settings{.metric = "loss", .num_samples = 2 * workers, .seed = 1};
    settings.space.parameters = {{"x", Float{}}};
    settings.search.type = SearchType::random;
    settings.stop = {{"training_iteration", std::nullopt, 4}};
    kind.adjust(settings);
    cluster_.start_head(settings);
    for (std::int64_t i = 0; i < workers; ++i)
      cluster_.timeline.after(kind.step * uniform(), [this] { join(); });
    while (cluster_.head() != nullptr) cluster_.timeline.advance();
  }

  std::int64_t events() const { return events_; }
  Seconds seconds(Seconds timing) const { return busy_ - timing * static_cast<double>(calls_); }

 private:
  double uniform() { return static_cast<double>(tokens_.next() >> 11) * 0x1p-53; }

  void join() {
    simulate::Worker& worker =
        cluster_.start_worker({.resources = Resources::of_machine(kWhole, {"0", "1"})});
    if (kind_.preempted) cluster_.timeline.after(20 * uniform(), [&worker] { worker.kill(false); });
  }

  Step step(const msg::Start& /*start*/, std::int64_t /*iteration*/, std::uint64_t /*state*/) override {
    return {{kind_.step * (0.5 + uniform())}, {{"loss", uniform()}}};
  }

  Seconds time_for(Chore /*chore*/) override { return kind_.step * 0.002 * uniform(); }

  void on_exit(simulate::Worker& /*worker*/) override {
    cluster_.timeline.after(1, [this] { join(); });
  }

  void around_head(Turn part, const std::function<void()>& call) override {
    const Seconds begin = cpu_time();
    call();
    busy_ += cpu_time() - begin;
    ++calls_;
    if (part == Turn::event) ++events_;
  }

  const Case& kind_;
  core::Tokens tokens_{1};
  simulate::Cluster cluster_{*this, *this, *this, 1, 0};
  Seconds busy_ = 0;
  std::int64_t calls_ = 0;
  std::int64_t events_ = 0;
};

std::vector<Case> cases() {
  const auto as_it_is = [](Experiment& /*settings*/) {};
  return {
      {"fifo", as_it_is},
      {"workers that live 10 s", as_it_is, 1, true},
      {"steps of 0.1 ms",
       [](Experiment& e) {
         e.num_samples = 2 * e.num_samples.value_or(0);
         e.stop[0].at_least = 1;
       },
       1e-4},
      {"0.4 GPU each",
       [](Experiment& e) {
         e.resources = {0.2, 0.4};
         e.num_samples = 2 * e.num_samples.value_or(0);
         e.stop[0].at_least = 2;
       }},
      {"a budget", [](Experiment& e) { e.budget.iterations = 3 * e.num_samples.value_or(0); }},
      {"asha, promote",
       [](Experiment& e) {
         e.scheduler = {.type = SchedulerType::asha, .max_t = 4, .variant = AshaVariant::promote};
       }},
      {"pbt", [](Experiment& e) {
         e.scheduler = {
             .type = SchedulerType::pbt, .max_t = 4, .perturbation_interval = 2, .population = e.num_samples};
       }}};
}

}  // namespace
}  // namespace ratchet::bench

int main() {
  using namespace ratchet::bench;
  const double timing = cost_of_timing();
  fmt::print("The head's CPU time per event, in microseconds\n{:24}{:>10}{:>10}{:>10}{:>18}\n", "workers",
             "100", "1,000", "10,000", "events at 10,000");
  for (const Case& kind : cases()) {
    fmt::print("{:24}", kind.name);
    std::int64_t events = 0;
    for (const std::int64_t workers : {100, 1000, 10'000}) {
      const Run run(kind, workers);
      events = run.events();
      fmt::print("{:10.1f}", 1e6 * run.seconds(timing) / static_cast<double>(events));
    }
    fmt::print("{:18}\n", events);
    std::fflush(stdout);
  }
}

#pragma once

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "simulate/cluster.hpp"

namespace ratchet::test {

using Lines = std::vector<std::string>;

/// A simulated cluster with a perfect network, for scripts that say what happens at which second. The
/// experiment is one trial of ten steps of a second, each saved, unless a test changes that.
class SimulatedRun final : simulate::Workload, simulate::Conditions, simulate::Witness {
 public:
  SimulatedRun() {
    settings.metric = "loss";
    settings.seed = 1;
    settings.num_samples = 1;
    settings.search.type = SearchType::random;
    settings.stop = {{"training_iteration", std::nullopt, 10}};
    settings.checkpoint.cadence = Experiment::Checkpoint::Cadence::fixed;
  }

  Experiment settings;
  Traits trainable;
  std::function<Call(std::int64_t trial, std::int64_t iteration)> stepping = [](auto, auto) {
    return Call{1};
  };
  std::function<double(std::int64_t trial, std::int64_t iteration)> loss = [](auto, auto iteration) {
    return static_cast<double>(iteration);
  };
  Seconds saving = 0;
  Seconds thinking = 0;
  simulate::Cluster cluster{*this, *this, *this, 1, 0};
  std::vector<core::Note> notes;
  std::int64_t saves = 0;

  using Workload::Call;

  simulate::Head& start_head() { return cluster.start_head(settings); }
  simulate::Worker& start_worker(Milli cpus = kWhole) {
    return cluster.start_worker({.host = "host", .resources = Resources::of_machine(cpus)});
  }

  void wait(Seconds seconds) {
    bool over = false;
    cluster.timeline.after(seconds, [&] { over = true; });
    while (!over) cluster.timeline.advance();
  }

  void finish() {
    for (int events = 0; cluster.head() != nullptr; ++events) {
      if (events == 1'000'000) throw std::runtime_error("the experiment does not end");
      cluster.timeline.advance();
    }
  }

  const simulate::Database& store() const { return cluster.folder.database; }
  const core::TrialRecord& trial() const { return store().trials.at(0); }
  const core::AttemptRecord& attempt(std::int64_t number) const {
    return store().attempts.at({TrialId{0}, number});
  }

  /// What the head has said, of one kind or of all.
  Lines said(std::optional<core::Note::Kind> kind = {}) const {
    Lines lines;
    for (const core::Note& note : notes) {
      if (!kind || note.kind == kind) lines.push_back(note.text);
    }
    return lines;
  }

 private:
  Traits traits() const override { return trainable; }

  Step step(const msg::Start& start, std::int64_t iteration, std::uint64_t /*state*/) override {
    return {stepping(start.trial, iteration), {{"loss", loss(start.trial, iteration)}}};
  }

  Call save(const msg::Start& /*start*/) override {
    ++saves;
    return {saving};
  }

  Seconds time_for(Chore chore) override { return chore == Chore::think ? thinking : 0; }

  void inspect(const core::HeadCore& core) override { core.check_invariants(); }
  void inspect(const logic::WorkerCore& core) override { core.check_invariants(); }
  void on_note(const core::Note& note) override { notes.push_back(note); }
};

}  // namespace ratchet::test

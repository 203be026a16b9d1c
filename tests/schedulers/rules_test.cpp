// What each scheduler decides.

#include <map>

#include "cluster.hpp"

namespace ratchet::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
using Iterations = std::vector<std::int64_t>;

SchedulerOptions asha(double factor, AshaVariant variant = AshaVariant::stop, std::int64_t max_t = 100) {
  return {.type = SchedulerType::asha, .reduction_factor = factor, .max_t = max_t, .variant = variant};
}

/// Tells a scheduler of trials, and answers with a letter for each decision: go, stop, pause or clone.
class Judge {
 public:
  explicit Judge(const SchedulerOptions& options) : scheduler_(make_scheduler(options, rate_space(), 0)) {}

  Scheduler* operator->() { return scheduler_.get(); }

  char report(std::int64_t number, std::int64_t iteration, double loss, std::optional<double> best = {}) {
    const TrialId trial{number};
    for (; started_ <= number; ++started_)
      scheduler_->on_start(TrialId{started_}, {{"rate", 0.5}, {"kind", "a"}});
    last = scheduler_->on_report({trial, iteration, loss, best.value_or(loss)});
    if (last.action == Action::pause) scheduler_->on_pause(trial);
    return std::string_view("gspc").at(static_cast<std::size_t>(last.action));
  }

  /// A new trial for each loss.
  std::string arrive(const std::vector<double>& losses, std::int64_t iteration = 1) {
    std::string letters;
    for (const double loss : losses) letters += report(started_, iteration, loss);
    return letters;
  }

  Iterations decision_points(std::int64_t trial) {
    Iterations points;
    for (std::int64_t at = 0; (at = scheduler_->next_decision(TrialId{trial}, at)) != kNever;) {
      points.push_back(at);
      report(trial, at, 0);
    }
    return points;
  }

  Decision last;

 private:
  std::unique_ptr<Scheduler> scheduler_;
  std::int64_t started_ = 0;
};

TEST_CASE("ASHA's rungs are computed in integers") {
  CHECK(Judge(asha(3, AshaVariant::stop, 243)).decision_points(0) == Iterations{1, 3, 9, 27, 81});
  CHECK(Judge(asha(10, AshaVariant::stop, 1001)).decision_points(0) == Iterations{1, 10, 100, 1000});
  CHECK(Judge(asha(1.5, AshaVariant::stop, 9)).decision_points(0) == Iterations{1, 2, 3, 5, 8});
  CHECK(Judge(asha(3, AshaVariant::stop, 30))->rungs() == Iterations{1, 3, 9, 27, 30});
}

TEST_CASE("ASHA without max_t has rungs for ever, and takes no advice") {
  Judge judge({.type = SchedulerType::asha});
  CHECK(judge.decision_points(0).back() > 1'000'000'000);
  CHECK(judge->rungs().empty());
}

TEST_CASE("ASHA lets the best trials reach the end") {
  const auto variant = GENERATE(AshaVariant::stop, AshaVariant::promote);
  Cluster cluster{asha(2, variant, 500), 20, 12};
  cluster.options.grace_period = 8;
  cluster.run();
  CHECK(cluster.best_final() == Approx(-500 * 97 / 101.0));
  std::size_t iterations = 0;
  for (const auto& trial : cluster.trials) iterations += trial.losses.size();
  CHECK(iterations < 20 * 500 / 2);
}

TEST_CASE("ASHA judges a trial against those before it, and the first and ties go on") {
  CHECK(Judge(asha(2)).arrive({5, 5, 6, 4, 5, 5.5}) == "ggsggs");
  CHECK(Judge(asha(4)).arrive({1, 5, 1.9, 1.5, 1.3}) == "gsgsg");  // the cutoffs are 1, 2, 1.45 and 1.375
}

TEST_CASE("an infinite loss ranks last") {
  CHECK(Judge(asha(2)).arrive({kInfinity, kInfinity, 2e19, kInfinity, 1}) == "gggsg");
  Judge promoting(asha(2, AshaVariant::promote));
  CHECK(promoting.arrive({kInfinity, kInfinity, kInfinity}) == "ppp");
  CHECK_FALSE(promoting->paused_to_finish());
}

TEST_CASE("a rung takes the next result that has the objective") {
  Judge judge(asha(3));
  CHECK(judge.arrive({1, 2}, 2) == "gs");
  CHECK(judge->next_decision(TrialId{0}, 2) == 3);
}

TEST_CASE("later brackets start at later rungs, with fewer trials") {
  SchedulerOptions options = asha(3);
  options.brackets = 3;
  Judge judge(options);
  std::map<std::int64_t, double> starts;
  for (int trial = 0; trial < 2600; ++trial) ++starts[judge->next_decision(TrialId{trial}, 0)];
  CHECK(starts.size() == 3);
  CHECK(starts[1] == Approx(1800).margin(80));
  CHECK(starts[3] == Approx(600).margin(80));
  CHECK(starts[9] == Approx(200).margin(50));
}

TEST_CASE("advice spares trials at the rungs that mislead, unless it is turned off") {
  SchedulerOptions options = asha(3);
  options.advice = GENERATE(true, false);
  Judge judge(options);
  judge->on_advice({.judge_from = 3});
  CHECK(judge.arrive({1, 2, kInfinity}) == (options.advice ? "ggs" : "gss"));
  CHECK(judge.arrive({1, 2}, 3) == "gs");
}

TEST_CASE("promote resumes a trial once it ranks high enough, the highest rung first") {
  Judge judge(asha(2, AshaVariant::promote));
  CHECK(judge.arrive({3}) == "p");
  CHECK_FALSE(judge->paused_to_resume());
  CHECK(judge.arrive({4, 5, 1}) == "ppg");
  CHECK(judge.report(3, 2, 1) == 'p');
  CHECK(judge->paused_to_resume() == TrialId{0});
  judge->on_resume(TrialId{0});
  CHECK_FALSE(judge->paused_to_resume());
  CHECK(judge.arrive({6, 7}) == "pp");
  CHECK(judge.report(0, 2, 2) == 'p');
  CHECK(judge->paused_to_resume() == TrialId{3});
  judge->on_end({TrialId{3}, Ending::cancelled});
  CHECK(judge->paused_to_resume() == TrialId{1});
}

TEST_CASE("promote follows advice while it is current, but never holds back a rung's elite") {
  Judge judge(asha(2, AshaVariant::promote));
  judge.arrive({1, 2, 3, 4});
  judge->on_advice({.resume = {{TrialId{9}, 1}, {TrialId{2}, 2}, {TrialId{3}, 1}}});
  CHECK(judge->paused_to_resume() == TrialId{3});
  judge->on_resume(TrialId{3});
  CHECK(judge->paused_to_resume() == TrialId{0});
  judge->on_resume(TrialId{0});
  CHECK_FALSE(judge->paused_to_resume());
  CHECK(judge->paused_to_finish() == TrialId{1});
}

TEST_CASE("under advice, trials that tie on a plateau are no elite") {
  Judge judge(asha(2, AshaVariant::promote));
  judge->on_advice({});
  CHECK(judge.arrive({9, 9, 9, 9, 9, 9, 9, 9}) == "pppppppp");
  CHECK_FALSE(judge->paused_to_resume());
  CHECK(judge.arrive({8}) == "g");
}

TEST_CASE("promote gives trials that tie across the cut only the places that are left") {
  Judge judge(asha(3, AshaVariant::promote));
  CHECK(judge.arrive({9, 9, 9, 9, 9, 9, 9}) == "ppgppgp");
  CHECK_FALSE(judge->paused_to_resume());
  CHECK(judge.arrive({8, 9}) == "gp");
}

TEST_CASE("when no more trials will come, a plateau thins out as distinct losses do") {
  Judge judge(asha(3, AshaVariant::promote));
  judge->on_advice({});
  REQUIRE(judge.arrive(std::vector<double>(6, 9)) == "pppppp");
  std::map<std::int64_t, int> resumed_to;
  std::map<TrialId, std::int64_t> reached;
  while (const auto trial = judge->paused_to_finish()) {
    judge->on_resume(*trial);
    const std::int64_t next = judge->next_decision(*trial, std::max<std::int64_t>(reached[*trial], 1));
    reached[*trial] = next;
    ++resumed_to[next];
    if (next == kNever) {
      judge->on_end({*trial, Ending::completed});
    } else {
      REQUIRE(judge.report(static_cast<std::int64_t>(*trial), next, 9) == 'p');
    }
  }
  CHECK(resumed_to == std::map<std::int64_t, int>{{3, 2}, {9, 1}, {27, 1}, {81, 1}, {kNever, 1}});
}

TEST_CASE("promote takes up a trial that other rules had let past its rung") {
  const std::int64_t reached = GENERATE(5, 8);
  Judge judge(asha(2, AshaVariant::promote));
  judge->on_report({TrialId{0}, 4, 1, 1});
  CHECK(judge.report(0, reached, 1) == 'p');
  judge->on_advice({.resume = {{TrialId{0}, reached}}});
  REQUIRE(judge->paused_to_resume() == TrialId{0});
  judge->on_resume(TrialId{0});
  CHECK(judge->next_decision(TrialId{0}, reached) == (reached == 5 ? 8 : 16));
}

TEST_CASE("promote goes back to its own rule when advice stops coming") {
  Judge judge(asha(2, AshaVariant::promote));
  judge->on_advice({});
  CHECK(judge.arrive({1, 0}) == "pp");
  judge.arrive(std::vector<double>(14, 0));
  judge.arrive(std::vector<double>(20, 9));
  CHECK(judge.arrive({2}) == "g");  // in the best half, but not the best quarter
}

TEST_CASE("median stops a trial whose best is worse than the median of those before") {
  Judge judge({.type = SchedulerType::median, .grace_period = 2});
  CHECK(judge->next_decision(TrialId{0}, 0) == 2);
  CHECK(judge.arrive({1, 2, 3, 2.1, 2, kInfinity}, 2) == "gggsgs");
  CHECK(judge.report(6, 2, 9, 1) == 'g');
  CHECK(judge->next_decision(TrialId{6}, 2) == 3);
}

TEST_CASE("pbt replaces the worst by a changed clone of the best, in whatever order they arrive") {
  std::vector<double> losses{1, 2, 3, 4};
  do {
    Judge judge({.type = SchedulerType::pbt, .resample_probability = 0, .population = 4});
    REQUIRE(judge.arrive({losses.begin(), losses.end() - 1}, 4) == "ppp");
    CHECK((!judge->paused_to_resume() && judge->paused_to_replace(false).empty()));
    REQUIRE(judge.arrive({losses.back()}, 4) == "p");
    CHECK_FALSE(judge->paused_to_resume());
    const std::vector<Replacement> replacements = judge->paused_to_replace(false);
    REQUIRE(replacements.size() == 1);
    const auto& [worst, best, config] = replacements.front();
    CHECK(losses.at(static_cast<std::size_t>(worst)) == 4);
    CHECK(losses.at(static_cast<std::size_t>(best)) == 1);
    CHECK(std::abs(config.get<double>("rate") - 0.5) == Approx(0.1));

    judge->on_end({worst, Ending::early_stopped});
    CHECK_FALSE(judge->paused_to_resume());  // The parent stays as it was judged until it has been copied.
    judge->on_start(TrialId{4}, config);
    judge->on_clone(TrialId{4}, best, 4);
    CHECK(judge->paused_to_resume() == best);
  } while (std::ranges::next_permutation(losses).found);
}

TEST_CASE("pbt waits for no trial that has ended, and replaces each that has diverged") {
  Judge judge({.type = SchedulerType::pbt, .population = 5});
  judge.arrive({1, kInfinity, kInfinity, 2}, 4);
  judge->on_start(TrialId{4}, {{"rate", 0.5}, {"kind", "a"}});
  CHECK(judge->paused_to_replace(false).empty());
  judge->on_end({TrialId{4}, Ending::failed});
  CHECK(judge->paused_to_replace(false).size() == 2);
}

TEST_CASE("pbt keeps its population, and ends better than any of its first configs") {
  Cluster cluster{{.type = SchedulerType::pbt, .max_t = 200, .population = 4}, 4, GENERATE(1U, 2U, 4U)};
  cluster.run();
  CHECK(std::ranges::count(cluster.trials, 200, [](const auto& trial) { return std::ssize(trial.losses); }) ==
        4);
  CHECK(cluster.best_final() < -200 * 0.85);  // the best first rate is 0.73
  for (const auto& trial : cluster.trials) CHECK(rate_space().problems_with(trial.config).empty());
}

}  // namespace
}  // namespace ratchet::test

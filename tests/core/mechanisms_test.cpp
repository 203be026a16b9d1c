#include <cmath>

#include "messages/objective.hpp"
#include "messages/resources.hpp"
#include "support/catch.hpp"

namespace ratchet::test {

TEST_CASE("the objective turns a metric into a score and back, and a diverged value is never eligible") {
  const Objective objective{"accuracy", true};
  const Score good = Score::of(objective.loss_of({{"accuracy", 0.9}}));
  CHECK(good.beats(Score::of(objective.loss_of({{"accuracy", 0.8}}))));
  CHECK_FALSE(good.beats(good));
  CHECK(objective.value_of(good) == 0.9);
  CHECK_FALSE(objective.loss_of({{"other", 1}}));
  const double diverged = GENERATE(std::nan(""), kForever, -kForever, 1e19, -1e30);
  CHECK_FALSE(Score::of(objective.loss_of({{"accuracy", diverged}})).eligible());
}

TEST_CASE("a trial is ranked by its first best result, or by its last that has the objective") {
  Progress progress;
  for (const std::optional<double> loss : std::vector<std::optional<double>>{3, 1, 1, 2, std::nullopt})
    advance(progress, {.iteration = progress.iteration() + 1, .loss = loss});
  CHECK(progress.best_iteration == 2);
  CHECK(Objective{"loss"}.value_of(progress) == 1);
  CHECK(Objective{"loss", false, true}.value_of(progress) == 2);
}

TEST_CASE("a resource that Ratchet has no name for is fitted like the others") {
  Resources machine = Resources::of_machine(8 * kWhole);
  machine.amounts.push_back({"memory", 10 * kWhole});
  Resources need = Resources::of_trial(kWhole);
  need.amounts.push_back({"memory", 4 * kWhole});
  CHECK(machine.how_many(need) == 2);
  CHECK_FALSE(Resources::of_machine(8 * kWhole).fits(need));

  const Resources before = machine;
  const Resources granted = machine.grant(need);
  machine.take(granted);
  machine.take(granted);
  CHECK(machine.shortfall(need) == Resources{{{"memory", 2 * kWhole}}});
  machine.give_back(granted);
  machine.give_back(granted);
  CHECK(machine == before);
}

}  // namespace ratchet::test

#include "script/echoes.hpp"

#include <vector>

#include "support/catch.hpp"

namespace ratchet::script {
namespace {

/// A line that starts with "+" comes at once, one with "~" after ten seconds, and any other after one.
int results_among(const std::vector<std::string>& lines) {
  Echoes echoes;
  int results = 0;
  Seconds now = 0;
  Seconds last_at = 0;
  Seconds step = 0;
  for (const std::string& line : lines) {
    now += line.starts_with('+') ? 0.001 : 1;
    now += line.starts_with('~') ? 9 : 0;
    const Reading report{.at = {0, now},
                         .line = line.substr(line.find_first_not_of("+~")),
                         .value = line.substr(line.rfind('=') + 1)};
    if (echoes.judge(report, step) != Echoes::Kind::none) continue;
    ++results;
    step = now - last_at;
    last_at = now;
  }
  echoes.check_end();
  return results;
}

TEST_CASE("a line that repeats a result at once is no result") {
  CHECK(results_among({"epoch 1 loss=5", "+epoch 1 loss=5", "epoch 2 loss=5", "+epoch 2 loss=5"}) == 2);
  CHECK(results_among({"[rank 0] epoch 1 loss=5", "+[rank 1] epoch 1 loss=5"}) == 1);
  CHECK(results_among({"loss=0.512", "+INFO:train:loss=0.512", "Saved (loss=0.51)"}) == 1);
  CHECK(results_among({"Epoch 4 step 9 acc=0.9549", "saving to epoch=03-acc=0.95.ckpt"}) == 1);
  CHECK(results_among({"epoch 1 loss=5", "epoch 2 loss=4", "+epoch 1 loss=5.0", "+epoch 2 loss=4.0"}) == 2);
}

TEST_CASE("a copy that a busy machine has held up is no result") {
  CHECK(results_among({"epoch 1 loss=5", "INFO epoch 1 loss=5"}) == 1);
  CHECK(results_among({"epoch 1 loss=5", "+epoch 1 loss=5", "epoch 2 loss=4", "epoch 2 loss=4"}) == 2);
}

TEST_CASE("a flat curve and a fold with equal values lose no result") {
  CHECK(results_among({"loss=5", "+loss=5", "+loss=5", "+loss=5", "+loss=5", "+loss=5"}) == 6);
  CHECK(results_among({"epoch 1 loss=5", "epoch 1 loss=5", "better, loss=5"}) == 3);
  CHECK(results_among({"epoch 1 better, loss=5", "+epoch 2 no better, loss=5"}) == 2);
  CHECK(results_among({"epoch 1 [10/90] loss=5", "+epoch 1 [20/90] loss=5"}) == 2);
  CHECK(results_among({"epoch 1 loss=5", "epoch 2 loss=4", "epoch 1 loss=5", "epoch 2 loss=4"}) == 4);
}

TEST_CASE("quick epochs after a slow start lose no result") {
  CHECK(results_among({"~[1/7] saved acc=0.5", "[2/7] acc=0.5", "[3/7] acc=0.5"}) == 3);
  CHECK(results_among({"~1s/step acc=0.5", "+50ms/step acc=0.5"}) == 2);
  CHECK(results_among({"~epoch 1 acc=7", "epoch 2 acc=8", "~epoch 1 acc=6", "+epoch 2 acc=8"}) == 4);
}

TEST_CASE("a value that is only near the last one is a result") {
  CHECK(results_among({"Epoch 3 acc=0.9667", "+Epoch 3 EMA acc=1.0000"}) == 2);
  CHECK(results_among({"acc=0.9667", "+Saved the EMA, acc=1.0", "acc=0.9012", "+Saved acc=0.9000"}) == 4);
  CHECK(results_among({"epoch 1 acc=0.5", "[saved] epoch 2 acc=0.5"}) == 2);
}

TEST_CASE("lines that come in equal pairs and have no count stop the run") {
  CHECK_THROWS_AS(results_among({"loss=5", "+loss=5", "loss=4", "+loss=4", "loss=3", "+loss=3"}), Ambiguity);
  CHECK_THROWS_AS(results_among({"loss=5", "+loss=5"}), Ambiguity);
  CHECK_THROWS_AS(results_among({"loss=5", "+loss=5", "loss=5", "+loss=5"}), Ambiguity);
  CHECK_THROWS_AS(results_among({"loss=5", "+loss=5", "+loss=4", "+loss=4", "+loss=3", "+loss=3"}),
                  Ambiguity);
  CHECK(results_among({"loss=5", "+loss=5", "+loss=4"}) == 3);
  CHECK(results_among({"loss=5", "loss=5", "loss=4", "loss=4", "loss=3", "loss=3"}) == 6);
}

}  // namespace
}  // namespace ratchet::script

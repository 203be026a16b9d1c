#include "script/echoes.hpp"

#include <vector>

#include "script/printed_numbers.hpp"
#include "support/catch.hpp"

namespace ratchet::script {
namespace {

/// A line that starts with "+" comes at once, and any other after a second. The value follows "=".
int results_among(const std::vector<std::string>& lines) {
  Echoes echoes;
  int results = 0;
  Seconds now = 0;
  Seconds last_at = 0;
  Seconds step = 0;
  for (const std::string& line : lines) {
    now += line.starts_with('+') ? 0.001 : 1;
    const Reading report{.at = {0, now}, .line = line.substr(line.starts_with('+') ? 1 : 0)};
    const double value = leading_number(line.substr(line.find('=') + 1)).value();
    if (echoes.judge(report, value, step) != Echoes::Kind::none) continue;
    ++results;
    step = now - last_at;
    last_at = now;
  }
  return results;
}

TEST_CASE("a line that repeats a result at once is no result") {
  CHECK(results_among({"epoch 1 loss=5", "+epoch 1 loss=5", "epoch 2 loss=5", "+epoch 2 loss=5"}) == 2);
  CHECK(results_among({"[rank 0] epoch 1 loss=5", "+[rank 1] epoch 1 loss=5"}) == 1);
  CHECK(results_among({"loss=0.512", "+INFO:train:loss=0.512", "+Saved (loss=0.51)"}) == 1);
  CHECK(results_among({"epoch 1 loss=5", "epoch 2 loss=4", "+epoch 1 loss=5.0", "+epoch 2 loss=4.0"}) == 2);
}

TEST_CASE("a flat curve and a fold with equal values lose no result") {
  CHECK(results_among({"loss=5", "+loss=5", "+loss=5", "+loss=5", "+loss=5", "+loss=5"}) == 6);
  CHECK(results_among({"epoch 1 loss=5", "epoch 1 loss=5", "better, loss=5"}) == 3);
  CHECK(results_among({"epoch 1 better, loss=5", "+epoch 2 no better, loss=5"}) == 2);
  CHECK(results_among({"epoch 1 [10/90] loss=5", "+epoch 1 [20/90] loss=5"}) == 2);
  CHECK(results_among({"epoch 1 loss=5", "epoch 2 loss=4", "epoch 1 loss=5", "epoch 2 loss=4"}) == 4);
}

TEST_CASE("lines that come in equal pairs and have no count stop the run") {
  CHECK_THROWS_AS(results_among({"loss=5", "+loss=5", "loss=4", "+loss=4", "loss=3", "+loss=3"}), Ambiguity);
  CHECK(results_among({"loss=5", "loss=5", "loss=4", "loss=4", "loss=3", "loss=3"}) == 6);
}

}  // namespace
}  // namespace ratchet::script

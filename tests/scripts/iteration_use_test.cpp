#include "script/iteration_use.hpp"

#include <sstream>

#include "support/catch.hpp"

namespace ratchet::script {
namespace {

using enum CodeTraits::Iteration;

CodeTraits::Iteration use_of(const std::string& source) {
  std::vector<std::string> lines;
  std::istringstream stream(source);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return iteration_use_of(lines);
}

TEST_CASE("a loop that starts at the iteration goes on") {
  const std::string source = GENERATE(
      "for epoch in range(int(os.environ['RATCHET_ITERATION']), 10):",
      "for _ in range(9 - ratchet.iteration()):",
      "done = int(os.environ.get('RATCHET_ITERATION', 0))\nfirst = done + 1\nfor x in trange(first, 9):",
      "folder, first = Path(argv[1]), ratchet.iteration() + 1\nfor x in range(first, 9):",
      "self.epoch: int = ratchet.iteration()\nwhile self.epoch < 9:\n  for batch in data:",
      "for x in epochs[ratchet.iteration():]:",
      "for x in range(9):\n  if x < ratchet.iteration():\n    continue",
      "model.fit(x, initial_epoch=ratchet.iteration())", "for i in $(seq $((RATCHET_ITERATION + 1)) 9); do",
      "set -e; i=${RATCHET_ITERATION:-0}; while [ $i -lt 9 ]; do",
      "for ((i = RATCHET_ITERATION; i < 9; i++)); do");
  CAPTURE(source);
  CHECK(use_of(source) == counted_from);
}

TEST_CASE("another use of the iteration does not show where the loop starts") {
  const std::string line =
      GENERATE("seed(ratchet.iteration())", "if ratchet.iteration() % 5 == 0: evaluate()",
               "rate = 0.1 * 0.9 ** ratchet.iteration()",
               "data = load(ratchet.iteration())\n  for i in range(len(data)):",
               "ratchet.report({'loss': loss, 'step': ratchet.iteration()})");
  CAPTURE(line);
  CHECK(use_of("for epoch in range(9):\n  " + line) == used);
}

TEST_CASE("a loop that starts at the iteration only sometimes may start again") {
  const std::string source =
      GENERATE("start = 0\nif resume:\n  start = ratchet.iteration()\nfor x in range(start, 9):",
               "start = ratchet.iteration() if resume else 0\nfor x in range(start, 9):",
               "for x in range(ratchet.iteration() if resume else 0, 9):",
               "s=0; if [ -f m ]; then s=$RATCHET_ITERATION; fi; for i in $(seq $s 9); do",
               "for step, x in enumerate(range(9), start=ratchet.iteration()):");
  CAPTURE(source);
  CHECK(use_of(source) == used);
}

TEST_CASE("code may have no other count than the iteration, only show it, or ignore it") {
  CHECK(use_of("while True:\n  ratchet.report({'loss': 1 / (ratchet.iteration() + 1)})") == counted_from);
  CHECK(use_of("for x in range(9):\n  print(ratchet.iteration()); save(f'm{ratchet.iteration()}')") == shown);
  CHECK(use_of("for iteration in range(9):") == ignored);
}

}  // namespace
}  // namespace ratchet::script

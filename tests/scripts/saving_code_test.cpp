#include "script/saving_code.hpp"

#include <sstream>

#include "support/catch.hpp"

namespace ratchet::script {
namespace {

Lines lines_of(const std::string& source) {
  Lines lines;
  std::istringstream stream(source);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

TEST_CASE("a loop that only waits or evaluates after its save reports what it has saved") {
  const std::string source = GENERATE(
      "for x in range(9): save(x); time.sleep(1); print(f'loss={abs(x - 1)}')",
      "for x in xs[1:]:\n  w -= 1\n  path.write_text(str(w))\n  time.sleep(1)\n  ratchet.report({'loss': w})",
      "while x < 9:\n  with open(p, 'w') as f:\n    json.dump(x, f)\n  loss = evaluate(w)\n  print(loss)",
      "for i in 1 2; do echo $i > $dir/x; sleep 1; ratchet report loss=$i; done",
      "while :; do\n  head -c 9 /dev/urandom >$dir/x\n  touch plot; ratchet report n=1\ndone",
      "for i in 1 2; do\n  echo $i >\"$dir/x\"\n  sleep 0.5\n  echo loss=$i\ndone");
  CAPTURE(source);
  CHECK(reports_what_it_saved(lines_of(source)).value_or(false));
}

TEST_CASE("anything else between a save and the result may train") {
  const std::string source = GENERATE(
      "for x in range(9): save(x); train(x); print(x)", "for x in range(9): save(x - 1); sleep(1); print(x)",
      "for x in range(9):\n  save(w)\n  sleep(1)\n  w -= 1\n  print(w)",
      "for x in range(9):\n  save(w)\n  print('saved')\n  sleep(1)\n  w = x / 2\n  print(w)",
      "for x in range(9):\n  save(model)\n  v = train_and_evaluate(model)\n  print(v)",
      "for n in names:\n  f.write(n)\n  print(n)\nfor x in range(9): save(x); train(x); print(x)",
      "for x in range(9):\n  save(model)\n  print(remote.step(model))",
      "for x in range(9):\n  save(model)\n  for batch in data:\n    pass\n  print(x)",
      "save(0)\nfor x in range(9):\n  sleep(1)\n  print(x)\n  save(x)\nprint('done')",
      "for i in 1 2; do echo $i > x; ssh gpu train; echo loss=$i; done");
  CAPTURE(source);
  CHECK_FALSE(reports_what_it_saved(lines_of(source)).value_or(true));
  CHECK_FALSE(reports_what_it_saved({"./trainer --epochs 9"}).has_value());
}

TEST_CASE("a save is in the background if another thread is given it") {
  for (const char* source : {"Thread(target=save, args=(x,)).start()", "pool.submit(torch.save, state, path)",
                             "def work():\n  pickle.dump(jobs.get(), f)\nThread(daemon=True, target=work)",
                             "dcp.async_save(state)", "import orbax.checkpoint as ocp"})
    CHECK(saves_in_background(lines_of(source)));
  for (const char* source : {"def watch():\n  f.write(load())\nThread(target=watch)\nsave(x)",
                             "pool.submit(upload_checkpoint, path)", "pool.submit(save).result()"})
    CHECK_FALSE(saves_in_background(lines_of(source)));
}

TEST_CASE("a script may evaluate first if it does so on the way to its loop") {
  CHECK(may_evaluate_first(lines_of("def main():\n  if resumed:\n    validate(model)\n  for x in epochs:")));
  CHECK(may_evaluate_first(lines_of("print(f'loss={loss}')\nmodel.fit(data)")));
  CHECK_FALSE(may_evaluate_first(lines_of("def show():\n  print(loss)\nfor x in epochs:\n  show()")));
  CHECK_FALSE(may_evaluate_first(lines_of("for x in epochs:\n  validate(model)\nfor x in names: pass")));
}

}  // namespace
}  // namespace ratchet::script

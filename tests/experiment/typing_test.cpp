// Files as people type and save them, and files past the limits.
#include <sys/wait.h>

#include <locale>
#include <random>

#include "experiment/files.hpp"
#include "experiment/settings.hpp"

using namespace ratchet;
using experiment::to_yaml;
using Row = std::pair<std::string, std::string>;

namespace {

const std::string kClean =
    kHead + "space:\n  lr: {type: float, low: 0.001, high: 1000.5} # rate\nenv:\n  A: b\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i)
    all += replaced(replaced(text, "%+", std::to_string(i + 1)), "%", std::to_string(i));
  return all;
}

std::string utf16(const std::string& ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : ascii) bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

}  // namespace

TEST_CASE_METHOD(Files, "a value has the type that it looks like") {
  for (const auto& [typed, json] : std::vector<Row>{
           {"1e-3", "0.001"},
           {"1E-3", "0.001"},
           {".5", "0.5"},
           {"-.5", "-0.5"},
           {"+3", "3"},
           {"10_000", "10000"},
           {"010", "10"},
           {"0x1f", "31"},
           {"1.0", "1.0"},
           {"-9223372036854775808", "-9223372036854775808"},
           {"True", "true"},
           {"\"true\"", "\"true\""},
           {"'1'", "\"1\""},
           {"!!str 1", "\"1\""},
           {"[no, off, none]", R"(["no","off","none"])"},
           {"[0,5]", "[0,5]"},
           {"[16,32, 64]", "[16,32,64]"},
           {"1.2.3", "\"1.2.3\""},
           {"2024-01-02", "\"2024-01-02\""},
           {"1:30", "\"1:30\""},
           {"größe", "\"größe\""},
       }) {
    CAPTURE(typed);
    CHECK(std::get<Constant>(load(kHead + "space:\n  x: " + typed).space.parameters.at(0).domain)
              .value.to_json() == json);
  }
}

TEST_CASE_METHOD(Files, "integers, booleans and words may be spelt in many ways") {
  for (const std::string typed : {"1e3", "1_000", "+1000", "01000", "1000.0"}) {
    CHECK(load(kHead + "max_failures: " + typed).max_failures == 1000);
  }
  for (const std::string typed : {"True", "yes", "ON"})
    CHECK(load(kHead + "reuse_runners: " + typed).reuse_runners);
  for (const std::string typed : {"FALSE", "No", "off"})
    CHECK_FALSE(load(kHead + "reuse_runners: " + typed).reuse_runners);
  for (const std::string typed : {"Max", "maximize", "MAXIMISE"})
    CHECK(load(kHead, {"mode=" + typed}).mode == Experiment::Mode::max);
  CHECK(load(kHead + "scheduler: ASHA").scheduler.type == SchedulerType::asha);
  CHECK(load(kHead + "checkpoint: {every: Never}").checkpoint.cadence ==
        Experiment::Checkpoint::Cadence::never);
}

TEST_CASE_METHOD(Files, "however a file is saved, it gives the clean file's settings") {
  const std::string clean = to_yaml(load(kClean));
  for (const std::string& text : {
           "\xef\xbb\xbf" + kClean,
           replaced(kClean, "\n", "\r\n"),
           replaced(kClean, "\n", "\r"),
           replaced(kClean, "\n", " \t\n\n"),
           utf16(replaced(kClean, "\n", "\r\n"), false),
           utf16(kClean, true),
           "---\n" + kClean + "---\n",
           kClean +
               "seed:\nsearch: ~\nscheduler: null\nstop:\nbudget: {time: }\nfiles:\nstep_timeout: None\n",
           "x-a: &a {type: float, low: 5}\nx-b: &b {low: 7, high: 1000.5}\n" + kHead +
               "space: {lr: {low: 1e-3, <<: [*a, *b]}}\nenv: {A: b}",
           std::string("{\n\t\"$schema\":\"x\",\"trainable\":\".\\/"
                       "train\",\"metric\":\"loss\",\"mode\":\"min\",\"num_samples\":4,\n"
                       "\t\"space\":{\"lr\":{\"type\":\"float\",\"low\":0.001,\"high\":1000.5}},\"env\":{"
                       "\"A\":\"b\"}\n}"),
       }) {
    CAPTURE(text);
    CHECK(to_yaml(load(text)) == clean);
  }
}

TEST_CASE_METHOD(Files, "JSON's escapes are read as its writers mean them") {
  CHECK(load(R"({"trainable": ["\u00e9\ud83d\uDE00", "\\ud83d\\ude00"]})").trainable ==
        std::vector<std::string>{"é😀", R"(\ud83d\ude00)"});
  CHECK_THAT(mistakes(R"({"trainable": "\ud83d"})"), Says("half of a character"));
}

TEST_CASE_METHOD(Files, "the locale changes nothing") {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::string clean = to_yaml(load(kClean));
  const std::locale before = std::locale::global(std::locale(std::locale(), new German));
  CHECK(to_yaml(load(kClean)) == clean);
  std::locale::global(before);
}

TEST_CASE_METHOD(Files, "what is ambiguous or broken gets its cause, line and column") {
  for (const auto& [text, message] : std::vector<Row>{
           {"env:\n\tA: b", "a.yaml:6:1: a tab is used as indentation"},
           {"env:\n  A: b\n  A: c", "a.yaml:7:3: duplicate key `A`, first given on line 6"},
           {"resources:\n  gpu: 0,5", "a.yaml:6:8: resources.gpu is `0,5`, but a number has no comma"},
           {"resources: {gpu: 0,5}", "a.yaml:5:18: resources.gpu is `0,5`, but a number has no comma"},
           {"space:\n  x: 0,5", "a.yaml:6:6: space.x is `0,5`"},
           {"space: {x: [0,5, 0,9]}", "a.yaml:5:13: space.x.0 looks like `0,5`"},
           {"space: {x: 9223372036854775808}", "must be a 64-bit integer"},
           {"seed: \"1\"",
            "a.yaml:5:7: seed is the text \"1\", but it must be a whole number; remove the quotes"},
           {"reuse_runners: 'true'", "remove the quotes"},
           {"resources: {cpu:2}", "a key needs a colon and a space after it"},
           {"name: \"a\nseed: 1\n", "is never closed"},
           {"files: [a, b\nseed: 1", "a comma or a bracket is missing"},
           {"name: \"C:\\work\"", "a backslash starts an escape here"},
           {"name: \"\\ud83d\\ude00\"", "write the character itself"},
           {"name: caf\xe9", "a.yaml:5:7: this text is not UTF-8"},
           {"space:\n  x: 64\u00a0", "a.yaml:6:6: this has a no-break space"},
           {"seed:\u00a01\nname: a", "no-break space"},
           {"space:\n  x: \u201csgd\u201d", "a.yaml:6:6: this has curly quotes"},
           {"space:\n  x: 1e\u22123", "a.yaml:6:6: this number has a typographic minus sign"},
           {"space: {x: !!python/tuple [1]}", "the tag `!!python/tuple` has no meaning"},
           {"x-a: &a [*a]", "a.yaml:5:10: this alias is inside the value that it stands for"},
           {"env: {<<: 1}", "the merge key `<<` takes a mapping"},
           {"---\nseed: 1", "a.yaml:6:1: this comes after the end of the document"},
       }) {
    CAPTURE(text);
    CHECK_THAT(mistakes(kHead + text), Says(message));
  }
  CHECK_THAT(mistakes("```yaml\n" + kHead + "```\n"), Says("this is Markdown"));
  CHECK_THAT(mistakes(","), Says("a.yaml:1:1:"));
}

TEST_CASE_METHOD(Files, "a file at each limit loads, and can be stored and read again") {
  for (const std::string& text : {
           kHead + '#' + std::string((1 << 20) - kHead.size() - 1, 'x'),
           kHead + "space: {x: " + std::string(30, '[') + std::string(30, ']') + "}",
           kHead + "space: {x: [" + repeated("1, ", 100'000 - 7) + "]}",
           kHead + "space:\n" + repeated("  p%: {type: int, low: 0, high: 1}\n", 1000),
       }) {
    const std::string stored = to_yaml(load(text));
    CHECK((to_yaml(experiment::from_yaml(stored, "stored")) == stored));
    CHECK((to_yaml(experiment::from_stored(stored, "stored")) == stored));
  }
}

TEST_CASE_METHOD(Files, "a file past a limit is refused by name, under a memory cap") {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  const std::string cap;  // sanitizers reserve terabytes of addresses
#else
  const std::string cap = "ulimit -v 131072; ";
#endif
  for (const auto& [text, limit] : std::vector<Row>{
           {kHead + '#' + std::string((1 << 20) - kHead.size(), 'x'), "limit of 1 MiB"},
           {kHead + "space: {x: " + std::string(31, '[') + std::string(31, ']') + "}", "limit of 32 levels"},
           {std::string(1'000'000, '['), "limit of 32 levels"},
           {"x-0: &a0 [1]\n" + repeated("x-%+: &a%+ [*a%]\n", 40), "limit of 32 levels"},
           {kHead + "space: {x: [" + repeated("1, ", 100'000 - 6) + "]}", "limit of 100,000 values"},
           {"x-0: &a0 [1]\n" + repeated("x-%+: &a%+ [*a%, *a%, *a%, *a%]\n", 25), "limit of 100,000 values"},
           {"x-0: &a0 {a: 1}\n" + repeated("x-%+: &a%+ {<<: [*a%, *a%, *a%, *a%]}\n", 14),
            "limit of 100,000 values"},
           {"x-0: &a " + std::string(500'000, 'x') + "\nfiles: [" + repeated("*a, ", 9000) + "]",
            "limit of 8 MiB"},
           {kHead + "space:\n" + repeated("  p%: 1\n", 1001), "limit of 1,000"},
           {kHead + repeated("k%: 1\n", 50'000), "and more mistakes"},
       }) {
    CAPTURE(limit, text.substr(0, 100));
    const std::string file = write("a.yaml", text);
    const int status =
        std::system((cap + "'" EXPERIMENT_ECHO "' '" + file + "' 2> '" + file + ".log'").c_str());
    CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 2));
    std::string said;
    std::getline(std::ifstream(file + ".log"), said, '\0');
    CHECK_THAT(said, Says(limit));
  }
  CHECK_THROWS_WITH(Experiment::load("/dev/zero"), Says("limit of 1 MiB"));
}

TEST_CASE("a damaged file is refused with a place, or gives settings that can be stored") {
  const std::string sample = kHead + R"(space:
  a: &a {type: float, low: 1e-3, high: 1, step: 0.25}
  b: {type: choice, values: [x, "1", [2, 3.5], true]}
  c: {<<: *a, when: {b: [x]}}
search: {type: grid, first: [{b: x}]}
scheduler: {type: asha, grace_period: 2}
stop: {training_iteration: 9, z: {at_most: -1}}
budget: {time: 1h30m}
env: {A: 'b c'}
)";
  const std::string keys = " \t\n\r:,-[]{}&*!|>'\"#?%\\019.e_x~\xc3";
  std::mt19937 random(1);
  int loaded = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string text = sample;
    for (int edit = 0; edit <= round % 3; ++edit) {
      const std::size_t at = random() % text.size();
      const std::size_t removed = random() % 3;
      const char key = keys[random() % keys.size()];
      text.replace(at, removed, random() % 2, key);
    }
    CAPTURE(text);
    std::string stored;
    const std::string refusal = refusal_of([&] { stored = to_yaml(experiment::from_yaml(text, "a")); });
    if (refusal.empty()) {
      ++loaded;
      REQUIRE(to_yaml(experiment::from_yaml(stored, "stored")) == stored);
      REQUIRE(to_yaml(experiment::from_stored(stored, "stored")) == stored);
    } else {
      REQUIRE(refusal.starts_with("a:"));
    }
  }
  CHECK(loaded > 100);
}

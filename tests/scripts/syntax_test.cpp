#include "script/arguments.hpp"
#include "script/pipelines.hpp"
#include "support/catch.hpp"

namespace ratchet::script {
namespace {

using Texts = std::vector<std::string>;

TEST_CASE("each variant of args writes values as its framework reads them") {
  const Config config{{"lr", -5e-05},    {"on", true},     {"off", false},
                      {"none", nullptr}, {"kind", "true"}, {"sizes", Value::List{64, "a b"}}};
  const Words words = words_of(config, {"lr", "inactive"});
  CHECK(words.at("args") == Texts{"--lr=-0.00005", "--on", "--kind=true", "--sizes", "64", "a b"});
  CHECK(words.at("args:equals") == Texts{"--lr=-0.00005", "--on=True", "--off=False", "--none=None",
                                         "--kind=true", "--sizes=[64, 'a b']"});
  CHECK(words.at("args:hydra") ==
        Texts{"lr=-0.00005", "on=true", "off=false", "none=null", "kind='true'", "sizes=[64,'a b']"});
  CHECK(words.at("none") == Texts{""});
  CHECK(words.at("inactive") == Texts{""});
  CHECK(words_of({{"args", 3}}, {"args"}).at("args") == Texts{"3"});
}

TEST_CASE("only braces that are plainly meant to be replaced are names") {
  CHECK(names_in_braces("train {a} --b={b} \"{c}\" out/{d}.pt {args:hydar}") ==
        Texts{"a", "b", "c", "d", "args:hydar"});
  for (const char* command : {"awk '{print}'", "awk \"{print}\"", "echo ${x} \\{x} {a,b} {a..c} {1} { x; }",
                              "find -exec rm {} +", "python3 -c \"print(f'{x}')\"", "xargs -I{f} cp {f} .",
                              "cat <<E\n{x}\nE", "true # {x}", "t '{\"a\":{b}}'"}) {
    CAPTURE(command);
    CHECK(names_in_braces(command).empty());
  }
}

TEST_CASE("a pipe in quotes or in a list is no pipeline") {
  CHECK(has_pipe("a|b"));
  CHECK(has_pipe("echo \"$(a | b)\""));
  CHECK_FALSE(has_pipe("a || b '|' \"|\" \\| >| c # |"));
}

}  // namespace
}  // namespace ratchet::script

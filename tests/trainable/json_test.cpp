#include <cstdint>
#include <limits>

#include "json/writer.hpp"
#include "support/catch.hpp"

using namespace ratchet;
using json::text_of;

TEST_CASE("the JSON writer keeps its place when its text is taken") {
  json::Writer out;
  out.begin_object();
  out.key("b").begin_array();
  std::string text = out.take();
  for (const int number : {1, 2}) {
    row(out, number, "[");
    text += out.take();
  }
  out.end_array();
  member(out, "a", std::vector<std::string>());
  member(out, "\"", std::optional<int>());
  out.end_object();
  CHECK(text + out.take() == R"({"b":[[1,"["],[2,"["]],"a":[],"\"":null})");
}

TEST_CASE("the JSON writer keeps numbers exact") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  CHECK(text_of(std::numeric_limits<std::uint64_t>::max()) == "18446744073709551615");
  CHECK(text_of(std::numeric_limits<std::int64_t>::min()) == "-9223372036854775808");
  CHECK(text_of(std::vector{0.1 + 0.2, 1e5, -0.0, 1e300}) == "[0.30000000000000004,100000,-0.0,1e+300]");
  CHECK(text_of(std::vector{kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()}) ==
        "[null,null,null]");
}

TEST_CASE("the JSON writer makes any bytes valid and safe for a terminal") {
  CHECK(text_of("\"\\\n\x1b") == R"("\"\\\n\u001b")");
  CHECK(text_of("é\xc2\xb5\xff") == "\"é\xc2\xb5\xef\xbf\xbd\"");
  CHECK(text_of("\x7f") == R"("\u007f")");
  CHECK(text_of("\xc2\x9b") == R"("\u009b")");
  CHECK(text_of(json::Raw{"{\"b\":\"\xc2\x9b\",\"a\":1.0}"}) == R"({"b":"\u009b","a":1.0})");
}

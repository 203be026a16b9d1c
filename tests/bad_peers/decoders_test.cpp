#include <bit>
#include <cmath>
#include <set>

#include "bad_peers/fuzzer.hpp"
#include "support/catch.hpp"
#include "worker/runner_protocol.hpp"

namespace ratchet::test {
namespace {

using transport::decode;
using transport::encode;
using worker::parse_event;

/// Compares field by field, through pointers.
struct Same {
  template <class T>
  bool operator()(const T& a, const T& b) const {
    if constexpr (requires { a.index(); }) {
      return a.index() == b.index() &&
             std::visit([&]<class Kind>(const Kind& held) { return (*this)(held, std::get<Kind>(b)); }, a);
    } else if constexpr (requires { *a; }) {
      return a && b ? (*this)(*a, *b) : !a && !b;
    } else if constexpr (requires { a.capacity(); }) {
      return std::equal(a.begin(), a.end(), b.begin(), b.end(), *this);
    } else if constexpr (std::is_aggregate_v<T>) {
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return ((*this)(boost::pfr::get<I>(a), boost::pfr::get<I>(b)) && ...);
      }
      (std::make_index_sequence<boost::pfr::tuple_size_v<T>>());
    } else {
      return a == b;
    }
  }
};

std::string from_worker(msg::ToHead message) { return encode(msg::WorkerFrame{{}, {std::move(message)}}); }

std::string offer_of(Manifest manifest, const char* stream = nullptr) {
  return from_worker(
      msg::Offer{.contents = {std::make_shared<Manifest>(std::move(manifest)),
                              stream != nullptr ? std::make_shared<std::string>(stream) : nullptr}});
}

TEST_CASE("every field of every packet survives the wire") {
  for (int seed = 0; seed < cases(3000); ++seed) {
    CAPTURE(seed);
    const auto packet = Fuzzer(seed).make<msg::Packet>();
    REQUIRE(Same{}(decode(encode(packet)), packet));
  }
}

TEST_CASE("a spoilt packet is refused, or is one that could have been sent") {
  int refused = 0;
  const int total = cases(30'000);
  for (int seed = 0; seed < total; ++seed) {
    CAPTURE(seed);
    Fuzzer fuzzer(seed);
    const std::string bytes = fuzzer.spoil(fuzzer.one_in(2) ? encode(fuzzer.make<msg::WorkerFrame>())
                                                            : encode(fuzzer.make<msg::Packet>()));
    std::string again;
    try {
      again = encode(decode(bytes));
    } catch (const transport::BadPacket&) {
      ++refused;
      continue;
    }
    REQUIRE(encode(decode(again)) == again);
  }
  CHECK(refused > total / 10);
  CHECK(refused < total * 9 / 10);
}

TEST_CASE("no path from a peer escapes its folder") {
  using namespace std::string_literals;
  constexpr auto kFolder = ManifestEntry::Kind::folder;
  CHECK_NOTHROW(decode(offer_of({{"d", kFolder}, {"d/..."}, {"d/..a"}})));
  for (const std::string& path : {".."s, "../x"s, "d/.."s, "d/../../x"s, "d/."s, "d/"s, "d//x"s, "d/x\0y"s,
                                  "/"s, "/x"s, "/tmp/x"s, ""s, "file/x"s, "missing/x"s}) {
    for (const auto kind : {ManifestEntry::Kind::file, kFolder}) {
      CAPTURE(path);
      Manifest manifest{{"d", kFolder}, {"file"}, {path, kind}};
      std::ranges::sort(manifest, {}, &ManifestEntry::path);
      CHECK_THROWS_WITH(decode(offer_of(manifest)), Says("not inside it"));
    }
  }
}

TEST_CASE("a folder that cannot be written as it is described is refused") {
  constexpr auto kFile = ManifestEntry::Kind::file;
  CHECK_THROWS_WITH(decode(offer_of({{"a"}, {"a"}})), Says("out of order"));
  CHECK_THROWS_WITH(decode(offer_of({{"link", static_cast<ManifestEntry::Kind>(3)}})), Says("unknown value"));
  CHECK_THROWS_WITH(decode(offer_of({{"a", kFile, 1ULL << 62}, {"b", kFile, 1ULL << 62}})), Says("size"));
  CHECK_THROWS_WITH(decode(offer_of({{"a", kFile, 4}}, "abc")), Says("wrong size"));
  CHECK_THROWS_WITH(decode(offer_of({{"a", kFile, 3}}, "abc")), Says("does not match its hashes"));

  CHECK_NOTHROW(decode(offer_of({{std::string(255, 'n')}})));
  CHECK_THROWS_WITH(decode(offer_of({{std::string(256, 'n')}})), Says("limit"));
  Manifest deep;
  for (std::string path = "d"; path.size() < 4096; path += "/d")
    deep.push_back({path, ManifestEntry::Kind::folder});
  CHECK_THROWS_WITH(decode(offer_of(deep)), Says("limit"));
}

TEST_CASE("a result that would break a ranking or an export is refused") {
  const auto decoded = [](const Result& result) { decode(from_worker(msg::Results{.results = {result}})); };
  CHECK_NOTHROW(decoded({1, "{}", kForever}));
  CHECK_THROWS_WITH(decoded({1, "{}", std::nan("")}), Says("not a number"));
  CHECK_THROWS_WITH(decoded({-1, "{}"}), Says("count"));
  CHECK_THROWS_WITH(decoded({1, "{}", 0, -1}), Says("time"));
  CHECK_THROWS_WITH(decoded({1, R"({"a":"text"})"}), Says("metrics"));
  CHECK_THROWS_WITH(decoded({1, std::string(1'000'000, '[')}), Says("metrics"));
  CHECK_THROWS_WITH(decoded({0, "junk"}), Says("metrics"));
}

TEST_CASE("a runner's metrics arrive bit for bit") {
  std::mt19937_64 bits(1);
  for (int round = 0; round < cases(2000); ++round) {
    const Metrics metrics{{"any", std::bit_cast<double>(bits())}, {"\"é\"\n", -0.0}, {"metrics", -kForever}};
    const std::string text = metrics.to_json();
    REQUIRE(
        parse_event(R"({"new":[{"event":1}],"event":"result","metrics":)" + text + "}").metrics.to_json() ==
        text);
  }
}

TEST_CASE("a runner's spoilt line is refused, or gives a result that the head accepts") {
  const std::array<std::string, 4> lines{
      R"({"event":"hello","protocol":1,"saves":true})", R"({"event":"idle","unfinished":true,"notice":true})",
      R"({"event":"result","metrics":{"loss":-1.25e10,"é\u00e9":"nan","done":true},"seconds":0.25})",
      R"({"event":"error","hook":"step","message":"no \"good\"","infeasible":true})"};
  std::set<worker::RunnerEvent::Kind> accepted;
  for (int seed = 0; seed < cases(30'000); ++seed) {
    Fuzzer fuzzer(seed);
    const std::string line = fuzzer.spoil(fuzzer.pick(lines));
    CAPTURE(line);
    worker::RunnerEvent event;
    try {
      event = parse_event(line);
    } catch (const std::invalid_argument&) {
      continue;
    }
    accepted.insert(event.kind);
    REQUIRE_NOTHROW(
        decode(from_worker(msg::Results{.results = {{1, event.metrics.to_json(), 0, event.seconds}}})));
  }
  CHECK(accepted.size() == lines.size());
}

TEST_CASE("a runner's line is refused with its cause") {
  std::string many = R"({"event":"result","metrics":{"m":0)";
  for (int i = 0; i < 10'000; ++i) many += ",\"m" + std::to_string(i) + "\":0";
  CHECK_THROWS_WITH(parse_event(many + "}}"), Says("10,000 metrics"));
  CHECK_THROWS_WITH(parse_event(R"({"a":)" + std::string(1'000'000, '[')), Says("not JSON"));
  CHECK_THROWS_WITH(parse_event(R"({"event":"hello","protocol":2})"), Says("runner protocol 2"));
  CHECK_THROWS_WITH(parse_event(R"({"event":"dance"})"), Says("no known `event`"));
  CHECK_THROWS_WITH(parse_event(R"({"event":"result","metrics":{"a":[1]}})"), Says("`a` is not a number"));
  CHECK_THROWS_WITH(parse_event(R"({"event":"result","seconds":-1})"), Says("`seconds`"));
}

}  // namespace
}  // namespace ratchet::test

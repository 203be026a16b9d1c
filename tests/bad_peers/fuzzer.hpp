#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <utility>

#include <boost/pfr/core.hpp>

#include "transfer/hasher.hpp"
#include "transport/wire.hpp"

namespace ratchet::test {

/// `usual`, times RATCHET_TEST_EFFORT.
inline int cases(int usual) {
  const char* effort = std::getenv("RATCHET_TEST_EFFORT");
  return usual * (effort != nullptr ? std::stoi(effort) : 1);
}

/// Makes messages that the decoder accepts, and spoils bytes. It finds a struct's fields by itself, so a new
/// field is covered from the start.
class Fuzzer {
 public:
  explicit Fuzzer(std::uint64_t seed) : bits_(seed) {}

  std::size_t below(std::size_t limit) { return bits_() % limit; }
  bool one_in(std::size_t count) { return below(count) == 0; }

  template <class Items>
  auto& pick(Items& items) {
    return *std::next(items.begin(), static_cast<std::ptrdiff_t>(below(items.size())));
  }

  template <class T>
  T make() {
    T value{};
    fill(value);
    return value;
  }

  /// A few flips, cuts, repeats and insertions.
  std::string spoil(std::string bytes) {
    static const std::array<std::string, 6> kAwkward{
        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "\xf8\xff", "../", "1e999", "[[{\"\":", "\\ud800"};
    do {
      const std::size_t at = below(bytes.size() + 1);
      const std::size_t how = at == bytes.size() ? 0 : below(8);
      if (how == 0) bytes.insert(at, pick(kAwkward));
      if (how == 1) bytes.erase(at, 1 + below(8));
      if (how == 2) bytes.insert(at, bytes.substr(below(bytes.size()), 1 + below(32)));
      if (how == 3) bytes.replace(at, 2, pick(kAwkward).substr(0, 2));
      if (how >= 4) bytes[at] = static_cast<char>(bytes[at] ^ (1 << below(8)));
    } while (one_in(2));
    return bytes;
  }

  /// The packet as its receiver gets it, now and then spoilt on the way. None if it is then refused.
  template <class Frame>
  std::optional<Frame> deliver(const Frame& frame) {
    const std::string bytes = transport::encode(frame);
    try {
      const msg::Packet packet = transport::decode(one_in(8) ? spoil(bytes) : bytes);
      if (const auto* same_kind = std::get_if<Frame>(&packet)) return *same_kind;
    } catch (const transport::BadPacket&) {
    }
    return std::nullopt;
  }

 private:
  // Mostly small, so that numbers in different messages meet.
  std::uint64_t count() { return one_in(16) ? std::uint64_t{1} << below(49) : below(6); }

  template <class T>
  void fill(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = one_in(2);
    } else if constexpr (std::is_same_v<T, msg::Ended::How>) {
      value = static_cast<T>(below(static_cast<std::size_t>(T::unable) + 1));
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(sizeof(T) == sizeof(std::uint64_t) ? bits_() : below(3));
    } else if constexpr (std::is_arithmetic_v<T>) {
      value = static_cast<T>(count()) / (std::is_integral_v<T> ? 1 : 3);
    } else {
      boost::pfr::for_each_field(value, [this](auto& field) { this->fill(field); });
      mend(value);
    }
  }

  void fill(Criteria& criteria) {
    criteria =
        one_in(8) ? Criteria(std::vector<double>(below(3), 1), std::vector<double>(below(3), 1)) : Criteria();
  }

  void fill(std::string& text) {
    text.resize(below(8));
    for (char& byte : text) byte = static_cast<char>(bits_());
  }

  template <class T>
  void fill(std::optional<T>& value) {
    if (!one_in(4)) value = make<T>();
  }

  template <class T>
  void fill(std::vector<T>& items) {
    for (std::size_t left = below(4); left > 0; --left) items.push_back(make<T>());
  }

  void fill(std::map<std::string, std::string>& items) {
    for (const std::string& name : make<std::vector<std::string>>()) items[name] = make<std::string>();
  }

  template <class... Kinds>
  void fill(std::variant<Kinds...>& value) {
    std::size_t left = below(sizeof...(Kinds));
    ((left-- == 0 ? static_cast<void>(value = make<Kinds>()) : void()), ...);
  }

  void fill(Contents& contents) {
    Manifest manifest{{"d", ManifestEntry::Kind::folder}};
    std::string stream;
    for (const char* path : {"d/a", "d/\xff", "e"}) {
      if (one_in(3)) continue;
      const auto bytes = make<std::string>();
      transfer::Hasher hasher;
      hasher.add(bytes);
      manifest.push_back({path, ManifestEntry::Kind::file, bytes.size(), hasher.finish(),
                          static_cast<unsigned>(below(01000)), make<std::int64_t>()});
      stream += bytes;
    }
    if (one_in(3)) manifest.push_back({.path = "f", .kind = ManifestEntry::Kind::link, .target = "d/a"});
    contents = {std::make_shared<Manifest>(manifest),
                one_in(2) ? std::make_shared<std::string>(stream) : nullptr};
  }

  void mend(Result& result) {
    result.metrics = result.iteration == 0 ? "" : R"({"loss":)" + std::to_string(count()) + R"(,"a":"nan"})";
    result.amends = one_in(16);
  }

  static void mend(msg::Node& node) {
    ++node.count;
    node.rank /= 5;  // since only node 0 saves
  }
  static void mend(msg::HeldAttempt& held) {
    if (held.kept) held.kept->attempt = held.attempt;
  }
  void mend(Resources::Amount& amount) {
    if (!one_in(4)) amount.name = one_in(2) ? kCpu : kGpu;
    amount.size %= kWhole;
  }

  static void mend(Score& score) { score = {score.loss}; }  // only the head ranks trials
  static void mend(Plan& plan) {
    plan.program.argv.emplace_back("train");
    plan.every = std::max<std::int64_t>(plan.every, 1);
    plan.step_timeout += 1;
  }

  template <class T>
  static void mend(T& /*needs_nothing*/) {}

  std::mt19937_64 bits_;
};

}  // namespace ratchet::test

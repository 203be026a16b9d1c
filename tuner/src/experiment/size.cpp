#include "experiment/size.hpp"

#include <cctype>
#include <charconv>
#include <cmath>

namespace ratchet::experiment {
namespace {

constexpr std::string_view kUnits = "BKMGT";

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string unit;
  for (const char letter : text.substr(static_cast<std::size_t>(end - text.data()))) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  const std::size_t power = unit.empty() ? std::string_view::npos : kUnits.find(unit.front());
  if (error != std::errc() || power == std::string_view::npos) return std::nullopt;
  unit.erase(0, 1);
  if (!unit.empty() && unit != "B" && unit != "I" && unit != "IB") return std::nullopt;
  const double bytes = std::ldexp(number, 10 * static_cast<int>(power));
  if (!(bytes >= 0x1p20 && bytes <= 0x1p50)) return std::nullopt;
  return static_cast<std::uint64_t>(bytes);
}

std::string size_text(std::uint64_t bytes) {
  std::size_t power = 0;
  for (; bytes > 0 && bytes % 1024 == 0 && power + 1 < kUnits.size(); bytes /= 1024) ++power;
  return std::to_string(bytes) + kUnits[power];
}

}  // namespace ratchet::experiment

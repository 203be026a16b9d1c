#include <array>
#include <charconv>
#include <stdexcept>

#include <ratchet/scheduler.hpp>

namespace ratchet {

std::string Means::to_string() const {
  std::string text;
  for (const double number :
       {iterations, trials, span, time_spent, start_cost, saves ? 1.0 : 0, by_last ? 1.0 : 0}) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
    text += ' ';
  }
  text.pop_back();
  return text;
}

Means Means::from_string(std::string_view text) {
  std::array<double, 7> numbers{};
  const char* const end = text.data() + text.size();
  const char* next = text.data();
  for (double& number : numbers) {
    next = std::from_chars(next, end, number).ptr;
    if (next != end) ++next;
  }
  const auto [iterations, trials, span, time_spent, start_cost, saves, by_last] = numbers;
  const Means means{iterations, trials, span, time_spent, start_cost, saves != 0, by_last != 0};
  if (means.to_string() != text) throw std::invalid_argument("`" + std::string(text) + "` are no means");
  return means;
}

}  // namespace ratchet

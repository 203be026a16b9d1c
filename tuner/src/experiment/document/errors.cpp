#include "experiment/document/errors.hpp"

#include <ratchet/experiment.hpp>

#include "experiment/document/wording.hpp"
#include "job/url.hpp"

namespace ratchet::document {
namespace {

constexpr std::size_t kMostMistakes = 100;
constexpr std::size_t kLongestMessage = 800;

}  // namespace

void Errors::add(const Place& place, const std::string& message) {
  if (++count_ > kMostMistakes) throw InputError(report() + "\nand more mistakes than these");
  std::string where = *place.origin;
  if (!place.in_flag()) where += ":" + std::to_string(place.line) + ":" + std::to_string(place.column);
  lines_.emplace(place.in_flag(), place.line, place.column,
                 one_line(job::without_passwords(where) + ": " +
                          shortened(job::without_passwords(message), kLongestMessage)));
}

void Errors::throw_if_any() const {
  if (!lines_.empty()) throw InputError(report());
}

void Errors::abandon(const Place& place, const std::string& message) {
  add(place, message);
  throw InputError(report());
}

std::string Errors::report() const {
  std::string text;
  for (const auto& line : lines_) text += (text.empty() ? "" : "\n") + std::get<std::string>(line);
  return text;
}

}  // namespace ratchet::document

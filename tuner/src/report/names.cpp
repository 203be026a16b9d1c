#include "report/names.hpp"

#include <cmath>

#include <fmt/format.h>

#include <ratchet/config.hpp>

#include "report/utf8.hpp"

namespace ratchet::report {
namespace {

/// The last two ranges reverse the direction of the text that follows.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string short_value(const Value& value) {
  if (const auto* number = value.as<double>()) return fmt::format("{:.4g}", *number);
  if (const auto* text = value.as<std::string>(); text != nullptr && !text->empty()) return *text;
  const auto* list = value.as<Value::List>();
  if (list == nullptr) return value.to_json();
  std::string items;
  for (const Value& item : *list) items.append(items.empty() ? "" : ",").append(short_value(item));
  return "[" + items + "]";
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    if (code && !is_control(*code)) {
      shown += bytes;
    } else if (bytes == "\n") {
      shown += "\\n";
    } else if (bytes == "\t") {
      shown += "\\t";
    } else {
      for (const char byte : bytes) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return shown;
}

std::string short_config(std::string_view json) {
  if (json.empty()) return "";
  std::string text;
  for (const auto& [name, value] : Config::from_json(json))
    text.append(text.empty() ? "" : " ").append(name).append("=").append(short_value(value));
  return printable(text);
}

std::string short_number(double number) { return fmt::format("{:.5g}", number); }

std::string short_duration(Seconds seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f}s", seconds);
  const std::int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  if (whole < 86400) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return fmt::format("{}d{:02}h", whole / 86400, whole / 3600 % 24);
}

std::string short_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return counted(static_cast<std::int64_t>(bytes), "byte");
  double amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGT";
  for (; amount >= 1024 && unit[1] != '\0'; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}iB", amount, *unit);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string objective_heading(const Objective& objective) {
  std::string text = objective.metric;
  for (const Objective::Further& further : objective.further) text += ", " + further.metric;
  return printable(text);
}

std::string objective_cell(const Objective& objective, double loss, const Criteria& criteria) {
  if (loss == kForever) return "";
  std::string text = short_number(objective.maximise ? -loss : loss);
  for (std::size_t index = 0; const double further : criteria.further_losses()) {
    const bool maximise = objective.further.at(index++).maximise;
    text += ", " + (further == kForever ? "none" : short_number(maximise ? -further : further));
  }
  return criteria.violation() > 0 ? text + " outside limits" : text;
}

std::string objective_cell(const Objective& objective, const Progress& progress) {
  return objective.by_last
             ? objective_cell(objective, progress.last_loss.value_or(kForever), progress.last_criteria)
             : objective_cell(objective, progress.best_loss.value_or(kForever), progress.best_criteria);
}

std::string describe(const TrialCounts& counts) {
  using enum core::TrialState;
  std::string text;
  for (const core::TrialState state :
       {running, pending, paused, completed, early_stopped, failed, cancelled}) {
    const std::int64_t count = counts.at(static_cast<std::size_t>(state));
    if (count == 0) continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count,
                        state == early_stopped ? "stopped early" : name_of(state));
  }
  return text;
}

}  // namespace ratchet::report

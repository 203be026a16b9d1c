#pragma once

#include <ostream>
#include <stdexcept>
#include <string>
#include <unordered_map>

#include "store/reader.hpp"

namespace ratchet::report {

/// Writes `line(text, trial, config, result)` for each result in recorded order. `config` is what
/// `format_config` makes of the trial's JSON; that is remembered, within a bound, since trials interleave.
void export_lines(store::Reader& reader, std::ostream& out, const auto& format_config, const auto& line) {
  constexpr std::size_t kRememberedBytes = 8 << 20;
  constexpr std::size_t kEntryBytes = 80;
  constexpr std::size_t kBatchBytes = 64 << 10;
  std::unordered_map<TrialId, std::string> configs;
  std::size_t remembered = 0;
  std::string text;
  const auto flush = [&] {
    if (!(out << text << std::flush)) throw std::runtime_error("cannot write the results; is the disk full?");
    text.clear();
  };

  reader.for_each_result([&](TrialId id, const Result& result) {
    if (remembered > kRememberedBytes) {
      configs.clear();
      remembered = 0;
    }
    const auto [config, is_new] = configs.try_emplace(id);
    if (is_new) {
      config->second = format_config(reader.trial(id).value_or(core::TrialRecord{.config = "{}"}).config);
      remembered += config->second.size() + kEntryBytes;
    }
    line(text, static_cast<std::int64_t>(id), config->second, result);
    if (text.size() > kBatchBytes) flush();
  });
  flush();
}

}  // namespace ratchet::report

#pragma once

#include <array>
#include <string_view>

#include "core/records.hpp"

// The words for enumerators, in their order. They are in databases and in JSON output, so none ever changes.
namespace ratchet::store {

template <class... Words>
constexpr std::array<std::string_view, sizeof...(Words)> words(Words... list) {
  return {list...};
}

template <class Enum>
inline constexpr auto kNames = nullptr;

template <>
inline constexpr auto kNames<core::ExperimentState> = words("running", "interrupted", "finished", "failed");
template <>
inline constexpr auto kNames<core::TrialState> = words("pending", "running", "paused", "completed",
                                                       "early_stopped", "failed", "cancelled");
template <>
inline constexpr auto kNames<core::AttemptEnd> = words("finished", "paused", "notice", "worker_lost",
                                                       "head_lost", "failed", "cancelled");
template <>
inline constexpr auto kNames<core::Verdict> = words("none", "stop", "pause");
template <>
inline constexpr auto kNames<core::Event::Kind> = words("suggest", "adopt", "start", "report", "rollback",
                                                        "end", "pause", "resume", "advice");
template <>
inline constexpr auto kNames<core::Note::Kind> = words("trial", "worker", "loss", "restore", "warning",
                                                       "failure");
template <>
inline constexpr auto kNames<Ending> = words("completed", "early_stopped", "failed", "infeasible",
                                             "cancelled");

template <class Enum>
concept Named = requires {
  kNames<Enum>.size();
};

template <Named Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>.at(static_cast<std::size_t>(value));
}

}  // namespace ratchet::store

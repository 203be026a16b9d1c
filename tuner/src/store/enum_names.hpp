#pragma once

#include <optional>
#include <string_view>

#include "core/records.hpp"

// The words for enumerators. They are in databases and in JSON output, so none ever changes. They are
// switches, so that the compiler asks for the word of a new enumerator. Past the last enumerator the word is
// empty.
namespace ratchet::store {

// clang-format off
constexpr std::string_view name_of(core::ExperimentState value) {
  switch (value) {
    case core::ExperimentState::running: return "running";
    case core::ExperimentState::interrupted: return "interrupted";
    case core::ExperimentState::finished: return "finished";
    case core::ExperimentState::failed: return "failed";
  }
  return {};
}

constexpr std::string_view name_of(core::TrialState value) {
  switch (value) {
    case core::TrialState::pending: return "pending";
    case core::TrialState::running: return "running";
    case core::TrialState::paused: return "paused";
    case core::TrialState::completed: return "completed";
    case core::TrialState::early_stopped: return "early_stopped";
    case core::TrialState::failed: return "failed";
    case core::TrialState::cancelled: return "cancelled";
  }
  return {};
}

constexpr std::string_view name_of(core::Health value) {
  switch (value) {
    case core::Health::active: return "active";
    case core::Health::draining: return "draining";
    case core::Health::set_aside: return "set_aside";
  }
  return {};
}

constexpr std::string_view name_of(core::EndReason value) {
  switch (value) {
    case core::EndReason::finished: return "finished";
    case core::EndReason::paused: return "paused";
    case core::EndReason::notice: return "notice";
    case core::EndReason::worker_lost: return "worker_lost";
    case core::EndReason::head_lost: return "head_lost";
    case core::EndReason::failed: return "failed";
    case core::EndReason::cancelled: return "cancelled";
  }
  return {};
}

constexpr std::string_view name_of(core::Verdict value) {
  switch (value) {
    case core::Verdict::none: return "none";
    case core::Verdict::stop: return "stop";
    case core::Verdict::pause: return "pause";
  }
  return {};
}

constexpr std::string_view name_of(core::Wish value) {
  switch (value) {
    case core::Wish::none: return "none";
    case core::Wish::stop: return "stop";
    case core::Wish::pause: return "pause";
  }
  return {};
}

constexpr std::string_view name_of(core::Event::Kind value) {
  switch (value) {
    case core::Event::Kind::suggest: return "suggest";
    case core::Event::Kind::adopt: return "adopt";
    case core::Event::Kind::start: return "start";
    case core::Event::Kind::report: return "report";
    case core::Event::Kind::rollback: return "rollback";
    case core::Event::Kind::end: return "end";
    case core::Event::Kind::pause: return "pause";
    case core::Event::Kind::resume: return "resume";
    case core::Event::Kind::advice: return "advice";
    case core::Event::Kind::means: return "means";
    case core::Event::Kind::clone: return "clone";
    case core::Event::Kind::replace: return "replace";
  }
  return {};
}

constexpr std::string_view name_of(core::Event::Action value) {
  switch (value) {
    case core::Event::Action::proceed: return "proceed";
    case core::Event::Action::stop: return "stop";
    case core::Event::Action::pause: return "pause";
    case core::Event::Action::clone: return "clone";
  }
  return {};
}

constexpr std::string_view name_of(core::RequestRecord::Kind value) {
  switch (value) {
    case core::RequestRecord::Kind::cancel: return "cancel";
    case core::RequestRecord::Kind::retry_failed: return "retry_failed";
    case core::RequestRecord::Kind::set: return "set";
    case core::RequestRecord::Kind::add: return "add";
    case core::RequestRecord::Kind::stop: return "stop";
    case core::RequestRecord::Kind::pause: return "pause";
    case core::RequestRecord::Kind::resume: return "resume";
    case core::RequestRecord::Kind::forget: return "forget";
    case core::RequestRecord::Kind::unforget: return "unforget";
    case core::RequestRecord::Kind::extend: return "extend";
    case core::RequestRecord::Kind::repeat: return "repeat";
    case core::RequestRecord::Kind::prune: return "prune";
  }
  return {};
}

constexpr std::string_view name_of(core::Note::Kind value) {
  switch (value) {
    case core::Note::Kind::trial: return "trial";
    case core::Note::Kind::worker: return "worker";
    case core::Note::Kind::loss: return "loss";
    case core::Note::Kind::restore: return "restore";
    case core::Note::Kind::warning: return "warning";
    case core::Note::Kind::failure: return "failure";
  }
  return {};
}

constexpr std::string_view name_of(Ending value) {
  switch (value) {
    case Ending::completed: return "completed";
    case Ending::early_stopped: return "early_stopped";
    case Ending::failed: return "failed";
    case Ending::infeasible: return "infeasible";
    case Ending::cancelled: return "cancelled";
  }
  return {};
}
// clang-format on

template <class Enum>
concept Named = requires(Enum value) {
  name_of(value);
};

template <Named Enum>
constexpr int count_of() {
  int count = 0;
  while (!name_of(static_cast<Enum>(count)).empty()) ++count;
  return count;
}

template <Named Enum>
constexpr std::optional<Enum> named(std::string_view name) {
  constexpr int kCount = count_of<Enum>();
  for (int i = 0; i < kCount; ++i) {
    if (name_of(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace ratchet::store

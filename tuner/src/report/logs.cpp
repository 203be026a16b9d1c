#include "report/logs.hpp"

#include <chrono>
#include <ostream>
#include <stdexcept>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "store/file.hpp"

namespace ratchet::report {
namespace {

using store::File;

bool are_same(const std::optional<File>& a, const std::optional<File>& b) {
  return a && b ? a->is_same_as(*b) : !a && !b;
}

/// Reads a log that may be renamed at any moment.
class Tail {
 public:
  Tail(const store::Folder& folder, TrialId trial)
      : older_(folder.older_log(trial)), newer_(folder.log(trial)) {}

  /// Copies what has been written since the last call.
  void copy_to(std::ostream& out) {
    std::optional<File> older;
    std::optional<File> newer;
    do {
      older = File::if_present(older_);
      newer = File::if_present(newer_);
    } while (!are_same(older, File::if_present(older_)));  // it was rotated between the two

    drain(out);
    if (are_same(current_, newer) && current_) return;
    for (std::optional<File>* next : {&older, &newer}) {
      if (!*next || are_same(current_, *next)) continue;
      current_ = std::move(*next);
      drain(out);
    }
  }

 private:
  void drain(std::ostream& out) {
    for (std::string_view bytes; current_ && !(bytes = current_->read(buffer_)).empty();) {
      if (!(out << bytes << std::flush)) throw std::runtime_error("cannot write the log");
    }
  }

  std::filesystem::path older_;
  std::filesystem::path newer_;
  std::optional<File> current_;
  std::vector<char> buffer_ = std::vector<char>(64 << 10);
};

bool may_grow(store::Reader reader, TrialId id, bool follow) {
  const std::optional<core::TrialRecord> trial = reader.trial(id);
  const bool running = reader.head_is_live() && reader.experiment().state == core::ExperimentState::running;
  const auto number = static_cast<std::int64_t>(id);
  if (!trial && follow && running && number >= 0 && number < reader.settings().num_samples.value_or(1))
    return true;
  if (!trial) {
    const std::int64_t count = reader.trial_count();
    throw InputError(fmt::format("there is no trial {}; {}", number,
                                 count == 0 ? "none has started" : fmt::format("the last is {}", count - 1)));
  }
  using State = core::TrialState;
  return running &&
         (trial->state == State::pending || trial->state == State::running || trial->state == State::paused);
}

}  // namespace

void logs(const store::Folder& folder, const store::Reopen& reopen, TrialId trial, bool follow,
          std::ostream& out) {
  using namespace std::chrono_literals;
  constexpr int kReadsPerQuestion = 10;
  Tail tail(folder, trial);
  while (may_grow(reopen(), trial, follow) && follow) {
    for (int i = 0; i < kReadsPerQuestion; ++i) {
      tail.copy_to(out);
      std::this_thread::sleep_for(100ms);
    }
  }
  tail.copy_to(out);
}

}  // namespace ratchet::report

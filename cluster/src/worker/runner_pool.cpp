#include "worker/runner_pool.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ratchet::worker {
namespace {

/// An idle runner holds memory, on its GPU too.
constexpr Seconds kIdleLife = 10;
constexpr Seconds kRetryInterval = 0.1;
/// While it is rebuilt, a program is missing, busy or half written. A worker that has never seen it waits
/// less.
constexpr Seconds kRebuildLimit = 60;
constexpr Seconds kFirstSightLimit = 1;

bool may_be_rebuilding(const std::error_code& code) {
  return code == std::errc::no_such_file_or_directory || code == std::errc::text_file_busy ||
         code == std::errc::permission_denied || code == std::errc::executable_format_error;
}

}  // namespace

struct RunnerPool::Job {
  Request request;
  Runner::Listener listener;
  std::weak_ptr<void> wanted;
  std::function<void(const std::exception_ptr&, Hire)> done;
  Seconds asked_at = os::now();
  std::string hashed;  ///< the stamp of the files that it has had hashed
};

RunnerPool::RunnerPool(os::Loop& loop, Commands commands)
    : loop_(loop),
      reaper_(loop),
      commands_(std::move(commands)),
      idle_timer_(loop, [this] { idle_.clear(); }),
      retry_timer_(loop,
                   [this] {
                     for (const auto& job : std::exchange(postponed_, {})) serve(job);
                   }),
      hashing_(loop) {}

void RunnerPool::acquire(Request request, Runner::Listener listener, std::weak_ptr<void> wanted,
                         std::function<void(const std::exception_ptr&, Hire)> done) {
  serve(std::make_shared<Job>(
      Job{std::move(request), std::move(listener), std::move(wanted), std::move(done)}));
}

void RunnerPool::serve(const std::shared_ptr<Job>& job) {
  if (job->wanted.expired()) return;
  std::optional<Hire> hire;
  try {
    hire = provide(job);
  } catch (const std::system_error& error) {
    const bool patient = has_started_any_ || error.code() == std::errc::text_file_busy;
    if (!may_be_rebuilding(error.code()) ||
        os::now() > job->asked_at + (patient ? kRebuildLimit : kFirstSightLimit))
      return job->done(std::current_exception(), {});
    if (postponed_.empty()) retry_timer_.set_in(kRetryInterval);
    postponed_.push_back(job);
  }
  if (hire) job->done(nullptr, std::move(*hire));
}

std::optional<RunnerPool::Hire> RunnerPool::provide(const std::shared_ptr<Job>& job) {
  const Plan& plan = *job->request.plan;
  const Assignment& assignment = job->request.assignment;
  std::vector<std::filesystem::path> files;
  try {
    files = commands_.program_files(plan.program, job->request.folder);
  } catch (const std::system_error&) {
    if (!assignment.staged()) throw;  // otherwise it may be in the image, or come with an import
  }
  const std::string stamp = stamp_of(files);
  // An argument may be a file that changes all the time, so a job hashes only once.
  const auto hash = hashes_.find(hashes_.contains(stamp) ? stamp : job->hashed);
  if (hash == hashes_.end()) {
    const auto digest = std::make_shared<std::string>("unreadable");
    hashing_.attempt([files, digest] { *digest = hash_of(files); },
                     [this, job, stamp, digest](const std::exception_ptr& /*error*/) {
                       hashes_[stamp] = *digest;
                       job->hashed = stamp;
                       serve(job);
                     });
    return std::nullopt;
  }

  std::string kind = fmt::format("{:x} {} {}", static_cast<std::uint64_t>(plan.experiment),
                                 fmt::join(job->request.gpus, ","), stamp);
  const auto match = std::ranges::find(idle_, kind, &Hire::kind);
  if (match != idle_.end()) {
    Hire hire = std::move(*match);
    idle_.erase(match);
    hire.runner->listen(job->listener);
    return hire;
  }
  idle_.clear();  // the new runner may need what they hold
  auto runner = std::make_unique<Runner>(
      loop_, reaper_, commands_.command(plan, files, job->request.folder, job->request.gpus, assignment),
      job->listener);
  has_started_any_ = true;
  return Hire{std::move(runner), std::move(kind), hash->second, std::nullopt};
}

void RunnerPool::release(Hire hire) {
  const Runner* runner = hire.runner.get();
  const auto dismiss = [this, runner](const auto& /*anything*/) {
    idle_.remove_if([runner](const Hire& other) { return other.runner.get() == runner; });
  };
  hire.runner->listen({dismiss, [](std::string_view /*of no trial*/) {}, dismiss});
  idle_.push_back(std::move(hire));
  idle_timer_.set_in(kIdleLife);
}

}  // namespace ratchet::worker

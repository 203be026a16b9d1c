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

struct RunnerPool::PendingRequest {
  Request request;
  Runner::Listener listener;
  std::weak_ptr<void> wanted;
  std::function<void(const std::exception_ptr&, PooledRunner)> done;
  Seconds asked_at = os::now();
  std::optional<std::string> hashed;  ///< the fingerprint of the files that it has had hashed
};

RunnerPool::RunnerPool(os::Loop& loop, CommandBuilder commands)
    : loop_(loop),
      reaper_(loop),
      commands_(std::move(commands)),
      idle_timer_(loop, [this] { idle_.clear(); }),
      retry_timer_(loop,
                   [this] {
                     for (const auto& pending : std::exchange(postponed_, {})) serve(pending);
                   }),
      hashing_(loop) {}

void RunnerPool::acquire(Request request, Runner::Listener listener, std::weak_ptr<void> wanted,
                         std::function<void(const std::exception_ptr&, PooledRunner)> done) {
  serve(std::make_shared<PendingRequest>(
      PendingRequest{std::move(request), std::move(listener), std::move(wanted), std::move(done)}));
}

void RunnerPool::serve(const std::shared_ptr<PendingRequest>& pending) {
  if (pending->wanted.expired()) return;
  std::optional<PooledRunner> pooled;
  try {
    pooled = provide(pending);
  } catch (const std::system_error& error) {
    const bool patient = has_started_any_ || error.code() == std::errc::text_file_busy;
    if (!may_be_rebuilding(error.code()) ||
        os::now() > pending->asked_at + (patient ? kRebuildLimit : kFirstSightLimit))
      return pending->done(std::current_exception(), {});
    if (postponed_.empty()) retry_timer_.set_in(kRetryInterval);
    postponed_.push_back(pending);
  }
  if (pooled) pending->done(nullptr, std::move(*pooled));
}

std::optional<RunnerPool::PooledRunner> RunnerPool::provide(const std::shared_ptr<PendingRequest>& pending) {
  const Plan& plan = *pending->request.plan;
  const Assignment& assignment = pending->request.assignment;
  std::vector<std::filesystem::path> files;
  try {
    files = commands_.program_files(plan.program, pending->request.folder);
  } catch (const std::system_error&) {
    if (!assignment.needs_proxy()) throw;  // otherwise it may be in the image, or come with an import
  }
  const std::string fingerprint = fingerprint_of(files);
  // An argument may be a file that changes all the time, so each request hashes the files only once.
  const auto hash =
      hashes_.find(hashes_.contains(fingerprint) ? fingerprint : pending->hashed.value_or(fingerprint));
  if (hash == hashes_.end()) {
    const auto digest = std::make_shared<std::string>("unreadable");
    hashing_.attempt([files, digest] { *digest = hash_of(files); },
                     [this, pending, fingerprint, digest](const std::exception_ptr& /*error*/) {
                       hashes_[fingerprint] = *digest;
                       pending->hashed = fingerprint;
                       serve(pending);
                     });
    return std::nullopt;
  }

  std::string kind = fmt::format("{:x} {} {} {} {}", static_cast<std::uint64_t>(plan.experiment),
                                 pending->request.revision, pending->request.folder.string(),
                                 fmt::join(pending->request.granted.devices(kGpu), ","), fingerprint);
  const auto match = std::ranges::find(idle_, kind, &PooledRunner::kind);
  if (match != idle_.end()) {
    PooledRunner pooled = std::move(*match);
    idle_.erase(match);
    pooled.runner->listen(pending->listener);
    return pooled;
  }
  idle_.clear();  // the new runner may need what they hold
  auto runner = std::make_unique<Runner>(
      loop_, reaper_,
      commands_.command(plan, files, pending->request.folder, pending->request.granted, assignment),
      pending->listener);
  has_started_any_ = true;
  return PooledRunner{std::move(runner), std::move(kind), hash->second, std::nullopt};
}

void RunnerPool::release(PooledRunner pooled) {
  const Runner* runner = pooled.runner.get();
  const auto dismiss = [this, runner](const auto& /*anything*/) {
    idle_.remove_if([runner](const PooledRunner& other) { return other.runner.get() == runner; });
  };
  pooled.runner->listen({dismiss, [](std::string_view /*of no trial*/) {}, dismiss});
  idle_.push_back(std::move(pooled));
  idle_timer_.set_in(kIdleLife);
}

}  // namespace ratchet::worker

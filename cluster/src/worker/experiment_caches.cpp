#include "worker/experiment_caches.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "job/spec.hpp"
#include "job/storage.hpp"
#include "os/machine.hpp"

namespace ratchet::worker {
namespace {

namespace fs = std::filesystem;

struct Allowance {
  Seconds life;
  int count;
};
/// The next entry of a queue often needs the same files as the one that has just ended.
constexpr Allowance kEnded{5, 1};
/// An experiment may be waiting for its turn, or its head may be gone and never say that it has ended.
constexpr Allowance kUnused{600, 4};
constexpr Seconds kTidyInterval = 1;

std::vector<job::Data> imports_of(const Plan& plan) {
  try {
    return job::Spec::from_json(plan.program.job).imports;
  } catch (const std::exception&) {
    return {};  // its attempt fails, and says why
  }
}

}  // namespace

ExperimentCaches::ExperimentCaches(os::Loop& loop, CheckpointCache& cache,
                                   std::function<void(ExperimentId)> on_freed)
    : cache_(cache), on_freed_(std::move(on_freed)), timer_(loop, [this] { tidy(); }) {}

void ExperimentCaches::use(AttemptId attempt, const Plan& plan) {
  const auto [found, is_new] = entries_.try_emplace(plan.experiment);
  found->second.users.insert(attempt);
  if (!is_new) return;
  found->second.has_files = plan.program.files.has_value();
  for (const job::Data& import : imports_of(plan))
    found->second.imports.insert(job::import_cache(cache_.work_dir(attempt).parent_path(), import));
  timer_.set_in(0);
}

void ExperimentCaches::release(AttemptId attempt) {
  for (auto& [experiment, entry] : entries_) {
    if (entry.users.erase(attempt) > 0) entry.used_at = os::now();
  }
}

void ExperimentCaches::on_ended(ExperimentId experiment) {
  const auto found = entries_.find(experiment);
  if (found == entries_.end()) return;
  found->second.ended = true;
  timer_.set_in(0);
}

void ExperimentCaches::tidy() {
  std::multimap<Seconds, ExperimentId, std::greater<>> newest_first;
  for (const auto& [experiment, entry] : entries_) {
    if (entry.users.empty()) newest_first.emplace(entry.used_at, experiment);
  }
  Allowance for_ended = kEnded;
  Allowance for_unused = kUnused;
  for (const auto& [used_at, experiment] : newest_first) {
    const Entry& entry = entries_.at(experiment);
    Allowance& allowance = entry.ended ? for_ended : for_unused;
    const bool expired = os::now() > used_at + allowance.life;
    const bool takes_room = entry.has_files || !entry.imports.empty();
    if (!expired && (!takes_room || allowance.count-- > 0)) continue;
    if (!try_to_free(experiment) && expired) cache_.abandon_files(experiment);
  }
  if (!entries_.empty()) timer_.set_in(kTidyInterval);
}

bool ExperimentCaches::try_to_free(ExperimentId experiment) {
  if (!cache_.drop_files(experiment)) return false;
  const auto freed = entries_.extract(experiment);
  for (const fs::path& import : freed.mapped().imports) {
    const auto needs_it = [&](const auto& other) { return other.second.imports.contains(import); };
    if (std::ranges::none_of(entries_, needs_it)) cache_.drop_folder(import);
  }
  on_freed_(experiment);
  return true;
}

}  // namespace ratchet::worker

#include "runner/trial.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace ratchet {
namespace {

constexpr std::size_t kMaxMetrics = 10'000;
constexpr std::array<std::string_view, 4> kReservedMetrics{"training_iteration", "time_this_iter_s",
                                                           "time_total_s", "timestamp"};

std::atomic<const runner::Trial*> current_trial{nullptr};

struct NoSave : std::logic_error {
  NoSave() : std::logic_error("this trainable has no save()") {}
};

[[noreturn]] void refuse_missing_load() {
  throw std::logic_error(
      "this trainable has no load(), so its checkpoints cannot be restored; "
      "override both save() and load(), or neither");
}

void check(const Metrics& metrics) {
  if (metrics.size() > kMaxMetrics) {
    throw std::invalid_argument("the result has " + std::to_string(metrics.size()) +
                                " metrics, but the limit is 10,000; report fewer");
  }
  for (const auto& metric : metrics) {
    if (std::find(kReservedMetrics.begin(), kReservedMetrics.end(), metric.name) != kReservedMetrics.end()) {
      throw std::invalid_argument("the result has a metric named `" + metric.name +
                                  "`, which Ratchet adds itself; rename it or leave it out");
    }
  }
}

runner::TrialSettings without_nulls(runner::TrialSettings settings) {
  settings.config = settings.config.without_nulls();
  return settings;
}

const runner::TrialSettings& current_settings() {
  static const runner::TrialSettings outside_serve;
  const auto* trial = runner::Trial::current();
  return trial ? trial->settings() : outside_serve;
}

}  // namespace

void Trainable::setup(const Config& /*config*/) {}
void Trainable::save(const std::filesystem::path& /*dir*/) { throw NoSave(); }
void Trainable::load(const std::filesystem::path& /*dir*/) { refuse_missing_load(); }

std::int64_t Trainable::trial_id() const { return current_settings().id; }
std::uint64_t Trainable::seed() const { return current_settings().seed; }
int Trainable::cpus() const { return current_settings().cpus; }

std::int64_t Trainable::iteration() const {
  const auto* trial = runner::Trial::current();
  return trial ? trial->iteration() : 0;
}

std::filesystem::path Trainable::work_dir() const {
  const auto& dir = current_settings().work_dir;
  if (dir.empty()) throw std::logic_error("work_dir() exists only under ratchet::serve");
  std::filesystem::create_directories(dir);
  return dir;
}

bool Trainable::should_yield() const {
  const auto* trial = runner::Trial::current();
  return trial && trial->should_yield();
}

namespace runner {

Trial::Trial(const detail::Program& program, TrialSettings settings, Interrupted interrupted)
    : program_(program),
      settings_(without_nulls(std::move(settings))),
      interrupted_(std::move(interrupted)),
      iteration_(settings_.iteration) {
  current_trial = this;
}

Trial::~Trial() {
  trainable_.reset();  // its destructor may still ask questions
  current_trial = nullptr;
}

const Trial* Trial::current() { return current_trial; }

void Trial::setup() {
  trainable_ = program_.make();
  trainable_->setup(settings_.config);
}

void Trial::load() {
  if (!settings_.restore.empty()) trainable_->load(settings_.restore);
}

Step Trial::step() {
  const auto begin = Clock::now();
  save_due_.store(begin + settings_.longest_unsaved, std::memory_order_relaxed);
  Metrics metrics = trainable_->step();
  const auto end = Clock::now();
  save_due_.store(Clock::time_point::max(), std::memory_order_relaxed);
  if (!metrics.is_unfinished()) {
    check(metrics);
    ++iteration_;
  }
  return {std::move(metrics), std::chrono::duration<double>(end - begin).count(), end};
}

bool Trial::save(const std::filesystem::path& dir) {
  try {
    trainable_->save(dir);
  } catch (const NoSave&) {
    return false;
  }
  // Say so now, rather than hours later at the first preemption.
  if (!program_.loads) refuse_missing_load();
  return true;
}

bool Trial::should_yield() const {
  const auto now = Clock::now();
  return now >= save_due_.load(std::memory_order_relaxed) || interrupted_(now);
}

}  // namespace runner
}  // namespace ratchet

#include "script/numbering.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace ratchet::script {
namespace {

using Stretch = Labels::Stretch;

constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
constexpr double kLargestIteration = 1e12;
constexpr std::size_t kMostStretches = 64;

bool could_be_iteration(double label) {
  return label >= 1 && label <= kLargestIteration && std::trunc(label) == label;
}

bool near(double one, double other) { return std::abs(one - other) <= 1e-9 * std::max(1.0, std::abs(one)); }

double label_at(const Stretch& stretch, std::int64_t index) {
  return stretch.label + stretch.stride * static_cast<double>(index);
}

double last_label(const Stretch& stretch) { return label_at(stretch, stretch.count - 1); }

}  // namespace

Numbering::Numbering(std::int64_t iteration, Labels labels)
    : iteration_(iteration),
      stretches_(std::move(labels.stretches)),
      parted_at_(labels.are_iterations ? kNever : 1) {}

std::int64_t Numbering::first(std::optional<double> label, const Resumption& resumption) {
  iteration_ = label ? iteration_before(*label, resumption) : resumption.from.value_or(iteration_);
  stretches_ = labels_up_to(iteration_).stretches;
  if (iteration_ == 0) parted_at_ = kNever;
  return next(label);
}

std::int64_t Numbering::iteration_before(double label, const Resumption& resumption) const {
  // It counts from the start again, as for its second fold.
  if (resumption.has_gone_on && !stretches_.empty() && near(label, stretches_.front().label) &&
      label < last_label(stretches_.back()))
    return iteration_;
  if (parted_at_ == kNever && could_be_iteration(label))
    return std::min(iteration_, static_cast<std::int64_t>(label) - 1);
  if (!stretches_.empty() && label > last_label(stretches_.back()) &&
      !near(label, last_label(stretches_.back())))
    return iteration_;
  if (resumption.from) return *resumption.from;
  if (begins_next_fold(label)) return iteration_;
  for (auto stretch = stretches_.rbegin(); stretch != stretches_.rend(); ++stretch) {
    const double steps = stretch->stride > 0 ? std::round((label - stretch->label) / stretch->stride) : 0;
    if (steps < 0 || steps >= static_cast<double>(stretch->count)) continue;
    const auto index = static_cast<std::int64_t>(steps);
    if (near(label, label_at(*stretch, index))) return stretch->iteration + index - 1;
  }
  return iteration_;
}

// It does if this label has followed the last one before.
bool Numbering::begins_next_fold(double label) const {
  return std::ranges::adjacent_find(stretches_, [&](const Stretch& one, const Stretch& following) {
           return near(last_label(one), last_label(stretches_.back())) && near(following.label, label);
         }) != stretches_.end();
}

std::int64_t Numbering::next(std::optional<double> label) {
  ++iteration_;
  if (!label) return iteration_;
  if (parted_at_ == kNever && could_be_iteration(*label) && *label >= static_cast<double>(iteration_)) {
    iteration_ = static_cast<std::int64_t>(*label);
  } else {
    parted_at_ = std::min(parted_at_, iteration_);
  }

  if (!stretches_.empty() && stretches_.back().iteration + stretches_.back().count == iteration_) {
    Stretch& last = stretches_.back();
    if (last.count == 1 && *label > last.label) last.stride = *label - last.label;
    if (last.stride > 0 && near(*label, label_at(last, last.count))) {
      ++last.count;
      return iteration_;
    }
  }
  if (stretches_.size() == kMostStretches) stretches_.erase(stretches_.begin());
  stretches_.push_back({iteration_, 1, *label, 0});
  return iteration_;
}

bool Numbering::was_last(double label) const {
  return !stretches_.empty() && near(label, last_label(stretches_.back()));
}

Labels Numbering::labels_up_to(std::int64_t iteration) const {
  Labels labels{iteration < parted_at_};
  for (Stretch stretch : stretches_) {
    stretch.count = std::min(stretch.count, iteration - stretch.iteration + 1);
    if (stretch.count > 0) labels.stretches.push_back(stretch);
  }
  return labels;
}

}  // namespace ratchet::script

#include "script/bar_rhythm.hpp"

#include <algorithm>
#include <cmath>

namespace ratchet::script {
namespace {

/// A running mean is replaced sooner than this. A validation's value stands while the training goes on.
constexpr int kLastingDraws = 4;

}  // namespace

void BarRhythm::on_label(double label) {
  if (!first_label_) first_label_ = label;
  if (!second_label_ && label > *first_label_) second_label_ = label;
}

bool BarRhythm::on_value(double label, double value) {
  if (value_ && (value == *value_ || (std::isnan(value) && std::isnan(*value_)))) {
    draws_ = std::min(draws_ + 1, kLastingDraws);
    return false;
  }
  const bool replaces = value_ && label == value_label_;
  is_running_mean_ = is_running_mean_ || (replaces && draws_ < kLastingDraws);
  value_ = value;
  value_label_ = label;
  draws_ = 1;
  return replaces && !is_running_mean_;
}

bool BarRhythm::take_result(double label, bool is_same_value) {
  const double distance = result_label_ ? label - *result_label_ : 0;
  if (is_same_value && distance > 0 && distance < stride_ * (1 - 1e-9)) return false;
  // The labels that passed before the first value show the stride, until a value comes sooner than that.
  if (!result_label_ && stride_ == 0 && first_label_ && second_label_ && label >= *second_label_)
    stride_ = label - *first_label_ + (*second_label_ - *first_label_);
  if (distance > 0) stride_ = std::min(stride_, distance);
  result_label_ = label;
  return true;
}

}  // namespace ratchet::script

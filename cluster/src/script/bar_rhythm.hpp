#pragma once

#include <optional>

namespace ratchet::script {

/// Works out how often the script behind a labelled progress bar validates. Such a bar keeps showing the last
/// value until there is a new one, so neither a new label nor a new draw means a new result by itself.
class BarRhythm {
 public:
  /// `stride` is the distance between the labels of an earlier attempt's results, or 0 if it is not known.
  explicit BarRhythm(double stride) : stride_(stride) {}

  void on_label(double label);
  /// The bar was drawn with this value. Returns whether that replaced a validation of the same label.
  bool on_value(double label, double value);
  /// The last value under a label. Returns false if it is only left over from an epoch that had a validation.
  bool take_result(double label, bool is_same_value);

 private:
  double stride_;
  std::optional<double> first_label_;
  std::optional<double> second_label_;
  std::optional<double> result_label_;

  std::optional<double> value_;
  double value_label_ = 0;  ///< under which `value_` was first drawn
  int draws_ = 0;           ///< of `value_`
  bool is_running_mean_ = false;
};

}  // namespace ratchet::script

#pragma once

#include <filesystem>
#include <vector>

#include <ratchet/space.hpp>

namespace ratchet::bench {

/// Recorded learning curves: TASK.csv has a row for each config, with a column for each parameter and each
/// iteration, and TASK.yaml beside it has `mode` and `space`.
class Table {
 public:
  explicit Table(const std::filesystem::path& csv);

  const Space& space() const { return space_; }
  std::size_t rows() const { return curves_.size(); }
  /// Losses, from iteration 1.
  const std::vector<double>& curve(std::size_t row) const { return curves_[row]; }

  /// The nearest row that is not `used`. Ranges are scaled to 0..1, and a differing choice counts 1.
  std::size_t nearest(const Config& config, const std::vector<bool>& used) const;
  /// 0 for the table's best loss, and 1 for the median row's best.
  double regret(double loss) const { return (loss - best_) / (median_ - best_); }

 private:
  std::vector<double> encode(const Config& config) const;

  Space space_;
  std::vector<std::vector<double>> points_;
  std::vector<std::vector<double>> curves_;
  double best_ = 0;
  double median_ = 0;
};

}  // namespace ratchet::bench

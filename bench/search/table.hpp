#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <ratchet/space.hpp>

namespace ratchet::bench {

std::set<std::filesystem::path> tables_in(const std::filesystem::path& folder);

/// A CSV file with a row for each config that was trained, and a column for each parameter.
class RecordedConfigs {
 public:
  const Space& space() const { return space_; }
  std::size_t rows() const { return points_.size(); }

  /// The nearest row that is not `used`. Ranges are scaled to 0..1, and a differing choice counts 1.
  std::size_t nearest(const Config& config, const std::vector<bool>& used = {}) const;

 protected:
  using Row = std::map<std::string, std::string>;

  /// `meta` is a YAML or JSON file that has `space`.
  std::vector<Row> read(const std::filesystem::path& csv, const std::filesystem::path& meta);

 private:
  std::vector<double> encode(const Config& config) const;

  Space space_;
  std::vector<std::vector<double>> points_;
};

/// Recorded learning curves: TASK.csv has a column for each iteration, and TASK.yaml has `mode` and `space`.
class Table : public RecordedConfigs {
 public:
  explicit Table(const std::filesystem::path& csv);

  /// Losses, from iteration 1.
  const std::vector<double>& curve(std::size_t row) const { return curves_[row]; }

  /// 0 for the table's best loss, and 1 for the median row's best.
  double regret(double loss) const { return (loss - best_) / (median_ - best_); }

 private:
  std::vector<std::vector<double>> curves_;
  double best_ = 0;
  double median_ = 0;
};

/// Recorded final results: TASK.json has `space`, `objectives` and perhaps `limit`. TASK.csv has a column for
/// each objective, or for a noisy one the columns NAME.1, NAME.2 and so on.
class ResultTable : public RecordedConfigs {
 public:
  explicit ResultTable(const std::filesystem::path& csv);

  /// For each row, the loss of each objective or of each run.
  const std::vector<std::vector<double>>& losses() const { return losses_; }
  /// The most that the second loss may be.
  double limit() const { return limit_; }
  bool is_noisy() const { return is_noisy_; }

 private:
  std::vector<std::vector<double>> losses_;
  double limit_ = 0;
  bool is_noisy_ = false;
};

}  // namespace ratchet::bench

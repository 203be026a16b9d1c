// A parameter's importance is how much worse a random forest predicts the ranks of trials that it has not
// seen, once that parameter's values are shuffled. The forest knows the other parameters too, so one that
// merely goes along with good trials, as under `bayes`, gets no credit.

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "dashboard/even_sample.hpp"
#include "dashboard/trial_table.hpp"
#include "json/writer.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kFewestTrials = 8;
constexpr std::size_t kMostTrials = 500;
constexpr std::size_t kSplitWork = 100'000;  ///< trees times trials times parameters
constexpr std::size_t kFewestTrees = 16;
constexpr std::size_t kMostTrees = 256;
constexpr std::size_t kSmallestSplit = 4;

using Indices = std::vector<std::size_t>;
using Numbers = std::vector<double>;
using Random = std::mt19937_64;

struct Feature {
  std::string key;
  bool is_choice = false;
  std::vector<std::optional<double>> values;  ///< for each trial; a choice's is its index
  Indices havers;                             ///< the trials that have one
};

/// Equal losses share the mean of their places.
Numbers ranks_of(const Numbers& losses) {
  Numbers sorted = losses;
  std::ranges::sort(sorted);
  Numbers ranks;
  for (const double loss : losses) {
    const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), loss);
    ranks.push_back(static_cast<double>((first - sorted.begin()) + (end - sorted.begin())) / 2);
  }
  return ranks;
}

Feature feature_of(const Column& column, std::size_t index, const std::vector<const TrialRow*>& rows) {
  Feature feature{column.key, !column.choices.empty()};
  for (const TrialRow* row : rows) {
    const Cell& cell = row->cells[index];
    std::optional<double>& value = feature.values.emplace_back();
    if (const auto choice = std::ranges::find(column.choices, cell); choice != column.choices.end()) {
      value = static_cast<double>(choice - column.choices.begin());
    } else if (const auto* number = std::get_if<double>(&cell)) {
      value = *number;
    }
    if (value) feature.havers.push_back(feature.values.size() - 1);
  }
  return feature;
}

/// A feature as one tree sees it. A trial that lacks it borrows a random trial's value, so that the lack says
/// nothing. A choice is the mean rank of the tree's own trials that have it.
Numbers encode(const Feature& feature, const Numbers& ranks, const Indices& bag, Random& random) {
  Numbers numbers;
  for (const std::optional<double>& value : feature.values) {
    const bool borrows = !value && !feature.havers.empty();
    numbers.push_back(
        (borrows ? feature.values[feature.havers[random() % feature.havers.size()]] : value).value_or(0));
  }
  if (!feature.is_choice) return numbers;
  std::map<double, std::pair<double, double>> sums;  // of ranks and of trials
  for (const std::size_t trial : bag) {
    sums[numbers[trial]].first += ranks[trial];
    ++sums[numbers[trial]].second;
  }
  for (double& number : numbers) {
    const auto [sum, count] = sums[number];
    number = count > 0 ? sum / count : static_cast<double>(ranks.size()) / 2;
  }
  return numbers;
}

/// A regression tree. `columns` has each feature's number for each trial.
class Tree {
 public:
  Tree(const std::vector<Numbers>& columns, const Numbers& ranks, Indices bag, Random& random)
      : columns_(columns), ranks_(ranks), random_(random) {
    grow(std::move(bag));
  }

  /// The squared error for a trial whose feature `swapped` is that of the trial `donor`.
  double error(std::size_t trial, std::size_t swapped, std::size_t donor) const {
    const Node* node = &nodes_.front();
    while (node->low != 0) {
      const double number = columns_[node->feature][node->feature == swapped ? donor : trial];
      node = &nodes_[number <= node->threshold ? node->low : node->high];
    }
    return (node->mean - ranks_[trial]) * (node->mean - ranks_[trial]);
  }

 private:
  struct Node {
    double mean = 0;
    std::size_t feature = 0;
    double threshold = 0;
    std::size_t low = 0;  ///< 0 in a leaf
    std::size_t high = 0;
  };

  /// Gives the node the split that explains most, and says whether there is one.
  bool choose_split(Node& node, Indices& trials) {
    const auto count = static_cast<double>(trials.size());
    double best = 1e-9;
    bool is_found = false;
    const std::size_t first = random_() % columns_.size();  // so that no feature wins every tie
    for (std::size_t turn = 0; turn < columns_.size(); ++turn) {
      const std::size_t feature = (first + turn) % columns_.size();
      const Numbers& numbers = columns_[feature];
      std::ranges::sort(trials, {}, [&](std::size_t trial) { return numbers[trial]; });
      double excess = 0;
      for (std::size_t below = 1; below < trials.size(); ++below) {
        excess += ranks_[trials[below - 1]] - node.mean;
        const double gain =
            excess * excess / (static_cast<double>(below) * (count - static_cast<double>(below)));
        const double lower = numbers[trials[below - 1]];
        const double middle = std::midpoint(lower, numbers[trials[below]]);
        if (middle >= numbers[trials[below]] || gain <= best) continue;
        best = gain;
        node.feature = feature;
        node.threshold = middle;
        is_found = true;
      }
    }
    return is_found;
  }

  std::size_t grow(Indices trials) {
    const std::size_t index = nodes_.size();
    nodes_.emplace_back();
    Node node;
    for (const std::size_t trial : trials) node.mean += ranks_[trial] / static_cast<double>(trials.size());
    if (trials.size() >= kSmallestSplit && choose_split(node, trials)) {
      const auto high = std::partition(trials.begin(), trials.end(), [&](std::size_t trial) {
        return columns_[node.feature][trial] <= node.threshold;
      });
      node.low = grow({trials.begin(), high});
      node.high = grow({high, trials.end()});
    }
    nodes_[index] = node;
    return index;
  }

  const std::vector<Numbers>& columns_;
  const Numbers& ranks_;
  Random& random_;
  std::vector<Node> nodes_;
};

/// For each feature, the mean rise of the squared error when it is shuffled among the trials that have it.
Numbers harms_of(const std::vector<Feature>& features, const Numbers& ranks) {
  Random random;  // The default seed gives the same figures each time.
  Numbers harms(features.size());
  Numbers counts(features.size());
  const std::size_t trees =
      std::clamp(kSplitWork / (ranks.size() * features.size()), kFewestTrees, kMostTrees);
  for (std::size_t round = 0; round < trees; ++round) {
    Indices bag(ranks.size());
    std::vector<bool> is_seen(ranks.size());
    for (std::size_t& trial : bag) {
      trial = random() % ranks.size();
      is_seen[trial] = true;
    }
    std::vector<Numbers> columns;
    for (const Feature& feature : features) columns.push_back(encode(feature, ranks, bag, random));
    const Tree tree(columns, ranks, bag, random);
    for (std::size_t i = 0; i < features.size(); ++i) {
      const Indices& havers = features[i].havers;
      for (const std::size_t trial : havers) {
        if (is_seen[trial]) continue;
        harms[i] += tree.error(trial, i, havers[random() % havers.size()]) - tree.error(trial, i, trial);
        ++counts[i];
      }
    }
  }
  for (std::size_t i = 0; i < harms.size(); ++i)
    harms[i] = std::max(harms[i], 0.0) / std::max(counts[i], 1.0);
  return harms;
}

}  // namespace

std::string importance_json(const TrialTable& table) {
  std::vector<const TrialRow*> rows;
  for (const TrialRow& row : table.rows) {
    if (row.loss) rows.push_back(&row);
  }
  rows = even_sample(std::move(rows), kMostTrials);
  std::vector<Feature> features;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (table.columns[i].role == Column::Role::parameter)
      features.push_back(feature_of(table.columns[i], i, rows));
  }
  if (rows.size() < kFewestTrials || features.empty()) return "null";

  Numbers losses;
  for (const TrialRow* row : rows) losses.push_back(row->loss.value_or(0));
  const Numbers ranks = ranks_of(losses);
  const Numbers harms = harms_of(features, ranks);
  // Shuffling a parameter that alone settles the ranks would raise the error by twice their variance.
  const auto count = static_cast<double>(ranks.size());
  double variance = 0;
  for (const double rank : ranks) variance += (rank - count / 2) * (rank - count / 2) / count;
  const double whole = std::max({2 * variance, std::accumulate(harms.begin(), harms.end(), 0.0), 1e-9});

  json::Writer out;
  out.begin_object();
  for (std::size_t i = 0; i < features.size(); ++i) member(out, features[i].key, harms[i] / whole);
  out.end_object();
  return out.take();
}

}  // namespace ratchet::dashboard

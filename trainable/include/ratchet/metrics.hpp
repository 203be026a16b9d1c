#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace ratchet {

/// What one step reports: names and numbers, in the order in which they were set.
class Metrics {
 public:
  struct Entry {
    template <class T>
    requires std::is_arithmetic_v<T> Entry(std::string key, T number)
        : name(std::move(key)), value(static_cast<double>(number)) {}

    std::string name;
    double value;
  };

  Metrics() = default;
  Metrics(std::initializer_list<Entry> entries);
  /// The caller vouches that no name comes twice.
  explicit Metrics(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  /// What `step()` returns when it gives way to `should_yield()` before the iteration is over.
  static Metrics unfinished();
  bool is_unfinished() const { return unfinished_; }

  /// Adds the name, as 0, if it is new.
  double& operator[](std::string_view name);
  std::optional<double> find(std::string_view name) const;
  bool contains(std::string_view name) const { return find(name).has_value(); }
  /// Throws std::out_of_range, naming the metric.
  double at(std::string_view name) const;

  /// JSON has no NaN or infinity, so those are the strings "nan", "inf" and "-inf".
  std::string to_json() const;
  /// Throws std::invalid_argument.
  static Metrics from_json(std::string_view json);

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }

 private:
  std::vector<Entry> entries_;
  bool unfinished_ = false;
};

}  // namespace ratchet

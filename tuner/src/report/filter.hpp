#pragma once

#include <optional>
#include <string>
#include <vector>

#include "space/expression.hpp"
#include "store/reader.hpp"

namespace ratchet::report {

/// `best --where`: a condition on a result's metrics and on its config.
class Filter {
 public:
  /// Empty text lets everything pass. Throws InputError.
  Filter(store::Reader& reader, const std::string& text);

  bool is_set() const { return expression_.has_value(); }
  /// One that lacks a metric or a parameter that the condition names does not pass.
  bool passes(const Config& config, const Metrics& metrics) const;

 private:
  std::vector<search::Expression::Name> names_;  ///< the parameters, and then the metrics
  std::size_t parameters_ = 0;
  std::optional<search::Expression> expression_;
};

}  // namespace ratchet::report

#pragma once

#include <ratchet/config.hpp>

#include "gp/kernel.hpp"
#include "model/history.hpp"

// Where a config lies for a model: one feature for each varying parameter.
namespace ratchet::search {

/// An absent choice is a category of its own, and an absent number is in the middle of its range.
gp::VectorXd features_of(const Layout& layout, const Point& point);
gp::VectorXd features_of(const Layout& layout, const Record& record);

/// Begins the record of a config of any space. A number outside its range keeps its place on the scale, and
/// the values that a choice does not list share one more category. `random` fills in what the config lacks.
Record record_of(const Layout& layout, const Config& config, Random& random);

}  // namespace ratchet::search

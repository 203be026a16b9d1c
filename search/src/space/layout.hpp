#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <ratchet/space.hpp>

#include "space/axis.hpp"
#include "space/expression.hpp"
#include "state/random.hpp"

namespace ratchet::search {

/// A config as one coordinate (see Axis) for each parameter, in the layout's order.
using Point = std::vector<double>;

/// The coordinate of a parameter that the config does not have.
inline constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
inline bool absent(double coordinate) { return std::isnan(coordinate); }

/// Equal for equal configs.
std::uint64_t hash_of(const Point& point);

/// A space, prepared for searching: it turns configs into points and back, and applies `when` and
/// `where`.
///
/// Parameters are numbered in the order of their names, and so are the conditions of each. Whatever is drawn
/// or visited by those numbers is therefore the same however the space was declared.
class Layout {
 public:
  /// A condition, with its names and values looked up.
  struct Gate {
    std::size_t parent = 0;
    std::vector<double> coordinates;

    bool opens_at(double coordinate) const;
  };

  /// The space must have no problems, except that it may have cycles.
  explicit Layout(const Space& space);
  /// Numbers the parameters as they were declared. It is for checking and counting, never for drawing: a
  /// message then names the first parameter at fault. It leaves the rules out.
  static Layout as_declared(const Space& space);

  std::size_t size() const { return axes_.size(); }
  const Axis& axis(std::size_t index) const { return axes_[index]; }
  const std::string& name(std::size_t index) const { return names_[index]; }
  const std::vector<Gate>& gates(std::size_t index) const { return gates_[index]; }
  /// Every parameter, soon after those that it depends on. Those in or behind a cycle are left out.
  const std::vector<std::size_t>& order() const { return order_; }
  /// The parameters that have more than one value.
  const std::vector<std::size_t>& varying() const { return varying_; }
  bool continuous() const;

  /// Whether the parameter belongs in the point, going by the parameters before it in `order`.
  bool active(std::size_t index, const Point& point) const;

  /// The first rule of `where` that the point breaks.
  std::optional<std::size_t> broken_rule(const Point& point) const;
  bool allows(const Point& point) const { return rules_ == nullptr || !broken_rule(point); }

  /// Drops the parameters whose conditions fail, and draws those that are missing. It heeds no rule.
  void settle(Point& point, Random& random) const;
  /// A point that meets the rules. Throws std::runtime_error if none turns up in many millions of draws.
  Point draw(Random& random) const;
  /// From one unit position for each of the `varying` parameters. It heeds no rule.
  Point from_units(std::span<const double> units) const;

  /// In a space without a continuous range, these two visit every point once, whatever the rules say.
  /// `advance` is false at the end.
  Point origin() const;
  bool advance(Point& point) const;
  /// Advances until the rules allow the point, without visiting each on the way. It is false at the end.
  bool skip_forbidden(Point& point) const;

  /// The config has its parameters in the order in which the space declares them.
  Config config(const Point& point) const;
  /// A value that is outside its domain, as after the user narrowed a range, counts as absent.
  Point point(const Config& config) const;
  /// Whether the point has exactly the parameters that its conditions ask for.
  bool whole(const Point& point) const;

  /// Differs between spaces in which a point would mean something else.
  std::uint64_t fingerprint() const;

 private:
  /// `numbered` holds the parameters of `space`, in the order in which they get their numbers.
  Layout(const Space& space, const std::vector<Parameter>& numbered);

  std::size_t index_of(const std::string& name) const;
  /// Gives the parameter at this place of `order` its next value, if it has one, and later ones their first.
  bool step(Point& point, std::size_t place) const;

  std::vector<std::string> names_;
  std::vector<std::size_t> declared_;  ///< the parameters' numbers, in the space's order
  std::vector<Axis> axes_;
  std::vector<std::vector<Gate>> gates_;
  std::vector<std::size_t> order_;
  std::vector<std::size_t> varying_;
  std::vector<std::string> where_;
  std::shared_ptr<const std::vector<Expression>> rules_;  ///< null if there are none
};

}  // namespace ratchet::search

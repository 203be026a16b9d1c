#include "space/layout.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <stdexcept>

namespace ratchet::search {
namespace {

std::vector<std::size_t> dependency_order(const std::vector<std::vector<Layout::Gate>>& gates) {
  std::vector<std::vector<std::size_t>> children(gates.size());
  std::vector<std::size_t> unmet(gates.size());
  std::vector<std::size_t> ready;
  for (std::size_t index = gates.size(); index-- > 0;) {
    unmet[index] = gates[index].size();
    for (const auto& gate : gates[index]) children[gate.parent].push_back(index);
    if (unmet[index] == 0) ready.push_back(index);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.back());
    ready.pop_back();
    for (const std::size_t child : children[order.back()]) {
      if (--unmet[child] == 0) ready.push_back(child);
    }
  }
  return order;
}

std::vector<Parameter> sorted_by_name(std::vector<Parameter> parameters) {
  std::ranges::sort(parameters, {}, &Parameter::name);
  for (Parameter& parameter : parameters) std::ranges::sort(parameter.when, {}, &Condition::parameter);
  return parameters;
}

}  // namespace

std::uint64_t hash_of(const Point& point) {
  std::uint64_t hash = 0;
  for (const double coordinate : point) {
    hash = mix(hash + 1 + (absent(coordinate) ? 1 : std::bit_cast<std::uint64_t>(coordinate + 0.0)));
  }
  return hash;
}

bool Layout::Gate::opens_at(double coordinate) const {
  return std::ranges::find(coordinates, coordinate) != coordinates.end();
}

Layout::Layout(const Space& space) : Layout(space, sorted_by_name(space.parameters)) {
  if (space.where.empty()) return;
  where_ = space.where;
  const std::vector<Expression::Name> names = names_of(sorted_by_name(space.parameters));
  std::vector<Expression> rules;
  rules.reserve(where_.size());
  for (const std::string& rule : where_) rules.emplace_back(rule, names);
  rules_ = std::make_shared<const std::vector<Expression>>(std::move(rules));
}

Layout Layout::as_declared(const Space& space) { return {space, space.parameters}; }

Layout::Layout(const Space& space, const std::vector<Parameter>& numbered) {
  for (const Parameter& parameter : numbered) {
    names_.push_back(parameter.name);
    if (!axes_.emplace_back(parameter).fixed()) varying_.push_back(axes_.size() - 1);
  }
  for (const Parameter& parameter : space.parameters) declared_.push_back(index_of(parameter.name));
  for (const Parameter& parameter : numbered) {
    auto& gates = gates_.emplace_back();
    for (const Condition& condition : parameter.when) {
      Gate& gate = gates.emplace_back();
      gate.parent = index_of(condition.parameter);
      for (const Value& value : condition.values) {
        gate.coordinates.push_back(axes_[gate.parent].coordinate(value).value_or(kAbsent));
      }
    }
  }
  order_ = dependency_order(gates_);
}

std::size_t Layout::index_of(const std::string& name) const {
  return static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
}

bool Layout::continuous() const { return std::ranges::any_of(axes_, &Axis::continuous); }

bool Layout::active(std::size_t index, const Point& point) const {
  return std::ranges::all_of(gates_[index],
                             [&](const Gate& gate) { return gate.opens_at(point[gate.parent]); });
}

void Layout::settle(Point& point, Random& random) const {
  for (const std::size_t index : order_) {
    if (!active(index, point)) {
      point[index] = kAbsent;
    } else if (absent(point[index])) {
      point[index] = axes_[index].fixed() ? 0 : axes_[index].from_unit(random.uniform());
    }
  }
}

Point Layout::draw(Random& random) const {
  constexpr int kMostDraws = 30'000'000;
  Point point;
  for (int draws = 0; draws < kMostDraws; ++draws) {
    point.assign(size(), kAbsent);
    settle(point, random);
    if (allows(point)) return point;
  }
  throw std::runtime_error("too few configs meet the rules of `where`; narrow the ranges towards them");
}

std::optional<std::size_t> Layout::broken_rule(const Point& point) const {
  std::vector<std::optional<Value>> values;
  for (std::size_t number = 0; number < where_.size(); ++number) {
    const Expression& rule = (*rules_)[number];
    values.clear();
    for (const std::size_t index : rule.mentioned())
      values.push_back(absent(point[index]) ? std::nullopt : std::optional(axes_[index].value(point[index])));
    if (!rule.holds(values).value_or(true)) return number;
  }
  return std::nullopt;
}

Point Layout::from_units(std::span<const double> units) const {
  Point point(size(), 0);
  for (std::size_t i = 0; i < varying_.size(); ++i)
    point[varying_[i]] = axes_[varying_[i]].from_unit(units[i]);
  for (const std::size_t index : order_) {
    if (!active(index, point)) point[index] = kAbsent;
  }
  return point;
}

Point Layout::origin() const { return from_units(std::vector<double>(varying_.size(), 0)); }

bool Layout::step(Point& point, std::size_t place) const {
  double& coordinate = point[order_[place]];
  if (absent(coordinate) || coordinate + 1 >= axes_[order_[place]].levels()) return false;
  ++coordinate;
  while (++place < order_.size()) point[order_[place]] = active(order_[place], point) ? 0 : kAbsent;
  return true;
}

bool Layout::advance(Point& point) const {
  for (std::size_t place = order_.size(); place-- > 0;) {
    if (step(point, place)) return true;
  }
  return false;
}

// Prosser's conflict-directed backjumping (1993): only a change to a parameter that is to blame can help.
bool Layout::skip_forbidden(Point& point) const {
  if (allows(point)) return true;
  using Places = std::set<std::size_t>;
  const auto place_of = [&](std::size_t index) {
    return static_cast<std::size_t>(std::ranges::find(order_, index) - order_.begin());
  };
  // For each place, the earlier ones that have ruled out its values so far.
  std::vector<Places> culprits(order_.size());
  for (std::size_t place = 0; place < order_.size(); ++place) {
    for (std::size_t earlier = 0; earlier < place && point[order_[place]] > 0; ++earlier)
      culprits[place].insert(earlier);
  }
  while (const std::optional<std::size_t> rule = broken_rule(point)) {
    Places blamed;
    for (const std::size_t index : (*rules_)[*rule].mentioned()) blamed.insert(place_of(index));
    std::size_t place = 0;
    do {
      if (blamed.empty()) return false;
      place = blamed.extract(std::prev(blamed.end())).value();
      for (const Gate& gate : gates_[order_[place]]) blamed.insert(place_of(gate.parent));
      blamed.merge(culprits[place]);
      culprits[place] = blamed;
    } while (!step(point, place));
    while (++place < order_.size()) culprits[place].clear();
  }
  return true;
}

Config Layout::config(const Point& point) const {
  Config config;
  for (const std::size_t index : declared_) {
    if (!absent(point[index])) config.set(names_[index], axes_[index].value(point[index]));
  }
  return config;
}

Point Layout::point(const Config& config) const {
  Point point(size(), kAbsent);
  for (std::size_t index = 0; index < size(); ++index) {
    if (const Value* value = config.find(names_[index])) {
      point[index] = axes_[index].coordinate(*value).value_or(kAbsent);
    }
  }
  return point;
}

bool Layout::whole(const Point& point) const {
  return std::ranges::all_of(order_,
                             [&](std::size_t index) { return active(index, point) != absent(point[index]); });
}

std::uint64_t Layout::fingerprint() const {
  std::uint64_t hash = 0;
  const auto add = [&](const std::string& text) {
    for (const char letter : text) hash = mix(hash + static_cast<unsigned char>(letter));
  };
  for (std::size_t index = 0; index < size(); ++index) {
    const Axis& axis = axes_[index];
    add(names_[index]);
    const int samples = axis.categorical() ? static_cast<int>(axis.levels()) : 3;
    for (int i = 0; i < samples; ++i) add(axis.value(axis.from_unit((i + 0.5) / samples)).to_json());
    hash = mix(hash + hash_of({axis.levels()}));
    for (const Gate& gate : gates_[index]) hash = mix(hash + gate.parent + hash_of(gate.coordinates));
  }
  for (const std::string& rule : where_) add(rule);
  return hash;
}

}  // namespace ratchet::search

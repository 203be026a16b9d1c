#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <ratchet/space.hpp>

namespace ratchet::search {

/// A condition over named values, such as `hidden % heads == 0 and kind != 'conv'`. It is not thread-safe.
class Expression {
 public:
  struct Name {
    std::string name;
    std::vector<Value> choices;  ///< empty for a range or a metric
  };

  struct Mistake : std::invalid_argument {
    Mistake(std::size_t at, const std::string& message) : std::invalid_argument(message), offset(at) {}
    std::size_t offset;
  };

  /// Throws Mistake, whose message goes on from the expression's own name: "has `hed`, which is unknown".
  Expression(std::string_view text, const std::vector<Name>& names);
  Expression(Expression&& other) noexcept;
  Expression& operator=(Expression&& other) noexcept;
  ~Expression();

  /// The indexes of the names that it mentions.
  const std::vector<std::size_t>& mentioned() const;

  /// `values` has a place for each of `mentioned`. The answer is none if it depends on a value that is
  /// absent, or on one that is null while the expression does not speak of null.
  std::optional<bool> holds(std::span<const std::optional<Value>> values) const;

 private:
  struct Compiled;
  std::unique_ptr<Compiled> compiled_;
};

std::vector<Expression::Name> names_of(const std::vector<Parameter>& parameters);

}  // namespace ratchet::search

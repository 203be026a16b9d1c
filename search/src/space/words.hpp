#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "space/expression.hpp"

namespace ratchet::search {

/// One word of an `Expression`.
struct Word {
  enum class Kind { name, text, null, number, function, comparison, logic, arithmetic, open, close, comma };

  Kind kind = Kind::number;
  std::size_t offset = 0;
  std::string spelling;  ///< as muParser has it; for a text, the text itself
  std::size_t name = 0;  ///< its index, if it is a name
};

/// Splits an expression into its words. It throws Expression::Mistake for an unknown word, and for what
/// muParser would accept with another meaning than the user's, such as `1 < a < 5`.
std::vector<Word> words_of(std::string_view text, const std::vector<Expression::Name>& names);

}  // namespace ratchet::search

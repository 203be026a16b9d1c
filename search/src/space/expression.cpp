#include "space/expression.hpp"

#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <numeric>

#include "space/words.hpp"

namespace ratchet::search {
namespace {

using Kind = Word::Kind;

/// muParser has only numbers, so any other value stands in as a number that nobody would choose.
double as_number(const Value& value) {
  if (const auto* real = value.as<double>()) return *real;
  if (const auto* whole = value.as<std::int64_t>()) return static_cast<double>(*whole);
  if (const auto* truth = value.as<bool>()) return *truth ? 1 : 0;
  return -std::ldexp(static_cast<double>(std::hash<std::string>()(value.to_json()) | 1U), 500);
}

/// The value of whatever depends on something absent, or is undefined like a division by zero.
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

template <class Comparison>
double compare(double a, double b) {
  return std::isunordered(a, b) ? kUnknown : Comparison()(a, b) ? 1 : 0;
}

template <class Comparison>
double extreme(const double* values, int count) {
  if (count == 0) return kUnknown;
  return std::accumulate(values, values + count, values[0],
                         [](double a, double b) { return std::isnan(b) || Comparison()(b, a) ? b : a; });
}

double divide(double a, double b) { return b == 0 ? kUnknown : a / b; }
double negate(double a) { return compare<std::equal_to<>>(a, 0); }
double both(double a, double b) { return a == 0 || b == 0 ? 0 : std::isunordered(a, b) ? kUnknown : 1; }

/// muParser's own operators would take an unknown side for true or for false. These have Kleene's logic, and
/// `%` and `//` round down, as in Python.
void define_operators(mu::Parser& parser) {
  using Binary = double (*)(double, double);
  using Unary = double (*)(double);
  const std::initializer_list<std::tuple<const char*, Binary, unsigned>> operators{
      {"||", [](double a, double b) { return negate(both(negate(a), negate(b))); }, mu::prLOR},
      {"&&", both, mu::prLAND},
      {"==", compare<std::equal_to<>>, mu::prCMP},
      {"!=", compare<std::not_equal_to<>>, mu::prCMP},
      {"<", compare<std::less<>>, mu::prCMP},
      {"<=", compare<std::less_equal<>>, mu::prCMP},
      {">", compare<std::greater<>>, mu::prCMP},
      {">=", compare<std::greater_equal<>>, mu::prCMP},
      {"+", [](double a, double b) { return a + b; }, mu::prADD_SUB},
      {"-", [](double a, double b) { return a - b; }, mu::prADD_SUB},
      {"*", [](double a, double b) { return a * b; }, mu::prMUL_DIV},
      {"/", divide, mu::prMUL_DIV},
      {"$", [](double a, double b) { return std::floor(divide(a, b)); }, mu::prMUL_DIV},
      {"%", [](double a, double b) { return a - b * std::floor(divide(a, b)); }, mu::prMUL_DIV}};
  parser.EnableBuiltInOprt(false);
  parser.DefineOprtChars("|&=!<>+-*/$%^");
  for (const auto& [name, function, precedence] : operators) parser.DefineOprt(name, function, precedence);
  parser.DefineOprt("^", Binary{[](double a, double b) { return std::pow(a, b); }}, mu::prPOW, mu::oaRIGHT);
  parser.DefineInfixOprt("!", negate, mu::prLOGIC);
  parser.DefineFun("min", extreme<std::less<>>);
  parser.DefineFun("max", extreme<std::greater<>>);
  parser.DefineFun("floor", Unary{[](double a) { return std::floor(a); }});
  parser.DefineFun("ceil", Unary{[](double a) { return std::ceil(a); }});
}

}  // namespace

struct Expression::Compiled {
  mu::Parser parser;
  std::vector<std::size_t> mentioned;
  std::vector<double> variables;  ///< one for each of `mentioned`
  bool speaks_of_null = false;
};

Expression::Expression(std::string_view text, const std::vector<Name>& names)
    : compiled_(std::make_unique<Compiled>()) {
  auto& [parser, mentioned, variables, speaks_of_null] = *compiled_;
  const std::vector<Word> words = words_of(text, names);
  define_operators(parser);
  variables.reserve(words.size());  // muParser keeps their addresses
  std::string source;
  std::map<int, const Word*> word_at;
  for (const Word& word : words) {
    std::string spelling = word.spelling;
    if (word.kind == Kind::text || word.kind == Kind::null) {
      spelling = "c" + std::to_string(word.offset);
      parser.DefineConst(spelling,
                         as_number(word.kind == Kind::text ? Value(word.spelling) : Value(nullptr)));
    } else if (word.kind == Kind::name && std::ranges::count(mentioned, word.name) == 0) {
      mentioned.push_back(word.name);
      parser.DefineVar(spelling, &variables.emplace_back());
    }
    speaks_of_null = speaks_of_null || word.kind == Kind::null;
    word_at[static_cast<int>(source.size())] = &word;
    source += word.kind == Kind::function ? spelling : spelling + ' ';
  }
  try {
    parser.SetExpr(source);
    parser.Eval();
  } catch (const mu::Parser::exception_type& error) {
    if (error.GetCode() == mu::ecUNEXPECTED_EOF || error.GetCode() == mu::ecMISSING_PARENS) {
      throw Mistake(text.size(),
                    error.GetCode() == mu::ecMISSING_PARENS ? "lacks a closing bracket" : "ends too soon");
    }
    const std::size_t at = std::prev(word_at.upper_bound(std::max(error.GetPos(), 0)))->second->offset;
    throw Mistake(at, "cannot be read from `" + std::string(text.substr(at, 40)) + "` on");
  }
}

Expression::Expression(Expression&& other) noexcept = default;
Expression& Expression::operator=(Expression&& other) noexcept = default;
Expression::~Expression() = default;

const std::vector<std::size_t>& Expression::mentioned() const { return compiled_->mentioned; }

std::optional<bool> Expression::holds(std::span<const std::optional<Value>> values) const {
  std::ranges::transform(values, compiled_->variables.begin(), [&](const std::optional<Value>& value) {
    return value && (!value->is_null() || compiled_->speaks_of_null) ? as_number(*value) : kUnknown;
  });
  const double result = compiled_->parser.Eval();
  if (!std::isnan(result)) return result != 0;
  const bool lacks_one =
      std::ranges::any_of(compiled_->variables, [](double value) { return std::isnan(value); });
  return lacks_one ? std::nullopt : std::optional(false);
}

std::vector<Expression::Name> names_of(const std::vector<Parameter>& parameters) {
  std::vector<Expression::Name> names;
  for (const Parameter& parameter : parameters) {
    Expression::Name& name = names.emplace_back(Expression::Name{parameter.name});
    if (const auto* choice = std::get_if<Choice>(&parameter.domain)) name.choices = choice->values;
    if (const auto* constant = std::get_if<Constant>(&parameter.domain)) name.choices = {constant->value};
  }
  return names;
}

}  // namespace ratchet::search

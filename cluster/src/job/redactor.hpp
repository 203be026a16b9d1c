#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ratchet::job {

/// Blanks the values of credentials in text, also where they are escaped.
class Redactor {
 public:
  Redactor() = default;
  /// For the variables that hold a credential, and those that are named in `secrets`.
  Redactor(const std::map<std::string, std::string>& environment, const std::vector<std::string>& secrets);

  std::string clean(std::string_view text) const;

  /// For a stream. An end that may be the start of a value is held back until more comes, or `rest`.
  std::string pass(std::string_view bytes);
  std::string rest();

 private:
  struct Pattern {
    std::string text;
    std::string replacement;
  };

  void add(const std::string& name, const std::string& value);
  /// Takes from `text` what it returns: all of it, unless `more_may_come`.
  std::string take_clean(std::string_view& text, bool more_may_come) const;

  std::vector<Pattern> patterns_;
  std::string held_;
};

}  // namespace ratchet::job

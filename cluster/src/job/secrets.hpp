#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ratchet::job {

/// Whether a variable of this name is well known to hold one.
bool is_credential(std::string_view name);

/// Blanks the values of credentials in text.
class Redactor {
 public:
  Redactor() = default;
  /// For the variables that are in `secrets` or are well known.
  Redactor(const std::map<std::string, std::string>& environment, const std::vector<std::string>& secrets);

  std::string clean(std::string text) const;

  /// For a stream. An end that may be the start of a value is held back until more comes, or `rest`.
  std::string pass(std::string_view bytes);
  std::string rest();

 private:
  std::vector<std::string> values_;  ///< the longest first
  std::string held_;
};

}  // namespace ratchet::job

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "script/assignments.hpp"

namespace ratchet::script {

/// Follows a parameter through a script's code, to every name that is made from it. It errs towards too many.
class ParameterFlow {
 public:
  ParameterFlow(const Lines& lines, const std::string& parameter);

  /// As code spells it: `learning_rate` for `optim.learning-rate`.
  const std::string& name() const { return name_; }

  /// Whether this piece of code uses the parameter, or anything that is made from it.
  bool reaches(const std::string& code) const;

  /// A name that is made from it or holds it, and that may be given something which is read from a file.
  std::optional<std::string> overwritten() const;

 private:
  std::string name_;
  bool is_nameless_;  ///< the command passes it by its position, or under another name
  std::vector<Assignment> assignments_;
  Names made_;
  Names holders_;  ///< have it as a member, as `args` does. Their other members are not made from it
};

}  // namespace ratchet::script

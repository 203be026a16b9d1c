#pragma once

#include <string>
#include <vector>

#include "script/assignments.hpp"

namespace ratchet::script {

/// Follows a parameter through a script's code, to every name that is made from it. It errs towards too many.
class ParameterFlow {
 public:
  ParameterFlow(const Lines& lines, const std::string& parameter);

  /// Whether this piece of code uses the parameter, or anything that is made from it.
  bool reaches(const std::string& code) const;

  /// Whether something that is read from a file may take the place of something that is made from it.
  bool may_be_overwritten() const;

 private:
  bool is_made_by(const Assignment& assignment) const;

  Lines lines_;
  std::string name_;  ///< as code spells it: `learning_rate` for `optim.learning-rate`
  bool is_nameless_;  ///< the command passes it by its position, or under another name
  std::vector<Assignment> assignments_;
  Names made_;
};

}  // namespace ratchet::script

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace ratchet::job {

/// Where data comes from or goes to.
struct Url {
  enum class Kind { local, git, s3, gs, unknown };

  Kind kind = Kind::unknown;
  /// A path; what git calls the repository; or a bucket with the path in it.
  std::string target;

  static Url parse(std::string_view text);
};

/// The text with the passwords of its URLs blanked. A user of anything but SSH counts as one: it may be a
/// token.
std::string without_passwords(std::string text);

/// What git and rclone get of a job's variables: all but those that describe the job's own system. Under them
/// git fails instead of asking a person.
std::map<std::string, std::string> tool_variables(std::map<std::string, std::string> variables);

/// A place without `.`, `..` or a last slash.
std::filesystem::path normal(const std::filesystem::path& place);

/// True for the folder itself too. Both are `normal`.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace ratchet::job

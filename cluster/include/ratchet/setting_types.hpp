#pragma once

#include <chrono>
#include <optional>
#include <string>

// The types of those settings that reach workers as they are. `Experiment` has each under the same name.
namespace ratchet::setting {

using Duration = std::chrono::duration<double>;

/// An entry of `stop`. It holds when the metric is finite and at most `at_most`, or at least `at_least`.
struct Stop {
  std::string metric;
  std::optional<double> at_most;
  std::optional<double> at_least;
};

/// An entry of `require`. A result is within it if it has the metric, and meets each bound that is given.
struct Limit {
  std::string metric;
  std::optional<double> at_most;
  std::optional<double> at_least;
};

/// An entry of `run`: a command, or a wait.
struct Step {
  std::string command;
  std::string workdir;
  std::optional<Duration> wait;
};

/// An entry of `import`, `mount` or `export`.
struct Data {
  std::string place;  ///< as the commands see it
  std::string url;
  std::string revision;  ///< of a git import
  std::string commit;    ///< that `revision` stood for when the experiment started
};

/// Whether `checkpoint.every` is `auto`, a number or `never`.
enum class Cadence { automatic, fixed, never };

/// `checkpoint.saved`: whether a script saves an iteration's state before or after it reports the result,
/// or saves its best weights at its end.
enum class Saved { automatic, before, after, best };

/// `workdir`. By default trials share the experiment file's folder, and are stopped if they clash there.
enum class Workdir { automatic, shared, own };

}  // namespace ratchet::setting

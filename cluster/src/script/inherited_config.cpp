#include "script/inherited_config.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "os/command.hpp"
#include "os/machine.hpp"
#include "script/code_reading.hpp"
#include "script/report.hpp"

namespace ratchet::script {
namespace {

using Json = nlohmann::json;

constexpr const char* kReader =
    "import sys; sys.path.append(sys.argv[1]); from ratchet._clones import main; main()";
constexpr Seconds kLongestReading = 30;

/// The first of the `changed` parameters whose old value may come back, with the reason on the next line. It
/// is empty if there is none.
std::string doubt_about(const CloneCode& code, const Config& config,
                        const std::vector<std::string>& changed) {
  if (!code.is_readable)
    return changed.front() + "\nits script uses a program or a package that Ratchet cannot read";
  Json question{{"changed", changed}, {"config", Json::parse(config.to_json())}, {"files", code.files}};
  for (const job::Step& step : code.steps)
    question["steps"].push_back(Json::array({step.command, step.workdir}));
  try {
    return os::output_of(
        {.argv = {code.python, "-I", "-S", "-c", kReader, os::installation() / "share/ratchet/python"},
         .input = question.dump(),
         .limit = kLongestReading,
         .in_this_group = true});
  } catch (const std::exception& error) {
    return changed.front() + "\nRatchet could not read its script: " + error.what();
  }
}

}  // namespace

void check_inherited_config(const Setup& setup, const std::string& saved, const Config& own) {
  if (saved.empty() || setup.script.keeps_config) return;
  std::vector<std::string> changed;
  for (const auto& [name, value] : Config::from_json(saved)) {
    if (own.contains(name) && own.at(name) != value) changed.push_back(name);
  }
  const std::string doubt = changed.empty() ? "" : doubt_about(read_clone_code(setup), own, changed);
  if (doubt.empty()) return;
  const std::size_t end = doubt.find('\n');
  throw Ambiguity(fmt::format(
      "it goes on from a checkpoint with another `{}`, and may train with that old value, since {}. Have "
      "the script keep its own value when it loads, or use Ratchet's callback for Lightning or Transformers, "
      "or start again with `--fresh` and `scheduler: auto`. If you know that the script does train with its "
      "new value, write `checkpoint: {{keeps_config: true}}` and run again",
      doubt.substr(0, end), doubt.substr(end + 1)));
}

}  // namespace ratchet::script

#include <charconv>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include <ratchet/experiment.hpp>

#include "cli/commands.hpp"
#include "script/report_socket.hpp"
#include "script/serve.hpp"

namespace ratchet::cli {
namespace {

double number_in(const std::string& assignment, std::string_view text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    throw InputError("ratchet report: `" + assignment + "` is not NAME=NUMBER, such as loss=0.3");
  return number;
}

}  // namespace

int execute(const ReportCommand& command) {
  if (command.metrics.empty() != command.infeasible.has_value())
    throw InputError("ratchet report: give either metrics, such as loss=0.3, or --infeasible REASON");
  Metrics metrics;
  for (const std::string& assignment : command.metrics) {
    const std::size_t equals = assignment.rfind('=');
    const bool named = equals != std::string::npos && equals > 0;
    const double number = number_in(assignment, named ? std::string_view(assignment).substr(equals + 1) : "");
    metrics[assignment.substr(0, equals)] = number;
  }
  const char* socket = std::getenv(script::kSocketVariable);
  if (socket == nullptr) {  // the script is being tried by hand
    std::cout << (command.infeasible ? "infeasible: " + *command.infeasible : metrics.to_json()) << '\n';
    return 0;
  }
  if (*socket == '\0') return 0;  // only rank 0 reports
  // If a notice ended this wait, the script would go on to change the folder that is being copied.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  try {
    command.infeasible ? script::report_infeasible(socket, *command.infeasible)
                       : script::report(socket, metrics);
  } catch (const std::invalid_argument& error) {
    throw InputError(std::string("ratchet report: ") + error.what());
  }
  return 0;
}

int execute(const ServeScriptCommand& command) { script::serve(command.setup); }

}  // namespace ratchet::cli

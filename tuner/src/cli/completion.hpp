#pragma once

#include <string>
#include <vector>

namespace ratchet::cli {

/// A flag or a positional argument.
struct Argument {
  std::vector<std::string> names;  ///< with their dashes; none if it is positional
  std::string help;
  bool takes_value = false;
  bool is_path = false;
  std::vector<std::string> choices;
};

struct Usage {
  std::string name;
  std::string help;
  std::vector<Argument> arguments;
  std::vector<Usage> commands;
};

/// `type` is as CLI11 shows it in the help, such as `PATH` or `TEXT:{aws,gcp}`.
void read_type(const std::string& type, Argument& argument);

/// `App` is CLI::App, whose header is too slow to compile twice.
template <class App>
Usage usage_of(const App& app) {
  Usage usage{app.get_name(), app.get_description()};
  for (const auto* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    Argument argument{{}, option->get_description(), option->get_items_expected_min() > 0};
    for (const std::string& name : option->get_snames()) argument.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) argument.names.push_back("--" + name);
    read_type(option->get_type_name(), argument);
    usage.arguments.push_back(argument);
  }
  for (const App* command : app.get_subcommands([](const App* each) { return !each->get_group().empty(); }))
    usage.commands.push_back(usage_of(*command));
  return usage;
}

/// `shell` is bash, zsh or fish.
std::string completion_script(const std::string& shell, const Usage& program);

}  // namespace ratchet::cli

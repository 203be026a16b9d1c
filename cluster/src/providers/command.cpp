#include <cctype>
#include <sstream>

#include <fmt/format.h>

#include "os/machine.hpp"
#include "providers/engines.hpp"

namespace ratchet::providers {
namespace {

constexpr Seconds kLongestStart = 1800;
constexpr Seconds kLongestOther = 600;

/// A line is `NAME [pending|running|ended [reason]]`.
Instance parse_instance(const std::string& line) {
  std::istringstream words(line);
  Instance instance;
  std::string state;
  words >> instance.name >> state >> std::ws;
  std::getline(words, instance.detail);
  for (char& letter : state) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  // Any other word is an engine's own. As running, the instance is given up in time if no worker joins.
  instance.state = state == "pending" ? Instance::State::pending
                   : state == "ended" ? Instance::State::ended
                                      : Instance::State::running;
  instance.is_queued = instance.state == Instance::State::pending;
  return instance;
}

class CommandProvider final : public Provider {
 public:
  explicit CommandProvider(Context context)
      : context_(std::move(context)), options_(std::get<CommandOptions>(context_.cluster.provider)) {}

  void start(const std::string& name, const Cluster& cluster) override {
    os::Environment variables = variables_of(name, cluster);
    variables["RATCHET_JOIN"] = context_.join.value().text();
    run("start", std::get<CommandOptions>(cluster.provider).start, std::move(variables), kLongestStart);
  }

  std::vector<Instance> list() override {
    std::vector<Instance> instances;
    std::istringstream lines(run("list", options_.list, {}, kLongestOther));
    for (std::string line; std::getline(lines, line);) {
      Instance instance = parse_instance(line);
      // Headings and other people's jobs are passed over.
      if (is_instance_of(context_.cluster.name, instance.name)) instances.push_back(std::move(instance));
    }
    return instances;
  }

  void stop(const std::string& name) override {
    try {
      run("stop", options_.stop, {{"RATCHET_INSTANCE", name}}, kLongestOther);
    } catch (const std::runtime_error&) {
      // Most engines complain of a name that is gone.
      for (const Instance& instance : list()) {
        if (instance.name == name) throw;
      }
    }
  }

  std::string describe(const std::string& name, const Cluster& cluster) const override {
    std::string text;
    for (const auto& [key, value] : variables_of(name, cluster))
      text += key + '=' + os::shell_word(value) + '\n';
    return text + std::get<CommandOptions>(cluster.provider).start + '\n';
  }

 private:
  static os::Environment variables_of(const std::string& name, const Cluster& cluster) {
    const std::string arguments = os::shell_words(worker_arguments(cluster, name));
    return {{"RATCHET_INSTANCE", name},
            {"RATCHET_WORKER_TYPE", cluster.source.type},
            {"RATCHET_ZONE", cluster.source.zone},
            {"RATCHET_IMAGE", cluster.image},
            {"RATCHET_WORKER",
             setup_script(cluster) + "exec " +
                 os::shell_word(cluster.image.empty() ? os::this_executable().string() : "ratchet") + ' ' +
                 arguments},
            {"RATCHET_WORKER_ARGS", arguments}};
  }

  std::string run(const char* key, const std::string& script, os::Environment variables, Seconds limit) {
    variables["RATCHET_CLUSTER"] = context_.cluster.name;
    const os::CommandResult outcome = os::run({.argv = {"/bin/sh", "-c", script},
                                               .environment = std::move(variables),
                                               .folder = context_.cluster.file.parent_path(),
                                               .limit = limit,
                                               .interruption = context_.interruption});
    if (outcome.status != 0)
      throw std::runtime_error(fmt::format("provider.{}: {}", key, outcome.complaint()));
    return outcome.out;
  }

  Context context_;
  CommandOptions options_;
};

}  // namespace

std::unique_ptr<Provider> make_command(Context context) {
  return std::make_unique<CommandProvider>(std::move(context));
}

}  // namespace ratchet::providers

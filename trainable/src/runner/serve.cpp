#include <ratchet/trainable.hpp>

#include <fcntl.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

#include "runner/by_hand.hpp"
#include "runner/runner.hpp"

namespace ratchet {
namespace {

constexpr const char* kSocketVariable = "RATCHET_RUNNER_FD";

class FunctionTrainable : public Trainable {
 public:
  explicit FunctionTrainable(std::function<Metrics(const Config&)> function)
      : function_(std::move(function)) {}

  void setup(const Config& config) override { config_ = &config; }

  Metrics step() override {
    Metrics metrics = function_(*config_);
    metrics["done"] = 1;
    return metrics;
  }

 private:
  std::function<Metrics(const Config&)> function_;
  const Config* config_ = nullptr;
};

}  // namespace

// Not with the rest of Config, whose library does no I/O.
Config Config::load(const std::filesystem::path& path) {
  const std::ifstream file(path);
  if (!file)
    throw ConfigError("cannot read " + path.string() + ": " + std::generic_category().message(errno));
  std::ostringstream text;
  text << file.rdbuf();
  try {
    return from_json(text.str()).without_nulls();
  } catch (const ConfigError& error) {
    throw ConfigError(path.string() + ": " + error.what());
  }
}

detail::Program detail::program_of(std::function<Metrics(const Config&)> function) {
  return {.make = [function = std::move(function)] { return std::make_unique<FunctionTrainable>(function); },
          .saves = false,
          .loads = false};
}

int detail::serve(int argc, const char* const* argv, const Program& program) {
  const char* variable = std::getenv(kSocketVariable);
  if (variable == nullptr) return runner::run_by_hand({argv, static_cast<std::size_t>(argc)}, program);

  int socket = -1;
  if (!(std::istringstream(variable) >> socket) || fcntl(socket, F_GETFD) == -1) {
    std::cerr << kSocketVariable << " is `" << variable
              << "`, which is not an open descriptor; a program that starts this one must leave it open\n";
    return EXIT_FAILURE;
  }
  unsetenv(kSocketVariable);  // a trainable that this one starts is not a runner
  runner::serve_worker(socket, program);
}

int serve(int argc, const char* const* argv, std::function<Metrics(const Config&)> function) {
  return detail::serve(argc, argv, detail::program_of(std::move(function)));
}

}  // namespace ratchet

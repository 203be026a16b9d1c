#include <unistd.h>

#include <cmath>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>

#include <fmt/format.h>

#include "os/machine.hpp"
#include "providers/engines.hpp"

namespace ratchet::providers {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kLongestCall = 120;

/// Whether a variable describes a job that the head itself runs in, or would hide jobs from it.
bool misleads(const std::string& variable) {
  static const std::set<std::string> kept = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT",
                                             "SLURM_CLUSTERS"};
  return (variable.starts_with("SLURM_") && !kept.contains(variable)) || variable.starts_with("SRUN_") ||
         variable.starts_with("SQUEUE_") || variable.starts_with("SCANCEL_");
}

Instance::State state_of(const std::string& word) {
  static const std::set<std::string> over = {"BOOT_FAIL", "CANCELLED", "COMPLETED", "COMPLETING",
                                             "DEADLINE",  "FAILED",    "NODE_FAIL", "OUT_OF_MEMORY",
                                             "PREEMPTED", "TIMEOUT"};
  if (over.contains(word)) return Instance::State::ended;
  return word == "RUNNING" ? Instance::State::running : Instance::State::pending;
}

std::string end_of(const fs::path& log) {
  constexpr std::streamoff kLongest = 2000;
  std::ifstream file(log, std::ios::ate);
  if (!file) return fmt::format("it wrote no log; the nodes must be able to write {}", log.string());
  file.seekg(std::max<std::streamoff>(file.tellg() - kLongest, 0));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str().empty() ? "its log is empty" : os::CommandResult{.err = text.str()}.complaint();
}

class Slurm final : public Provider {
 public:
  explicit Slurm(Context context)
      : context_(std::move(context)), options_(std::get<SlurmOptions>(context_.cluster.provider)) {}

  void start(const std::string& name) override {
    create_directories(context_.folder);
    run(sbatch(name), script(name, context_.join.value().text()));
    const std::scoped_lock lock(mutex_);
    started_.insert(name);
  }

  std::vector<Instance> list() override {
    std::vector<Instance> instances;
    std::istringstream lines(
        run({"squeue", user(), "--all", "--states=all", "--noheader", "--format=%j %T %r"}));
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string name;
      std::string state;
      std::string reason;
      std::getline(words >> name >> state >> std::ws, reason);
      if (!is_instance_of(context_.cluster.name, name)) continue;
      Instance instance{name, state_of(state), reason == "None" ? "" : reason};
      if (instance.state == Instance::State::ended) {
        // Such a job holds nothing. It is listed only to tell the head that started it why it ended.
        if (const std::scoped_lock lock(mutex_); !started_.contains(name)) continue;
        instance.detail = fmt::format("{}: {}", state, end_of(log_of(name)));
      }
      instances.push_back(std::move(instance));
    }
    return instances;
  }

  void stop(const std::string& name) override {
    run({"scancel", user(), "--quiet", "--name=" + name});
    const std::scoped_lock lock(mutex_);
    started_.erase(name);
  }

  std::string describe(const std::string& name) const override {
    return fmt::format("{} <<'END'\n{}END\n", os::shell_words(sbatch(name)),
                       script(name, "(the head's keys)"));
  }

 private:
  static std::string user() { return fmt::format("--user={}", ::getuid()); }

  fs::path log_of(const std::string& name) const { return fs::absolute(context_.folder / (name + ".log")); }

  std::vector<std::string> sbatch(const std::string& name) const {
    const Cluster& cluster = context_.cluster;
    std::vector<std::string> words = {"sbatch"};
    const auto add = [&words](const char* flag, const std::string& value) {
      if (!value.empty()) words.push_back(flag + value);
    };
    add("--partition=", options_.partition);
    add("--account=", options_.account);
    add("--time=", options_.time);
    add("--mem=", options_.memory);
    if (cluster.worker.cpu) add("--cpus-per-task=", fmt::format("{}", std::ceil(*cluster.worker.cpu)));
    const double gpus = cluster.worker.gpu.value_or(0);
    add("--gres=gpu:", options_.gpus.empty() && gpus > 0 ? fmt::format("{}", gpus) : options_.gpus);
    add("--signal=TERM@", fmt::format("{}", std::ceil(options_.grace_period)));
    add("--chdir=", cluster.file.parent_path());
    words.insert(words.end(), options_.flags.begin(), options_.flags.end());
    // The last of a flag wins, and Ratchet depends on these.
    std::string log;
    for (const char next : log_of(name).string()) log.append(next == '%' ? 2 : 1, next);
    words.insert(words.end(),
                 {"--job-name=" + name, "--output=" + log, "--nodes=1", "--ntasks=1", "--no-requeue"});
    return words;
  }

  // Slurm's notices reach the steps of a job and not its script, hence srun. That sets CUDA_VISIBLE_DEVICES
  // if the job has GPUs; if it has none, the worker must not take the node's.
  std::string script(const std::string& name, const std::string& join) const {
    const Cluster& cluster = context_.cluster;
    return fmt::format(
        R"sh(#!/bin/bash
{}export RATCHET_JOIN={}
cpus=${{SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}}
CUDA_VISIBLE_DEVICES= srun --export=ALL --cpus-per-task="$cpus" {} {} --advertise "$HOSTNAME"{}
)sh",
        setup_script(cluster), os::shell_word(join),
        os::shell_word(options_.executable.empty() ? os::this_executable().string() : options_.executable),
        os::shell_words(worker_arguments(cluster, name)), cluster.worker.cpu ? "" : R"( --cpus "$cpus")");
  }

  std::string run(const std::vector<std::string>& words, std::string input = {}) const {
    if (!os::find_program(words.front()))
      throw std::runtime_error(
          fmt::format("`{}` is not in PATH; run Ratchet on a login node", words.front()));
    std::vector<std::string> argv = {"env"};
    for (const auto& [variable, value] : os::this_environment()) {
      if (misleads(variable)) argv.push_back("--unset=" + variable);
    }
    argv.insert(argv.end(), words.begin(), words.end());
    os::CommandResult outcome = os::run({.argv = std::move(argv),
                                         .input = std::move(input),
                                         .limit = kLongestCall,
                                         .interruption = context_.interruption});
    if (outcome.status != 0) throw std::runtime_error(outcome.complaint());
    return std::move(outcome.out);
  }

  Context context_;
  SlurmOptions options_;
  std::mutex mutex_;
  std::set<std::string> started_;
};

}  // namespace

std::unique_ptr<Provider> make_slurm(Context context) { return std::make_unique<Slurm>(std::move(context)); }

}  // namespace ratchet::providers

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
      : context_(std::move(context)),
        clusters_(std::get<SlurmOptions>(context_.cluster.provider).clusters()) {}

  void start(const std::string& name, const Cluster& cluster) override {
    create_directories(context_.folder);
    run(sbatch(name, cluster), script(name, cluster, context_.join.value().text()));
    const std::scoped_lock lock(mutex_);
    started_.insert(name);
  }

  std::vector<Instance> list() override {
    std::vector<Instance> instances;
    std::istringstream lines(
        run_on_own_jobs({"squeue", "--all", "--states=all", "--noheader", "--format=%j %T %r"}));
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string name;
      std::string state;
      std::string reason;
      std::getline(words >> name >> state >> std::ws, reason);
      if (!is_instance_of(context_.cluster.name, name)) continue;
      Instance instance{name, state_of(state), reason == "None" ? "" : reason};
      instance.is_queued = state == "PENDING" && !instance.detail.empty();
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
    run_on_own_jobs({"scancel", "--quiet", "--name=" + name});
    const std::scoped_lock lock(mutex_);
    started_.erase(name);
  }

  std::string describe(const std::string& name, const Cluster& cluster) const override {
    return fmt::format("{} <<'END'\n{}END\n", os::shell_words(sbatch(name, cluster)),
                       script(name, cluster, "(the head's keys)"));
  }

 private:
  std::string run_on_own_jobs(std::vector<std::string> words) const {
    words.push_back(fmt::format("--user={}", ::getuid()));
    if (!clusters_.empty()) words.push_back("--clusters=" + clusters_);
    return run(words);
  }

  fs::path log_of(const std::string& name) const { return fs::absolute(context_.folder / (name + ".log")); }

  std::vector<std::string> sbatch(const std::string& name, const Cluster& cluster) const {
    const auto& options = std::get<SlurmOptions>(cluster.provider);
    std::vector<std::string> words = {"sbatch"};
    const auto add = [&words](const char* flag, const std::string& value) {
      if (!value.empty()) words.push_back(flag + value);
    };
    add("--partition=", options.partition);
    add("--account=", options.account);
    add("--time=", options.time);
    add("--mem=", options.memory.empty() && cluster.worker.memory
                      ? fmt::format("{}M", *cluster.worker.memory >> 20)
                      : options.memory);
    if (cluster.worker.cpu) add("--cpus-per-task=", fmt::format("{}", std::ceil(*cluster.worker.cpu)));
    const double gpus = cluster.worker.gpu.value_or(0);
    add("--gres=gpu:", options.gpus.empty() && gpus > 0 ? fmt::format("{}", gpus) : options.gpus);
    add("--signal=TERM@", fmt::format("{}", std::ceil(options.grace_period)));
    add("--chdir=", cluster.file.parent_path());
    words.insert(words.end(), options.flags.begin(), options.flags.end());
    // The last of a flag wins, and Ratchet depends on these.
    std::string log;
    for (const char next : log_of(name).string()) log.append(next == '%' ? 2 : 1, next);
    words.insert(words.end(),
                 {"--job-name=" + name, "--output=" + log, "--nodes=1", "--ntasks=1", "--no-requeue"});
    return words;
  }

  // Slurm's notices reach the steps of a job and not its script, hence srun. That sets CUDA_VISIBLE_DEVICES
  // if the step has GPUs, and otherwise unsets it, which would let the worker take all of the node's.
  static std::string script(const std::string& name, const Cluster& cluster, const std::string& join) {
    const auto& options = std::get<SlurmOptions>(cluster.provider);
    return fmt::format(
        R"sh(#!/bin/bash
{}export RATCHET_JOIN={}
cpus=${{SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}}
CUDA_VISIBLE_DEVICES= srun --export=ALL --cpus-per-task="$cpus" \
  /bin/sh -c 'export CUDA_VISIBLE_DEVICES="$CUDA_VISIBLE_DEVICES"; exec "$@"' sh {} {} --advertise "$HOSTNAME"{}
)sh",
        setup_script(cluster), os::shell_word(join),
        os::shell_word(options.executable.empty() ? os::this_executable().string() : options.executable),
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
  std::string clusters_;
  std::mutex mutex_;
  std::set<std::string> started_;
};

}  // namespace

// sbatch takes `-M a`, `-Ma`, `--clusters a`, `--clusters=a` and the singular, and else a variable of its
// own.
std::string SlurmOptions::clusters() const {
  std::string found = os::this_environment()["SBATCH_CLUSTERS"];
  for (auto flag = flags.begin(); flag != flags.end(); ++flag) {
    const std::string name = flag->substr(0, flag->starts_with("--") ? flag->find('=') : 2);
    if (name != "-M" && name != "--clusters" && name != "--cluster") continue;
    const bool is_joined = flag->size() > name.size();
    if (is_joined) found = flag->substr(name.size() + (name == "-M" ? 0 : 1));
    if (!is_joined && std::next(flag) != flags.end()) found = *std::next(flag);
  }
  return found;
}

std::unique_ptr<Provider> make_slurm(Context context) { return std::make_unique<Slurm>(std::move(context)); }

}  // namespace ratchet::providers

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "messages/ids.hpp"

namespace ratchet::report {
struct Selection;
}

// Each command's arguments, as main.cpp has parsed them, and the function that carries it out. Those return
// the exit status, or throw: InputError for bad input, and anything else for a failure.
namespace ratchet::cli {

/// What `run` and `head` share.
struct HeadFlags {
  std::optional<std::int64_t> workers;
  std::string listen;
  std::string advertise;
  std::filesystem::path scratch;
  std::filesystem::path cluster;
  bool dashboard = false;
  bool on_head_node = false;  ///< `up` has put this head on a machine of its cluster
  std::string mirror;
};

struct RunCommand : HeadFlags {
  std::filesystem::path file;
  std::filesystem::path dir;
  std::vector<std::string> overrides;
  bool fresh = false;
  bool retry_failed = false;
  bool strict = false;
  bool for_python = false;  ///< the parent is `ratchet.tune`, which tells the user how the run has ended
  bool json = false;
};
int execute(const RunCommand& command);

struct HeadCommand : HeadFlags {
  std::filesystem::path dir;
  Seconds worker_timeout = 10;
};
int execute(const HeadCommand& command);

struct SubmitCommand {
  std::filesystem::path file;
  std::filesystem::path head;
  std::vector<std::string> overrides;
  bool fresh = false;
  bool retry_failed = false;
  bool wait = false;
  bool json = false;
};
int execute(const SubmitCommand& command);

struct QueueCommand {
  std::filesystem::path head;
  bool json = false;
};
int execute(const QueueCommand& command);

struct CancelCommand {
  std::filesystem::path head;  ///< or an experiment's folder, and then `name` may be empty
  std::string name;
  bool json = false;
};
int execute(const CancelCommand& command);

struct SetCommand {
  std::filesystem::path dir;
  std::vector<std::string> assignments;
  bool json = false;
};
int execute(const SetCommand& command);

struct TrialCommand {
  std::string action;
  std::filesystem::path dir;
  std::vector<std::string> words;  ///< trials, or for `add` the values
  std::optional<std::int64_t> to;
  std::optional<std::int64_t> times;
  bool undo = false;
  bool json = false;
};
int execute(const TrialCommand& command);

struct BackupCommand {
  std::filesystem::path dir;  ///< an experiment's folder, or a lasting head's
  std::string url;
  bool links = false;  ///< for `down`: the copy shares its files with the folder
  bool json = false;
};
int execute(const BackupCommand& command);

struct PruneCommand {
  std::filesystem::path dir;
  std::optional<std::int64_t> keep_trials;
  bool dry_run = false;
  bool json = false;
};
int execute(const PruneCommand& command);

struct CompareCommand {
  std::vector<std::filesystem::path> dirs;
  bool json = false;
};
int execute(const CompareCommand& command);

struct ExecCommand {
  std::filesystem::path dir;  ///< an experiment's folder
  std::optional<std::int64_t> trial;
  std::vector<std::string> words;  ///< none for a shell
};
int execute(const ExecCommand& command);

struct UpCommand {
  std::filesystem::path file;
  bool dry_run = false;
  std::string mirror;
  bool json = false;
};
int execute(const UpCommand& command);

struct DownCommand {
  std::filesystem::path file;
  bool json = false;
};
int execute(const DownCommand& command);

struct DashboardCommand {
  std::vector<std::filesystem::path> dirs;  ///< experiments' folders, or one lasting head's
  int port = 0;
  bool json = false;
};
int execute(const DashboardCommand& command);

/// The parts of a job's runner that are processes of their own.
struct ServeJobCommand {
  std::string role;
  std::string setup;
};
int execute(const ServeJobCommand& command);

struct SimulateCommand {
  std::filesystem::path file;
  std::filesystem::path curves;
  std::filesystem::path dir;
  std::int64_t workers = 1;
  std::vector<std::string> overrides;
  bool recorded_times = false;
  Seconds step_time = 1;
  Seconds checkpoint_cost = 0;
  double preemption_rate = 0;
  Seconds notice_time = 0;
  Seconds restart_delay = 0;
  std::optional<double> price;
  std::filesystem::path cluster;
  double spot_availability = 1;
  Seconds outage = 3600;
  bool fresh = false;
  bool json = false;
};
int execute(const SimulateCommand& command);

struct WorkerCommand {
  std::filesystem::path join;
  std::string local;  ///< in place of `join`: the endpoint of the head that started it
  std::optional<double> cpus;
  std::optional<std::string> gpus;
  std::int64_t max_trials = 0;
  std::filesystem::path scratch;
  bool spot = false;
  std::string notice;
  std::optional<std::string> notice_url;
  Seconds head_timeout = 600;
  std::string advertise;
  std::string instance;                   ///< from a provider
  std::optional<std::int64_t> gpu_count;  ///< likewise, in place of `gpus`
  std::string name;
  std::string memory;
  std::string type;  ///< from a provider, as are the next two
  std::string zone;
  std::string cloud;
};
int execute(const WorkerCommand& command);

/// The folder that `--scratch` means, made if need be.
std::filesystem::path scratch_folder(const std::filesystem::path& given);

struct StatusCommand {
  std::filesystem::path dir;
  bool json = false;
  std::string format;
};
int execute(const StatusCommand& command);

struct WorkersCommand {
  std::filesystem::path dir;
  bool json = false;
};
int execute(const WorkersCommand& command);

struct DrainCommand {
  std::filesystem::path dir;  ///< an experiment's folder, or a lasting head's
  std::string worker;
  bool json = false;
};
int execute(const DrainCommand& command);

struct BestCommand {
  std::filesystem::path dir;
  std::filesystem::path out;
  std::optional<std::int64_t> top;
  std::optional<std::int64_t> trial;
  std::string where;
  bool json = false;
};
int execute(const BestCommand& command);
report::Selection selection_of(const BestCommand& command);

struct LogsCommand {
  std::filesystem::path dir;
  std::int64_t trial = 0;
  bool follow = false;
  bool json = false;
};
int execute(const LogsCommand& command);

struct ResultsCommand {
  std::filesystem::path dir;
  std::string format;  ///< if empty, by the extension of `out`
  std::string per = "result";
  std::filesystem::path out;
  bool json = false;
};
int execute(const ResultsCommand& command);

struct ReportCommand {
  std::vector<std::string> metrics;       ///< each NAME=VALUE
  std::optional<std::string> infeasible;  ///< the reason
};
int execute(const ReportCommand& command);

struct ServeScriptCommand {
  std::string setup;
};
int execute(const ServeScriptCommand& command);

struct ValidateCommand {
  std::filesystem::path file;
  std::vector<std::string> overrides;
  std::filesystem::path cluster;
  std::int64_t configs = 3;
  std::int64_t steps = 3;
  bool json = false;
};
int execute(const ValidateCommand& command);

struct ChaosCommand {
  std::filesystem::path file;
  std::vector<std::string> overrides;
  std::int64_t faults = 10;
  std::optional<std::uint64_t> seed;
  bool json = false;
};
int execute(const ChaosCommand& command);

struct InitCommand {
  std::filesystem::path dir = ".";
  std::filesystem::path from;  ///< a Weights & Biases sweep
  bool python = false;
  bool json = false;
};
int execute(const InitCommand& command);

struct KillCommand {
  std::filesystem::path dir;
  bool hard = false;
  Seconds wait = 30;
  std::optional<std::uint64_t> seed;
  bool json = false;
};
int execute(const KillCommand& command);

}  // namespace ratchet::cli

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "providers/provider.hpp"
#include "providers/provision.hpp"

// The scripts that start, find and stop the workers on a host. Each worker has a folder there, with its
// process id and its log, and depends on no connection. Hosts may share a home folder, so its path has the
// host's name.
namespace ratchet::providers {

struct WorkerLaunch {
  std::string name;
  std::filesystem::path home;
  std::filesystem::path folder;        ///< the worker's own
  std::filesystem::path installation;  ///< of Ratchet
  std::filesystem::path join_file;
  std::filesystem::path start_in;
  std::vector<std::string> flags;              ///< beyond `worker_arguments`
  std::vector<std::filesystem::path> volumes;  ///< what a container needs, beyond the home folder
  bool power_off = false;                      ///< when the worker exits
};

/// Shell text for the folder that holds the folders of this host's workers.
std::string workers_folder(const Cluster& cluster);

/// What the command line has of the one process that lives as long as this worker.
std::string supervisor_mark(const std::string& name);

/// Ends when the set-up commands have run, and fails with the end of their output.
std::string launch_script(const Cluster& cluster, const WorkerLaunch& launch);

/// Answers "NAME pending", "NAME running" or "NAME ended DETAIL" for each worker.
std::string survey_script(const Cluster& cluster);
Instance surveyed(const std::string& answer);

std::string stop_script(const Cluster& cluster, const std::string& name);

/// What a host would do to start this worker, a line for each step.
std::string describe_launch(const Cluster& cluster, const std::string& name,
                            const std::vector<std::string>& flags = {});

}  // namespace ratchet::providers

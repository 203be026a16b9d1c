#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/instance.hpp"
#include "os/command.hpp"
#include "providers/cluster.hpp"
#include "transport/join_file.hpp"

namespace ratchet::providers {

/// An engine that supplies machines. Calls block, may come from several threads at once, and throw
/// std::runtime_error with the engine's own reason.
class Provider {
 public:
  virtual ~Provider() = default;

  /// `start` has made a machine, which costs money, but no worker runs on it.
  struct SetUpFailed : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  /// Starts a worker under a new name, labelled with its cluster, which is as `Cluster::at` gives it. If it
  /// throws, the caller stops that name.
  virtual void start(const std::string& name, const Cluster& cluster) = 0;
  /// Every worker with this cluster's name, whoever started it, as long as it has left anything to clean up.
  virtual std::vector<Instance> list() = 0;
  /// Releases all that it holds. A name that is gone, or never was, is no error.
  virtual void stop(const std::string& name) = 0;

  /// What `start` would create, for people. It contacts nothing, and shows no key.
  virtual std::string describe(const std::string& name, const Cluster& cluster) const = 0;
};

struct Context {
  Cluster cluster;
  /// For the provider's own files, such as keys and logs; it makes the folder if it needs it.
  std::filesystem::path folder;
  /// Of the head; none for `down` and `--dry-run`, which start nothing.
  std::optional<transport::JoinFile> join;
  std::filesystem::path join_file;
  const os::Interruption* interruption = nullptr;
  std::string prefix;  ///< of the names of this head's own workers
};

/// For all of the cluster's types and zones.
std::unique_ptr<Provider> make_provider(const Context& context);

/// Workers of the same scope are listed by one call of their engine.
std::string scope_of(const WorkerSettings& settings);

/// An id as it stands in the name of a machine.
std::string name_digits(std::uint64_t bits);

/// Instances are called `<cluster>-<head id>-<cluster id><random>`, which suits DNS and so every engine. The
/// prefix is all before the cluster's id.
std::string instance_prefix(const std::string& cluster, std::uint64_t head);
std::string instance_name(const std::string& prefix, const std::string& cluster_id, std::uint64_t random);
/// Whether it is a worker of any cluster of that name.
bool is_instance_of(const std::string& cluster, const std::string& name);
/// Empty if the name has none.
std::string cluster_id_in(const std::string& cluster, const std::string& name);

/// Whether its workers dial the head over TCP, so that the head must listen.
bool needs_listener(const Cluster& cluster);

/// What follows `ratchet` in a worker's command, but for `--join`: its name, its offer and its patience.
std::vector<std::string> worker_arguments(const Cluster& cluster, const std::string& name);

}  // namespace ratchet::providers

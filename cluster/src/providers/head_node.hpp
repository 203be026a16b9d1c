#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "providers/cloud.hpp"

namespace ratchet::providers {

/// How long a head may take to save its trials and release its workers, before `down` kills it.
inline constexpr Seconds kLongestGoodbye = 600;

/// Starts `command`, a head for the folder `head` on that host, detached from this process. Returns once it
/// answers, and throws its last words if it exits first.
void start_head(const Host& host, const std::vector<std::string>& command, const std::filesystem::path& head);

/// The way to a head that `up` has put on a VM.
struct RemoteHead {
  Cluster cluster;
  std::string address;
  std::string vm_id;
  std::filesystem::path home;

  Host host() const { return host_at(address, vm_id, cluster); }
  /// These are all on the VM.
  std::filesystem::path root() const;
  std::filesystem::path folder() const { return root() / "head"; }
  std::filesystem::path program() const { return root() / "ratchet/bin/ratchet"; }
};

/// The VM that a cluster file describes as `head_node`.
class HeadNode {
 public:
  /// `known_vm` is the id of the VM that HEAD leads to, if any.
  HeadNode(Context context, std::string cluster_id, std::string known_vm = {})
      : context_(std::move(context)),
        cluster_id_(std::move(cluster_id)),
        known_vm_(std::move(known_vm)),
        cloud_(context_) {}

  std::string name() const { return context_.cluster.name + "-head-" + cluster_id_; }
  std::string describe() const;

  using BeforeStart = std::function<void(const RemoteHead&)>;

  /// Does whatever is not done yet, and copies `file_mounts` again. If it fails, it deletes a VM that it
  /// created, and tells `say` before it does. `before_start` is called if it has to start the head.
  RemoteHead bring_up(const std::function<void(const std::string&)>& say, const BeforeStart& before_start);

  std::optional<Vm> find();
  /// The heads of other clusters with the same name.
  std::vector<std::string> others();
  /// Stops the head, which releases its workers, and copies its folder's experiments into `folder`.
  void evacuate(const Vm& vm, const std::filesystem::path& folder) const;
  void release(const std::string& vm_name) { cloud_.remove(vm_name); }

 private:
  bool is_own(const Vm& vm) const;
  RemoteHead reach(const Vm& vm) const;
  RemoteHead set_up(const Vm& vm, const BeforeStart& before_start) const;

  const Context context_;
  const std::string cluster_id_;
  const std::string known_vm_;
  Cloud cloud_;
};

}  // namespace ratchet::providers

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "providers/host.hpp"
#include "providers/provider.hpp"

namespace ratchet::providers {

enum class VmRole { head, worker };

inline const char* name_of(VmRole role) { return role == VmRole::head ? "head" : "worker"; }

struct Vm : Instance {
  std::string id;  ///< never used again, unlike its name and addresses
  std::string internal_address;
  std::string external_address;
  bool deleted = false;  ///< though the cloud still shows it
};

struct VmOrder {
  std::string name;
  VmRole role = VmRole::worker;
  WorkerSettings settings;
  std::string public_key;  ///< for `auth.ssh_user`
  std::string script;      ///< shell text, for root to run at each boot
};

/// One cloud's interface to the VMs of one cluster, in one scope. Calls behave as a Provider's do.
class CloudApi {
 public:
  /// The cloud has made no VM, and will make none.
  struct Refused : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  virtual ~CloudApi() = default;

  /// Returns a receipt, by which the VM can be found before any list shows it. No interruption ends this
  /// call, since the receipt would be lost.
  virtual std::string request(const VmOrder& order) = 0;
  /// Returns a new receipt once the cloud has found room for it.
  virtual std::string await(const std::string& receipt) = 0;
  virtual std::vector<Vm> list(VmRole role) = 0;
  /// The receipt may be empty. False if the cloud does not know of the VM, which may change.
  virtual bool remove(const std::string& name, const std::string& receipt) = 0;
  /// What `request` would send.
  virtual std::string describe(const VmOrder& order) const = 0;
};

std::unique_ptr<CloudApi> make_gcp_api(const Context& context);
std::unique_ptr<CloudApi> make_aws_api(const Context& context);

/// A cloud shows a new VM only after a while. So each request is first written down in the user's home
/// folder, where a later process finds it too, and the VM is listed and removed by that note until the cloud
/// shows it.
class Cloud {
 public:
  /// The cluster's provider must be `gcp` or `aws`.
  explicit Cloud(const Context& context);

  void create(const VmOrder& order);
  std::vector<Vm> list(VmRole role);
  void remove(const std::string& name);
  std::string describe(const VmOrder& order) const { return api_->describe(order); }

 private:
  std::filesystem::path note_of(const std::string& name, VmRole role) const {
    return notes_ / name_of(role) / name;
  }

  std::unique_ptr<CloudApi> api_;
  std::filesystem::path notes_;
  const os::Interruption* interruption_;
};

/// Of the key with which this user reaches the cluster's VMs, which is made on first use.
std::string public_key_for(const Cluster& cluster);
inline constexpr const char* kSomePublicKey = "ssh-ed25519 (made when first needed)";

std::string address_of(const Vm& vm, const Cluster& cluster);
Host host_at(const std::string& address, const std::string& vm_id, const Cluster& cluster);

/// Waits until that VM lets the user in.
Vm await_login(Cloud& cloud, const std::string& name, VmRole role, const Context& context);

}  // namespace ratchet::providers

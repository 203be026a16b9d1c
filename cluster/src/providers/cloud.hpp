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
  std::string public_key;  ///< for `auth.ssh_user`
  std::string script;      ///< shell text, for root to run at boot
};

/// The VMs of one cluster. Calls behave as a Provider's do.
class CloudApi {
 public:
  virtual ~CloudApi() = default;

  /// As `--notice` takes it.
  virtual std::string name() const = 0;
  /// Returns once the cloud has found room for it.
  virtual void create(const VmOrder& order) = 0;
  virtual std::vector<Vm> list(VmRole role) = 0;
  virtual void remove(const std::string& name) = 0;
  /// The request that `create` would send.
  virtual std::string describe(const VmOrder& order) const = 0;
};

std::unique_ptr<CloudApi> make_gcp_cloud(const Context& context);
std::unique_ptr<CloudApi> make_aws_cloud(const Context& context);
/// The cluster's provider must be one of those two.
std::unique_ptr<CloudApi> make_cloud(const Context& context);

/// Of the key with which this user reaches the cluster's VMs, which is made on first use.
std::string public_key_for(const Cluster& cluster);
inline constexpr const char* kSomePublicKey = "ssh-ed25519 (made when first needed)";

std::string address_of(const Vm& vm, const Cluster& cluster);
Host host_at(const std::string& address, const std::string& vm_id, const Cluster& cluster);

/// Waits until that VM lets the user in.
Vm await_login(CloudApi& cloud, const std::string& name, VmRole role, const Context& context);

/// A boot script that starts `ours` and then runs the user's own, if there is one.
std::string boot_script(const std::string& ours, const std::string& theirs);

}  // namespace ratchet::providers

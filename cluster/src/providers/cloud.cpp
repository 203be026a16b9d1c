#include "providers/cloud.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include <fmt/format.h>

#include "os/loop.hpp"
#include "os/scratch.hpp"
#include "providers/provision.hpp"

namespace ratchet::providers {
namespace {

namespace fs = std::filesystem;
using State = Instance::State;

/// A new VM may be missing from a list for this long.
constexpr Seconds kListLag = 120;

// In the home folder, so that `down` needs no head's folder.
fs::path key_file(const Cluster& cluster) { return home_folder() / cluster_folder(cluster) / "ssh_key"; }

std::optional<Vm> find_vm(Cloud& cloud, const std::string& name, VmRole role) {
  for (const Vm& vm : cloud.list(role)) {
    if (vm.name == name && !(vm.deleted && role == VmRole::head)) return vm;
  }
  return std::nullopt;
}

/// Seconds since the note was last written; kForever if there is none.
Seconds age_of(const fs::path& note) {
  std::error_code error;
  const fs::file_time_type written_at = fs::last_write_time(note, error);
  return error ? kForever
               : std::chrono::duration<double>(fs::file_time_type::clock::now() - written_at).count();
}

void write_note(const fs::path& note, const std::string& receipt) {
  os::File(note, O_WRONLY | O_CREAT | O_TRUNC).write(receipt);
}

}  // namespace

Cloud::Cloud(const Context& context)
    : api_(context.cluster.uses<GcpOptions>() ? make_gcp_api(context) : make_aws_api(context)),
      notes_(home_folder() / cluster_folder(context.cluster) / "requests" / scope_of(context.cluster)),
      interruption_(context.interruption) {}

void Cloud::create(const VmOrder& order) {
  const fs::path note = note_of(order.name, order.role);
  fs::create_directories(note.parent_path());
  write_note(note, "");
  try {
    const std::string receipt = api_->request(order);
    write_note(note, receipt);
    write_note(note, api_->await(receipt));
  } catch (const CloudApi::Refused&) {
    os::remove_quietly(note);
    throw;
  }
}

std::vector<Vm> Cloud::list(VmRole role) {
  constexpr Seconds kLongestKept = 86'400;
  std::vector<Vm> vms = api_->list(role);
  std::error_code none;
  for (const fs::path& note :
       std::vector<fs::path>(fs::directory_iterator(notes_ / name_of(role), none), {})) {
    const std::string name = note.filename();
    // Every head of a cluster has had the same name.
    const auto is_it = [&](const Vm& vm) { return vm.name == name && !(vm.deleted && role == VmRole::head); };
    const Seconds age = age_of(note);
    if (age < kListLag && std::ranges::none_of(vms, is_it))
      vms.push_back({{name, State::pending, "being created"}});
    if (age > kLongestKept) os::remove_quietly(note);
  }
  return vms;
}

void Cloud::remove(const std::string& name) {
  const fs::path note =
      note_of(name, fs::exists(note_of(name, VmRole::head)) ? VmRole::head : VmRole::worker);
  std::string receipt;
  std::ifstream(note) >> receipt;
  while (!api_->remove(name, receipt) && age_of(note) < kListLag) Host().under(interruption_).pause(1);
  os::remove_quietly(note);
}

std::string public_key_for(const Cluster& cluster) {
  const fs::path key = key_file(cluster);
  fs::create_directories(key.parent_path());
  const os::File lock(key.string() + ".lock", O_RDWR | O_CREAT);
  ::flock(lock.descriptor(), LOCK_EX);
  if (!fs::exists(key))
    os::output_of({.argv = {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "ratchet", "-f", key}});
  const std::string line = os::output_of({.argv = {"ssh-keygen", "-y", "-f", key}});
  return line.substr(0, line.find('\n'));
}

std::string address_of(const Vm& vm, const Cluster& cluster) {
  return cluster.hosts.use_internal_ips || vm.external_address.empty() ? vm.internal_address
                                                                       : vm.external_address;
}

Host host_at(const std::string& address, const std::string& vm_id, const Cluster& cluster) {
  // A VM makes its host key as it boots, and gets an address that another has had.
  const fs::path key = key_file(cluster);
  return {address,
          cluster.hosts.auth,
          {"-i", key, "-o", "IdentitiesOnly=yes", "-o", "StrictHostKeyChecking=accept-new", "-o",
           "HostKeyAlias=vm-" + vm_id, "-o", "CheckHostIP=no", "-o",
           fmt::format("UserKnownHostsFile=\"{}\"", (key.parent_path() / "known_hosts").string())}};
}

Vm await_login(Cloud& cloud, const std::string& name, VmRole role, const Context& context) {
  constexpr Seconds kLongestBoot = 600;
  constexpr Seconds kListInterval = 15;  // once it runs: it may be preempted meanwhile
  const Seconds began_at = os::now();
  std::string problem = "it has not booted";
  std::optional<Vm> vm;
  Seconds listed_at = 0;
  for (Seconds pause = 0.25;; pause = std::min(pause * 1.5, 5.0)) {
    bool is_gone = false;
    try {
      if (!vm || vm->state != State::running || os::now() > listed_at + kListInterval) {
        vm = find_vm(cloud, name, role);
        listed_at = os::now();
        is_gone = !vm;
      }
    } catch (const os::Interruption::Raised&) {
      throw;
    } catch (const std::runtime_error& error) {  // A list that fails says nothing about the VM.
      problem = error.what();
    }
    if (is_gone && os::now() - began_at > kListLag) throw std::runtime_error("the VM " + name + " is gone");
    if (vm && vm->state == State::ended) throw std::runtime_error(name + " cannot be used: " + vm->detail);
    if (vm && vm->state == State::running) {
      try {
        host_at(address_of(*vm, context.cluster), vm->id, context.cluster)
            .under(context.interruption)
            .run(":");
        return *vm;
      } catch (const Host::Unreachable& error) {
        problem = error.what();
      }
    }
    if (os::now() - began_at > std::min(kLongestBoot, context.cluster.hosts.start_timeout)) {
      throw std::runtime_error(fmt::format(
          "cannot log in to the VM {} ({}); check auth.ssh_user, and that its firewall lets ssh in", name,
          problem));
    }
    Host().under(context.interruption).pause(pause);
  }
}

}  // namespace ratchet::providers

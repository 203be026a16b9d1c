#include "job/container.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>

#include "job/image_name.hpp"
#include "os/command.hpp"
#include "os/gpus.hpp"

namespace ratchet::job {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

fs::path find_engine(const std::string& chosen) {
  for (const std::string& name : chosen.empty() ? Words{"podman", "docker"} : Words{chosen}) {
    if (const std::optional<fs::path> program = os::find_program(name)) return *program;
  }
  throw std::runtime_error(chosen.empty()
                               ? "this worker has neither `podman` nor `docker` in PATH; install one of them"
                               : "this worker has no `" + chosen + "`, which RATCHET_CONTAINER_ENGINE names");
}

// An engine's own defaults may be above what this process can grant.
std::string limit_flag(const std::string& name, int resource, const fs::path& kernels_limit) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  // Podman lowers its own limit to the kernel's, and may not be able to raise it again.
  if (rlim_t most = 0; std::ifstream(kernels_limit) >> most) limit.rlim_max = std::min(limit.rlim_max, most);
  return "--ulimit=" + name + '=' + std::to_string(std::min(limit.rlim_cur, limit.rlim_max)) + ':' +
         std::to_string(limit.rlim_max);
}

void add_gpus(Words& words, const Words& gpus, bool is_docker) {
  std::string list;
  for (const std::string& gpu : gpus) {
    if (!is_docker) words.push_back("--device=nvidia.com/gpu=" + gpu);
    list.append(list.empty() ? "" : ",").append(gpu);
  }
  if (is_docker && !gpus.empty()) words.push_back("--gpus=\"device=" + list + '"');
  // CUDA images ask for every device, and a default runtime from NVIDIA would grant that.
  if (gpus.empty()) words.emplace_back("--env=NVIDIA_VISIBLE_DEVICES=void");
}

void add_volumes(Words& words, const Launch& launch, const Storage& storage, const fs::path& bundle) {
  const FolderLayout layout(launch);
  std::map<fs::path, fs::path> sources{{layout.scratch(), layout.scratch()}};
  if (const fs::path holder = fs::path(launch.state).parent_path();
      !holder.empty() && !is_within(holder, layout.scratch()))
    sources[holder] = holder;
  if (!launch.state_alias.empty())
    sources[fs::path(launch.state_alias).parent_path()] = fs::canonical(launch.state).parent_path();
  if (!is_within(bundle, layout.scratch())) sources[bundle] = bundle;
  if (!launch.project.empty()) sources[layout.project()] = launch.project;
  std::vector<Data> own = launch.spec.imports;
  own.insert(own.end(), launch.spec.exports.begin(), launch.spec.exports.end());
  for (const fs::path& place : outermost(own)) {
    if (place.is_absolute()) sources[place] = layout.own(place);
  }
  for (const Data& mount : launch.spec.mounts) {
    const fs::path source = storage.local_path(mount);
    sources[mount.place.starts_with('/') ? fs::path(mount.place) : source] = source;
  }
  for (const auto& [target, source] : sources)
    words.push_back("--volume=" + source.string() + ':' + target.string());
}

}  // namespace

Words container_command(const Launch& launch, const Storage& storage, const fs::path& bundle,
                        const Words& arguments) {
  os::Environment environment = os::this_environment();
  const fs::path engine = find_engine(environment["RATCHET_CONTAINER_ENGINE"]);
  // Data loaders need more shared memory than a container has of its own.
  Words words = {engine,
                 "run",
                 "--rm",
                 "--network=host",
                 "--ipc=host",
                 "--user=0:0",
                 "--security-opt=label=disable",
                 "--entrypoint=/bin/sh",
                 limit_flag("nofile", RLIMIT_NOFILE, "/proc/sys/fs/nr_open"),
                 limit_flag("nproc", RLIMIT_NPROC, "/proc/sys/kernel/pid_max")};
  add_gpus(words, os::uuids_of(launch.gpus), engine.filename() == "docker");
  add_volumes(words, launch, storage, bundle);
  std::istringstream flags(environment["RATCHET_CONTAINER_FLAGS"]);
  words.insert(words.end(), std::istream_iterator<std::string>(flags), {});
  const std::string& image = launch.spec.image;
  const bool is_unresolved =
      engine.filename() != "docker" && with_registry(image) != image &&
      os::run({.argv = {engine, "image", "exists", image}, .in_this_group = true}).status != 0;
  words.insert(words.end(), {is_unresolved ? with_registry(image) : image, bundle / "bin/ratchet"});
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

}  // namespace ratchet::job

#include "providers/launch.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include <fmt/format.h>

#include "job/image_name.hpp"
#include "providers/engines.hpp"
#include "providers/vm_scripts.hpp"

namespace ratchet::providers {
namespace {

namespace fs = std::filesystem;
using os::shell_word;

std::string container_engine(const Cluster& cluster) {
  return cluster.hosts.use_podman ? "podman" : "$(command -v docker || echo podman)";
}

std::string worker_words(const Cluster& cluster, const std::string& name,
                         const std::vector<std::string>& flags) {
  std::vector<std::string> words = worker_arguments(cluster, name);
  words.insert(words.end(), flags.begin(), flags.end());
  return os::shell_words(words);
}

bool awaits_gpus(const Cluster& cluster) { return cluster.is_cloud() && cluster.worker.gpu != 0; }

/// A login may change folder, and so may `setup`, whose variables the worker inherits.
std::string worker_script(const Cluster& cluster, const WorkerLaunch& launch) {
  const bool in_container = !cluster.image.empty();
  std::vector<std::string> commands = cluster.hosts.setup_commands;
  commands.insert(commands.end(), cluster.hosts.worker_setup_commands.begin(),
                  cluster.hosts.worker_setup_commands.end());
  const std::string start =
      fmt::format("{}{}: >{}\nexec {} {} --join {}\n", setup_script(cluster),
                  awaits_gpus(cluster) && !in_container ? kAwaitGpus : "",
                  shell_word((launch.folder / "started").string()),
                  shell_word((launch.installation / "bin/ratchet").string()),
                  worker_words(cluster, launch.name, launch.flags), shell_word(launch.join_file.string()));
  return fmt::format("cd {} || exit\n{}{}", shell_word(launch.start_in.string()),
                     in_turn(cluster, commands, in_container),
                     runs_as_typed(cluster) ? "exec_as_typed " + shell_word(start) + '\n' : start);
}

// The container shares the host's processes, since a process 1 cannot kill itself as `kill-random-node` asks.
std::string container_command(const Cluster& cluster, const WorkerLaunch& launch) {
  std::set<fs::path> volumes(launch.volumes.begin(), launch.volumes.end());
  volumes.insert({launch.home, launch.start_in});
  std::string flags;
  for (const fs::path& path : volumes) flags += " -v " + shell_word(path.string() + ':' + path.string());
  for (const std::string& option : cluster.hosts.run_options) flags.append(" ").append(option);
  return fmt::format(R"sh({}engine={}
image={}
case $engine in *podman) "$engine" image exists "$image" || image={} ;; esac
gpus=
nvidia-smi -L >/dev/null 2>&1
if [ -e /dev/nvidiactl ]; then
  case $engine in *docker) gpus='--gpus all' ;; *) gpus='--device nvidia.com/gpu=all' ;; esac
fi
"$engine" run --rm --name {} --user 0 --network host --uts host --pid host --ipc host $gpus{} --entrypoint sh "$image" \
  -c 'exec "$(command -v bash || echo sh)" "$0"' "$d/worker")sh",
                     awaits_gpus(cluster) ? kAwaitGpus : "", container_engine(cluster),
                     shell_word(cluster.image), shell_word(job::with_registry(cluster.image)),
                     shell_word(launch.name), flags);
}

// After a failed set-up the machine stays on, so that the head can read why.
std::string supervisor_script(const Cluster& cluster, const WorkerLaunch& launch) {
  return fmt::format(
      "d={}\necho $$ >\"$d/pid\"\ntrap : TERM HUP\n{}\necho \"(exit status $?)\"\n{}",
      shell_word(launch.folder.string()),
      cluster.image.empty() ? R"("$@" "$d/worker")" : container_command(cluster, launch),
      launch.power_off ? "[ ! -e \"$d/started\" ] || sudo -n shutdown -h now >/dev/null 2>&1\n" : "");
}

}  // namespace

std::string workers_folder(const Cluster& cluster) {
  return fmt::format("\"$PWD/{}/workers/$(uname -n)\"", cluster_folder(cluster).string());
}

std::string supervisor_mark(const std::string& name) { return '/' + name + "/supervise"; }

std::string launch_script(const Cluster& cluster, const WorkerLaunch& launch) {
  // A local worker inherits the head's environment, which a login would replace.
  const bool is_local = cluster.uses<LocalOptions>();
  return fmt::format(
      R"sh(d={}
{}{}{}setsid sh "$d/supervise" {} >"$d/log" 2>&1 &
until [ -e "$d/started" ]; do
  kill -0 $! 2>/dev/null || [ -e "$d/started" ] || fail "the worker did not start: $(last_words "$d/log")"
  sleep 0.05
done)sh",
      shell_word(launch.folder.string()), write_command(worker_script(cluster, launch), "\"$d/worker\""),
      write_command(supervisor_script(cluster, launch), "\"$d/supervise\""),
      cluster.is_cloud()
          ? write_command(farewell_script(launch.name), "\"$d/farewell\"") + std::string(kHoldLogin)
          : "",
      is_local ? "\"$(command -v bash || echo sh)\"" : "$(login_shell)");
}

std::string survey_script(const Cluster& cluster) {
  return fmt::format(R"sh(for d in {}/*; do
  name=${{d##*/}}
  if [ ! -d "$d" ]; then continue
  elif ! lives "$(cat "$d/pid" 2>/dev/null)" "/$name/supervise"; then answer "$name ended $(last_words "$d/log")"
  elif [ -e "$d/started" ]; then answer "$name running"
  else answer "$name pending"
  fi
done)sh",
                     workers_folder(cluster));
}

Instance surveyed(const std::string& answer) {
  std::istringstream words(answer);
  Instance instance;
  std::string state;
  words >> instance.name >> state;
  for (std::string word; words >> word;)
    instance.detail.append(instance.detail.empty() ? "" : " ").append(word);
  if (state == "pending") instance.detail = "running its set-up commands";
  if (state == "running") instance.state = Instance::State::running;
  if (state == "ended") instance.state = Instance::State::ended;
  return instance;
}

std::string stop_script(const Cluster& cluster, const std::string& name) {
  const auto has_image = [](const Cluster::Type& type) { return !type.settings.image.empty(); };
  const std::string remove_container =
      std::ranges::none_of(cluster.types, has_image)
          ? ""
          : fmt::format("\"{}\" rm -f {} >/dev/null 2>&1", container_engine(cluster), shell_word(name));
  return fmt::format(R"sh(d={}/{}
[ -d "$d" ] || exit 0
pid=$(cat "$d/pid" 2>/dev/null)
for signal in TERM KILL; do
  lives "$pid" {mark} && kill -s $signal -- "-$pid"
  tries=0
  while lives "$pid" {mark} && [ $((tries += 1)) -le 150 ]; do sleep 0.1; done
done
{remove}
if [ -s "$d/socket" ]; then rm -f "$(cat "$d/socket")/head"; rmdir "$(cat "$d/socket")"; fi
rm -rf "$d")sh",
                     workers_folder(cluster), shell_word(name),
                     fmt::arg("mark", shell_word(supervisor_mark(name))),
                     fmt::arg("remove", remove_container));
}

std::string describe_launch(const Cluster& cluster, const std::string& name,
                            const std::vector<std::string>& flags) {
  std::string text = describe_provision(cluster, cluster.hosts.worker_setup_commands);
  for (const std::string& command : cluster.setup) text += "run: " + command + '\n';
  return fmt::format("{}start{}: ratchet {}\n", text, cluster.image.empty() ? "" : " in " + cluster.image,
                     worker_words(cluster, name, flags));
}

}  // namespace ratchet::providers

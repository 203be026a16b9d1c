#include "store/heartbeat.hpp"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <fstream>
#include <iomanip>
#include <mutex>

#include "os/loop.hpp"
#include "os/signals_blocked.hpp"
#include "store/lock.hpp"

namespace ratchet::store {
namespace {

constexpr std::streamoff kFirstLine = 512;  ///< The owner's name has the room before it.

bool is_ours(const Folder& folder) {
  try {
    const std::optional<Owner> owner = owner_of(folder);
    return owner && owner->on_this_host && owner->pid == ::getpid();
  } catch (const std::exception&) {
    return false;  // the head itself reports a folder that cannot be read
  }
}

void beat(const std::stop_token& stop, const Folder& folder, double began_at) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  std::streamoff line = 0;
  while (!never.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    if (!is_ours(folder)) continue;
    std::fstream file(folder.lock_file(), std::ios::in | std::ios::out | std::ios::ate);
    if (file && line == 0) line = std::max<std::streamoff>(file.tellp(), kFirstLine);
    file.seekp(line) << std::fixed << std::setprecision(3) << began_at << ' ' << os::unix_time() << '\n';
  }
}

}  // namespace

Heartbeat::Heartbeat(const Folder& folder) {
  const os::SignalsBlocked blocked;
  thread_ = std::jthread(beat, folder, os::unix_time());
}

std::map<double, double> lives_of_heads(const Folder& folder) {
  std::map<double, double> lives;
  std::ifstream file(folder.lock_file());
  file.seekg(kFirstLine);
  for (double began_at = 0, alive_at = 0; file >> began_at >> alive_at;) lives[began_at] = alive_at;
  return lives;
}

}  // namespace ratchet::store

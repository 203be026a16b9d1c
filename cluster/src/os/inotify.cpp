#include "os/inotify.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <cstring>
#include <thread>
#include <utility>

namespace ratchet::os {

Inotify::Inotify() : descriptor_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

// Closing waits for the kernel to free the watches, in two grace periods. If the second follows the first at
// once, it takes several timer ticks, or about 15 ms. After a short pause it takes next to no time.
Inotify::~Inotify() {
  if (names_.empty()) return;
  for (const auto& [watch, names] : names_) ::inotify_rm_watch(descriptor(), watch);
  std::this_thread::sleep_for(std::chrono::microseconds(250));
}

bool Inotify::watch(const std::filesystem::path& path, std::string name, std::uint32_t mask, int tree) {
  const int watch = ::inotify_add_watch(descriptor_.get(), path.c_str(), mask);
  if (watch >= 0) names_[watch][tree] = std::move(name);
  return watch >= 0;
}

std::vector<Inotify::Event> Inotify::take() {
  constexpr std::size_t kLargestEvent = sizeof(inotify_event) + NAME_MAX + 1;
  constexpr int kMostReads = 256;  // Events may come as fast as they are read.
  std::vector<Event> events;
  std::array<char, 16 << 10> buffer;
  for (int reads = 0; reads < kMostReads; ++reads) {
    const auto size =
        static_cast<std::size_t>(std::max<ssize_t>(::read(descriptor(), buffer.data(), buffer.size()), 0));
    inotify_event head{};
    for (std::size_t at = 0; at < size; at += sizeof head + head.len) {
      std::memcpy(&head, &buffer.at(at), sizeof head);
      const auto names = names_.find(head.wd);
      if (names == names_.end()) continue;
      for (const auto& [tree, name] : names->second)
        events.push_back({head.mask, name + (head.len > 0 ? &buffer.at(at + sizeof head) : "")});
      if ((head.mask & IN_IGNORED) != 0) names_.erase(names);
    }
    if (size + kLargestEvent <= buffer.size()) break;
  }
  return events;
}

}  // namespace ratchet::os

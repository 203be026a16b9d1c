#include "providers/stop_all.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace ratchet::providers {

std::map<std::string, std::string> stop_all(Provider& provider, const std::set<std::string>& names) {
  constexpr std::size_t kAtOnce = 16;
  const std::vector<std::string> queue(names.begin(), names.end());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    std::map<std::string, std::string> failures;
    for (std::size_t i = next++; i < queue.size(); i = next++) {
      try {
        provider.stop(queue[i]);
      } catch (const std::exception& error) {
        failures[queue[i]] = error.what();
      }
    }
    return failures;
  };
  std::vector<std::future<std::map<std::string, std::string>>> threads(std::min(queue.size(), kAtOnce));
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  std::map<std::string, std::string> failures;
  for (auto& thread : threads) failures.merge(thread.get());
  return failures;
}

}  // namespace ratchet::providers

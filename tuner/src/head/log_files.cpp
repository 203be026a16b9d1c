#include "head/log_files.hpp"

#include <fcntl.h>

#include "os/file.hpp"

namespace ratchet::head {

void append_to_log(const store::Folder& folder, TrialId trial, std::string_view bytes) {
  constexpr std::uint64_t kLongestLog = 16 << 20;
  const auto open = [&] { return os::File(folder.log(trial), O_WRONLY | O_CREAT | O_APPEND); };
  std::filesystem::create_directories(folder.trial(trial));
  os::File log = open();
  if (log.size() + bytes.size() > kLongestLog) {
    std::filesystem::rename(folder.log(trial), folder.older_log(trial));
    log = open();
  }
  log.write(bytes.substr(0, kLongestLog));
}

}  // namespace ratchet::head

#include <csignal>
#include <iostream>

#include "cli/commands.hpp"
#include "control/client.hpp"
#include "dashboard/server.hpp"
#include "json/writer.hpp"
#include "store/lock.hpp"
#include "store/queue_file.hpp"

namespace ratchet::cli {

int execute(const DashboardCommand& command) {
  // A wrong folder is refused here, and not in the browser. A head that is just starting is waited for there.
  for (const std::filesystem::path& dir : command.dirs) {
    const store::Folder folder(dir);
    if (command.dirs.size() > 1 ||
        (!store::is_head_folder(dir) && !(is_directory(dir) && store::owner_of(folder))))
      control::open_reader(folder);
  }

  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);

  const dashboard::Server server(command.dirs, command.port);
  if (command.json) {
    std::cout << json::object("address", server.address()) << std::endl;
  } else {
    std::cout << server.address() << std::endl;
    std::cerr << "Open this address in a browser. Ctrl-C ends the dashboard.\n";
  }
  int signal = 0;
  sigwait(&endings, &signal);
  return 128 + signal;
}

}  // namespace ratchet::cli

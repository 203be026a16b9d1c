#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

#include "messages/frames.hpp"
#include "os/task_thread.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::transfer {

/// The lender could not read the folder, or the fetch was abandoned.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Pulls folders from their lenders. It asks only for as much as it has room for, and asks again for what
/// does not come, so a transfer takes little memory at either end and outlives its connection.
class Fetcher {
 public:
  struct Order {
    TransferId transfer{};
    LocalFolder target;
    std::vector<LocalFolder> known;  ///< files found here are not fetched
    bool write_through = false;
    std::function<void(const msg::Fetch&)> ask;
    /// Called once, never from inside a member of the fetcher. The error is DamagedFile, Unavailable, or a
    /// std::system_error of this machine; the folder is then removed.
    os::TaskThread::Done done;
  };

  explicit Fetcher(os::Loop& loop);

  void fetch(Order order);

  /// Asks for nothing more. The fetch still succeeds if all of its bytes are here.
  void abandon(TransferId transfer);

  void on_chunk(msg::Chunk chunk);

  /// Asks again for all that is outstanding, as after a new connection.
  void repeat();

 private:
  struct Transfer;
  using Handle = std::shared_ptr<Transfer>;

  void advance(const Handle& transfer);
  void fail(const Handle& transfer, const std::exception_ptr& error);
  void repeat_overdue();

  std::map<TransferId, Handle> transfers_;
  os::Timer timer_;
  os::TaskThread copying_;  ///< apart, so that copying a large unchanged file holds up no other transfer
  os::TaskThread writing_;
};

}  // namespace ratchet::transfer

#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "messages/frames.hpp"
#include "os/task_thread.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::transfer {

/// Answers fetches. A peer names only a transfer and a part of its stream, never a path.
class Lender {
 public:
  explicit Lender(os::Loop& loop) : reading_(loop) {}

  void lend(TransferId transfer, LocalFolder holding);
  void withdraw(TransferId transfer) { loans_.erase(transfer); }

  /// `reply` follows on the loop, or never, if the fetch makes no sense here: the peer asks again or gives
  /// up.
  void serve(const msg::Fetch& fetch, std::function<void(msg::Chunk)> reply);

 private:
  struct Loan;

  std::unordered_map<TransferId, std::shared_ptr<const Loan>> loans_;
  std::size_t queued_ = 0;
  os::TaskThread reading_;
};

}  // namespace ratchet::transfer

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/head_core.hpp"
#include "os/loop.hpp"
#include "providers/provider.hpp"

namespace ratchet::head {

/// The workers that a head gets from a provider. It tells the autoscaler what the core needs, and carries
/// out its orders off the loop.
class Fleet {
 public:
  /// The context's `interruption` is ignored. `say` is called on the loop, and inside `release`.
  Fleet(os::Loop& loop, core::HeadCore& core, providers::Context context,
        std::function<void(std::string)> say);
  /// Without `release`, the machines stay for the next head to adopt, and it names them.
  ~Fleet();

  /// Blocks until every machine of this head is given back. Returns a message that names those that could
  /// not be, or nothing. Call it once the loop has stopped.
  std::string release();
  /// Another head has taken over, and releases the machines.
  void leave();
  /// For a process that is about to exit: writes the names of the machines that it holds to standard error.
  void name_leftovers() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ratchet::head

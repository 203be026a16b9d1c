#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace boost::asio {
class io_context;
}

namespace ratchet::notices {

enum class Cloud { aws, gcp, azure };

/// Destroying it stops the watching: no callback comes after that. It may be destroyed inside a callback, and
/// must be destroyed on the loop's thread, before the loop is.
class Watcher {
 public:
  Watcher() = default;
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher() = default;
};

/// Asks the cloud's metadata service whether this machine is about to be taken away, without ever blocking
/// `loop`. `base_url`, as in http://127.0.0.1:8080, stands in for the service's own address.
///
/// `on_notice` is called once, and the watching then ends. After an error the watcher tries again, for ever;
/// `on_problem` gets one line for the first error of each kind. Both are called from the loop only.
///
/// Throws std::invalid_argument for a bad URL.
[[nodiscard]] std::unique_ptr<Watcher> watch_for_notice(boost::asio::io_context& loop, Cloud cloud,
                                                        std::optional<std::string> base_url,
                                                        std::function<void()> on_notice,
                                                        std::function<void(const std::string&)> on_problem);

}  // namespace ratchet::notices

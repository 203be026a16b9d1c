#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "notices/watcher.hpp"

// What to ask each cloud, and what its answers mean. No I/O.
namespace ratchet::notices {

struct Request {
  std::string method;
  std::string target;
  std::string header;
  std::string header_value;
  std::chrono::seconds timeout{5};
};

struct Reply {
  unsigned status = 0;  ///< 0 if no answer came
  std::string body;
  std::string etag;
};

struct Assessment {
  enum class Kind { quiet, notice, unexpected };

  Kind kind = Kind::quiet;
  /// From the start of this request to that of the next.
  std::chrono::seconds period{0};
};

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  virtual std::string_view name() const = 0;
  virtual Request request() const = 0;
  /// Takes the answer to `request()`, which then moves on.
  virtual Assessment judge(const Reply& answer) = 0;
};

/// On Azure, `host` is taken for the VM's name until the service has told it.
std::unique_ptr<Source> make_source(Cloud cloud, std::string host);

}  // namespace ratchet::notices

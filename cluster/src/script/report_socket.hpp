#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "os/file.hpp"
#include "script/report.hpp"

// How `ratchet report` reaches its trial. It connects to the Unix socket named in RATCHET_SOCKET and sends
// one line of JSON: its metrics, or a string that says why its config is infeasible. The answer is an empty
// line once the script may go on, or else a line that says what is wrong. In a rank that does not report, the
// variable is empty.
namespace ratchet::script {

inline constexpr const char* kSocketVariable = "RATCHET_SOCKET";

/// Returns once the script may go on. Throws std::invalid_argument if the metrics are refused.
void report(const std::filesystem::path& socket, const Metrics& metrics);
void report_infeasible(const std::filesystem::path& socket, const std::string& reason);

/// A script that waits in `report`.
class Reporter {
 public:
  explicit Reporter(os::Descriptor socket) : socket_(std::move(socket)) {}
  void answer(const std::string& problem = {}) const;

 private:
  os::Descriptor socket_;
};

class ReportListener {
 public:
  explicit ReportListener(const std::filesystem::path& socket);

  int descriptor() const { return socket_.get(); }

  struct Call {
    Reading report;
    std::optional<std::string> infeasible;  ///< the reason, in place of a report
    Reporter reporter;
  };

  /// Call it when the descriptor is readable. None if the report is refused.
  std::optional<Call> accept() const;

 private:
  os::Descriptor socket_;
};

}  // namespace ratchet::script

#include "script/report_socket.hpp"

#include <sys/socket.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "os/local_socket.hpp"

namespace ratchet::script {
namespace {

constexpr std::size_t kLongestLine = 3 << 20;
constexpr std::size_t kMostMetrics = 10'000;

void send_line(const os::Descriptor& socket, std::string line) {
  line += '\n';
  ::send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);  // whoever waits for it notices a failure
}

std::optional<std::string> receive_line(const os::Descriptor& socket) {
  std::string line;
  std::array<char, 16 << 10> buffer;
  while (!line.ends_with('\n')) {
    const ssize_t count = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
    if (count <= 0) return std::nullopt;
    if (line.size() > kLongestLine) line.resize(kLongestLine);
    line.append(buffer.data(), static_cast<std::size_t>(count));
  }
  line.pop_back();
  return line;
}

}  // namespace

void report(const std::filesystem::path& socket, const Metrics& metrics) {
  const os::Descriptor connection = os::connect_to(socket);
  send_line(connection, metrics.to_json());
  const std::optional<std::string> answer = receive_line(connection);
  if (!answer) throw std::runtime_error("the trial is over");
  if (!answer->empty()) throw std::invalid_argument(*answer);
}

void Reporter::answer(const std::string& problem) const { send_line(socket_, problem); }

ReportListener::ReportListener(const std::filesystem::path& socket) : socket_(os::listen_at(socket)) {}

std::optional<std::pair<Report, Reporter>> ReportListener::accept() const {
  os::Descriptor connection = os::accept_from(socket_);
  const std::optional<std::string> line = receive_line(connection);
  if (!line) return std::nullopt;
  Reporter reporter(std::move(connection));
  try {
    if (line->size() >= kLongestLine) throw std::invalid_argument("a result may take 3 MiB at most");
    Report found = Report::from(Metrics::from_json(*line));
    if (found.metrics.size() > kMostMetrics)
      throw std::invalid_argument("a result may have 10,000 metrics at most");
    return std::pair(std::move(found), std::move(reporter));
  } catch (const std::invalid_argument& error) {
    reporter.answer(error.what());
    return std::nullopt;
  }
}

}  // namespace ratchet::script

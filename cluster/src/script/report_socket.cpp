#include "script/report_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace ratchet::script {
namespace {

constexpr std::size_t kLongestLine = 3 << 20;
constexpr std::size_t kMostMetrics = 10'000;

// A socket's address holds 107 bytes, so it goes by way of a descriptor of its folder.
os::Descriptor open_socket(const std::filesystem::path& path,
                           int (*attach)(int, const sockaddr*, socklen_t)) {
  const os::File folder(path.parent_path(), O_PATH);
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder.descriptor(),
                   path.filename().string());
  os::Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket || attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    os::throw_errno("cannot use " + path.string());
  return socket;
}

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
  const os::Descriptor connection = open_socket(socket, ::connect);
  send_line(connection, metrics.to_json());
  const std::optional<std::string> answer = receive_line(connection);
  if (!answer) throw std::runtime_error("the trial is over");
  if (!answer->empty()) throw std::invalid_argument(*answer);
}

void Reporter::answer(const std::string& problem) const { send_line(socket_, problem); }

ReportListener::ReportListener(const std::filesystem::path& socket) : socket_(open_socket(socket, ::bind)) {
  if (::listen(socket_.get(), SOMAXCONN) != 0) os::throw_errno("cannot listen on " + socket.string());
}

std::optional<std::pair<Report, Reporter>> ReportListener::accept() const {
  os::Descriptor connection(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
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

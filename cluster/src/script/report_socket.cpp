#include "script/report_socket.hpp"

#include <sys/socket.h>

#include <array>
#include <cmath>
#include <stdexcept>
#include <utility>

#include <ratchet/config.hpp>

#include "json/writer.hpp"
#include "os/local_socket.hpp"

namespace ratchet::script {
namespace {

constexpr std::size_t kLongestLine = 3 << 20;
constexpr std::size_t kMostMetrics = 10'000;
// The Python package adds these to a report, to set the members of `Reading` that have their names.
constexpr std::string_view kMaySumUp = "ratchet:may_sum_up";
constexpr std::string_view kKnowsIteration = "ratchet:knows_iteration";
constexpr std::string_view kIsOnlySave = "ratchet:is_only_save";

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

Reading report_of(const Metrics& reported) {
  if (reported.size() > kMostMetrics) throw std::invalid_argument("a result may have 10,000 metrics at most");
  std::vector<Metrics::Entry> entries;
  std::optional<double> label;
  for (const Metrics::Entry& entry : reported) {
    if (entry.name == "time_this_iter_s" || entry.name == "time_total_s" || entry.name == "timestamp")
      throw std::invalid_argument("Ratchet adds `" + entry.name + "` itself; give that metric another name");
    if (entry.name == kMaySumUp || entry.name == kKnowsIteration || entry.name == kIsOnlySave) continue;
    entry.name == kLabelName ? void(label = entry.value) : entries.push_back(entry);
  }
  if (!std::isfinite(label.value_or(0)))
    throw std::invalid_argument("training_iteration must be a finite number");
  return {.metrics = Metrics(std::move(entries)),
          .label = label,
          .may_sum_up = reported.contains(kMaySumUp),
          .knows_iteration = reported.contains(kKnowsIteration),
          .is_only_save = reported.contains(kIsOnlySave)};
}

void call(const std::filesystem::path& socket, std::string line) {
  const os::Descriptor connection = os::connect_to(socket);
  send_line(connection, std::move(line));
  const std::optional<std::string> answer = receive_line(connection);
  if (!answer) throw std::runtime_error("the trial is over");
  if (!answer->empty()) throw std::invalid_argument(*answer);
}

}  // namespace

void report(const std::filesystem::path& socket, const Metrics& metrics) { call(socket, metrics.to_json()); }

void report_infeasible(const std::filesystem::path& socket, const std::string& reason) {
  call(socket, json::text_of(reason));
}

void Reporter::answer(const std::string& problem) const { send_line(socket_, problem); }

ReportListener::ReportListener(const std::filesystem::path& socket) : socket_(os::listen_at(socket)) {}

std::optional<ReportListener::Call> ReportListener::accept() const {
  os::Descriptor connection = os::accept_from(socket_);
  const std::optional<std::string> line = receive_line(connection);
  if (!line) return std::nullopt;
  Reporter reporter(std::move(connection));
  try {
    if (line->size() >= kLongestLine) throw std::invalid_argument("a result may take 3 MiB at most");
    if (line->starts_with('"')) {
      std::string reason = Config::from_json("{\"reason\":" + *line + "}").get<std::string>("reason");
      return Call{{}, std::move(reason), std::move(reporter)};
    }
    Reading found = report_of(Metrics::from_json(*line));
    return Call{std::move(found), std::nullopt, std::move(reporter)};
  } catch (const std::exception& error) {
    reporter.answer(error.what());
    return std::nullopt;
  }
}

}  // namespace ratchet::script

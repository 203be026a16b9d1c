#include "dashboard/routes.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

#include <fmt/format.h>

#include "control/client.hpp"
#include "dashboard/answers.hpp"
#include "dashboard/archive.hpp"
#include "dashboard/page.hpp"
#include "json/writer.hpp"
#include "report/comparison.hpp"
#include "report/prometheus.hpp"
#include "store/queue_file.hpp"

namespace ratchet::dashboard {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLogBytes = 128 << 10;

Response json_response(std::string body) { return {.body = std::move(body)}; }

template <class T>
std::optional<T> number(const Request& request, const std::string& name) {
  const std::string text = request[name];
  if (text.empty()) return std::nullopt;
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !(value >= 0))
    throw InputError("`" + name + "` must be a number from 0");
  return value;
}

TrialId trial_of(const Request& request) {
  const auto id = number<std::int64_t>(request, "trial");
  if (!id) throw InputError("the request names no trial");
  return TrialId{*id};
}

store::Folder folder_of(const std::vector<fs::path>& dirs, const Request& request) {
  if (dirs.size() > 1) return store::Folder(dirs.at(number<std::size_t>(request, "experiment").value_or(0)));
  const fs::path& dir = dirs.front();
  if (!store::is_head_folder(dir)) return store::Folder(dir);
  const std::string name = request["experiment"];
  if (std::ranges::count(store::read_queue(dir), name, &store::QueueEntry::name) == 0)
    throw InputError("the queue has no experiment of that name");
  return store::Folder(dir / name);
}

/// The list from which the page lets its user choose an experiment, if there is one.
std::string queue_of(const std::vector<fs::path>& dirs) {
  if (dirs.size() == 1 && !store::is_head_folder(dirs.front())) return "null";
  std::ostringstream text;
  dirs.size() > 1 ? report::comparison_json(dirs, control::open_reader, text)
                  : report::queue_json(dirs.front(), control::open_reader, text);
  return text.str();
}

/// An experiment that has not started is no error: the page says so, and asks again.
std::string summary_of(const store::Folder& folder) {
  try {
    store::Reader reader = control::open_reader(folder);
    return summary_json(reader);
  } catch (const InputError& error) {
    return json::object("absent", error.what());
  }
}

/// The checkpoint at `iteration`, or else the newest.
Response download(const store::Folder& folder, const Request& request) {
  store::Reader reader = control::open_reader(folder);
  std::vector<core::CheckpointRecord> found = reader.checkpoints(trial_of(request));
  if (const auto iteration = number<std::int64_t>(request, "iteration")) {
    const core::CheckpointName wanted{trial_of(request), *iteration,
                                      number<std::int64_t>(request, "part").value_or(0)};
    std::erase_if(found, [&](const core::CheckpointRecord& other) { return other.name != wanted; });
  }
  if (found.empty()) throw InputError("the trial has no such checkpoint; a newer one may have replaced it");

  const core::CheckpointName& name = found.back().name;
  const fs::path files = folder.checkpoint(name);
  const std::string title =
      fmt::format("trial-{}-iteration-{}", number_of(name.trial), files.filename().string());
  const auto archive = std::make_shared<Archive>(files, reader.manifest(name), title);
  return {.type = "application/x-tar",
          .body = archive->next(),  // so that a small one is either whole or refused
          .headers = {{"Content-Disposition", "attachment; filename=\"" + title + ".tar\""}},
          .stream = [archive] { return archive->next(); }};
}

Response route(const std::vector<fs::path>& dirs, const Request& request) {
  const std::string& path = request.path;
  if (path == "/") {
    Page page = make_page();
    return {200,
            "text/html; charset=utf-8",
            std::move(page.html),
            {{"Content-Security-Policy", page.policy + "; frame-ancestors 'none'"}}};
  }
  if (path == "/metrics") {
    std::ostringstream text;
    report::status_prometheus(dirs, control::open_reader, text);
    return {200, "text/plain; version=0.0.4; charset=utf-8", text.str()};
  }
  if (path == "/queue") return json_response(queue_of(dirs));

  const store::Folder folder = folder_of(dirs, request);
  if (path == "/summary") return json_response(summary_of(folder));
  if (path == "/log") return json_response(log_json(folder, trial_of(request), kLogBytes));
  if (path == "/checkpoint") return download(folder, request);

  store::Reader reader = control::open_reader(folder);
  if (path == "/trials") return json_response(trials_json(reader));
  if (path == "/trial") return json_response(trial_json(reader, trial_of(request)));
  if (path == "/progress") return json_response(progress_json(reader));
  if (path == "/curves") {
    const auto trials = request["trial"].empty() ? shown_trials(reader) : std::vector{trial_of(request)};
    return json_response(curves_json(reader, trials, request["metric"]));
  }
  if (path == "/timeline") {
    return json_response(timeline_json(reader, {number<double>(request, "from").value_or(0),
                                                number<double>(request, "to").value_or(Window().to)}));
  }
  throw InputError("there is no such page");
}

}  // namespace

Response answer(const std::vector<fs::path>& dirs, const Request& request) {
  try {
    return route(dirs, request);
  } catch (const std::exception& error) {
    const bool is_the_askers = dynamic_cast<const InputError*>(&error) != nullptr;
    return {is_the_askers ? 404 : 500, "text/plain; charset=utf-8", std::string(error.what()) + '\n'};
  }
}

}  // namespace ratchet::dashboard

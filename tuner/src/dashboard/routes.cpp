#include "dashboard/routes.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "control/client.hpp"
#include "dashboard/answers.hpp"
#include "dashboard/model_download.hpp"
#include "dashboard/page.hpp"
#include "dashboard/trial_table.hpp"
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
T parse_number(const std::string& name, const std::string& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !(value >= 0))
    throw InputError("`" + name + "` must be a number from 0");
  return value;
}

template <class T>
std::optional<T> number(const Request& request, const std::string& name) {
  return request[name].empty() ? std::nullopt : std::optional(parse_number<T>(name, request[name]));
}

/// A list comes as the fields `name.0`, `name.1` and so on.
std::vector<std::string> list(const Request& request, const std::string& name) {
  std::vector<std::string> items;
  for (std::string key; request.query.contains(key = name + '.' + std::to_string(items.size()));)
    items.push_back(request[key]);
  return items;
}

Window window_of(const Request& request) {
  return {number<double>(request, "from").value_or(0), number<double>(request, "to").value_or(Window().to)};
}

TableQuery table_query_of(const Request& request) {
  TableQuery query{.sort = request["sort"],
                   .is_descending = !request["descending"].empty(),
                   .page = number<std::size_t>(request, "page").value_or(0),
                   .sample = number<std::size_t>(request, "sample")};
  for (const std::string& sign : list(request, "signs")) {
    const std::string index = std::to_string(query.conditions.size());
    query.conditions.push_back({request["columns." + index], sign, request["operands." + index]});
  }
  return query;
}

CurveQuery curve_query_of(store::Reader& reader, const Request& request) {
  CurveQuery query{.metrics = list(request, "metrics"),
                   .is_by_time = request["by"] == "time",
                   .window = window_of(request)};
  for (const std::string& id : list(request, "trials"))
    query.trials.push_back(TrialId{parse_number<std::int64_t>("trials", id)});
  if (query.trials.empty()) query.trials = shown_trials(reader);
  return query;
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
    return summary_json(folder, reader);
  } catch (const InputError& error) {
    return json::object("absent", error.what());
  }
}

ModelChoice model_of(const Request& request) {
  ModelChoice choice;
  if (!request["trial"].empty()) choice.trial = trial_of(request);
  choice.iteration = number<std::int64_t>(request, "iteration");
  choice.part = number<std::int64_t>(request, "part").value_or(0);
  return choice;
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
  if (path == "/last-call") return {.is_last_call = true};
  if (path == "/queue") return json_response(queue_of(dirs));

  const store::Folder folder = folder_of(dirs, request);
  if (path == "/summary") return json_response(summary_of(folder));
  if (path == "/log") return json_response(log_json(folder, trial_of(request), kLogBytes));
  if (path == "/model") return download_model(folder, model_of(request));
  if (path == "/model-problem") return json_response(model_problem_json(folder, model_of(request)));

  store::Reader reader = control::open_reader(folder);
  if (path == "/trials") return json_response(page_json(table_of(reader), table_query_of(request)));
  if (path == "/importance") return json_response(importance_json(table_of(reader)));
  if (path == "/trial") return json_response(TrialDetails(folder, reader).json_of(trial_of(request)));
  if (path == "/progress") return json_response(progress_json(folder, reader));
  if (path == "/curves") return json_response(curves_json(reader, curve_query_of(reader, request)));
  if (path == "/timeline") return json_response(timeline_json(folder, reader, window_of(request)));
  if (path == "/front") return json_response(front_json(reader));
  if (path == "/repeats") return json_response(repeats_json(reader));
  if (path == "/workers") return json_response(workers_json(reader));
  if (path == "/history") return json_response(history_json(reader));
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

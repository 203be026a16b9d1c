#include "dashboard/export.hpp"

#include <algorithm>
#include <ostream>

#include "dashboard/answers.hpp"
#include "dashboard/page.hpp"
#include "dashboard/trial_table.hpp"
#include "os/loop.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kMostMetrics = 20;
constexpr std::size_t kMostFailedTrials = 50;
constexpr std::size_t kLogBytes = 16 << 10;
// The trials that the overview does not draw share these.
constexpr std::size_t kOtherLogBytes = 2 << 20;
constexpr std::size_t kOtherPoints = 100'000;

void append_curves(json::Writer& out, store::Reader& reader, const std::vector<TrialId>& shown) {
  CurveQuery query{.trials = shown, .metrics = metric_names(reader)};
  query.metrics.resize(std::min(query.metrics.size(), kMostMetrics));
  members(out, "metrics", query.metrics, "curves", json::Raw{curves_json(reader, query)});
  query.trials.clear();
  for (std::int64_t id = 0, count = reader.trial_count(); id < count; ++id) {
    if (!std::ranges::binary_search(shown, TrialId{id})) query.trials.push_back(TrialId{id});
  }
  query.most_points = kOtherPoints / std::max<std::size_t>(query.metrics.size(), 1);
  member(out, "other_curves", json::Raw{curves_json(reader, query)});
}

/// Every trial has a page, so that no link leads nowhere.
void append_pages(json::Writer& out, const store::Folder& folder, store::Reader& reader,
                  const std::vector<TrialId>& shown) {
  // An earlier release may have missed a credential, which is then in the settings and the logs.
  const job::Redactor redactor(reader.settings().secrets, {});
  const std::size_t share = std::min<std::size_t>(kLogBytes, kOtherLogBytes / (reader.trial_count() + 1));
  TrialDetails details(folder, reader);
  std::size_t failed = 0;
  out.key("pages").begin_array();
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    const bool is_notable = std::ranges::binary_search(shown, trial.id) ||
                            (trial.state == core::TrialState::failed && ++failed <= kMostFailedTrials);
    row(out, json::Raw{details.json_of(trial.id)},
        json::Raw{log_json(folder, trial.id, is_notable ? kLogBytes : share, redactor)});
  });
  out.end_array();
}

}  // namespace

void results_html(const store::Folder& folder, store::Reader& reader, std::ostream& out) {
  const std::vector<TrialId> shown = shown_trials(reader);
  const TrialTable table = table_of(reader);
  json::Writer text;
  const auto add = [&](std::string_view route, const std::string& answer) {
    member(text, route, json::Raw{answer});
  };
  text.begin_object();
  member(text, "exported_at", os::unix_time());
  add("summary", summary_json(folder, reader));
  add("trials", page_json(table, {.sample = table.rows.size()}));
  add("importance", importance_json(table));
  add("progress", progress_json(folder, reader));
  add("timeline", timeline_json(folder, reader, {}));
  add("front", front_json(reader));
  add("repeats", repeats_json(reader));
  add("workers", workers_json(reader));
  add("history", history_json(reader));
  append_curves(text, reader, shown);
  append_pages(text, folder, reader, shown);
  text.end_object();
  out << make_page(text.take()).html;
}

}  // namespace ratchet::dashboard

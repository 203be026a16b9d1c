#include "dashboard/export.hpp"

#include <ostream>
#include <set>

#include "dashboard/answers.hpp"
#include "dashboard/page.hpp"
#include "json/writer.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kMostMetrics = 20;
constexpr std::size_t kMostFailedTrials = 50;
constexpr std::size_t kLogBytes = 16 << 10;

/// Those that get a page of their own.
std::set<TrialId> with_failed(store::Reader& reader, const std::vector<TrialId>& shown) {
  std::set<TrialId> trials(shown.begin(), shown.end());
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    if (trial.state == core::TrialState::failed && trials.size() < shown.size() + kMostFailedTrials)
      trials.insert(trial.id);
  });
  return trials;
}

}  // namespace

void results_html(const store::Folder& folder, store::Reader& reader, std::ostream& out) {
  const std::vector<TrialId> shown = shown_trials(reader);
  const std::set<TrialId> detailed = with_failed(reader, shown);
  std::vector<std::string> metrics = metric_names(reader);
  metrics.resize(std::min(metrics.size(), kMostMetrics));

  json::Writer text;
  text.begin_object();
  member(text, "summary", json::Raw{summary_json(reader)});
  member(text, "trials", json::Raw{trials_json(reader)});
  member(text, "progress", json::Raw{progress_json(reader)});
  member(text, "timeline", json::Raw{timeline_json(reader, {})});
  array_member(text, "curves", metrics, [&](const std::string& name) {
    row(text, name, json::Raw{curves_json(reader, shown, name)});
  });
  array_member(text, "trial", detailed,
               [&](TrialId id) { row(text, number_of(id), json::Raw{trial_json(reader, id)}); });
  // An earlier release may have missed a credential, which is then in the settings and the logs.
  const job::Redactor redactor(reader.settings().secrets, {});
  array_member(text, "log", detailed, [&](TrialId id) {
    row(text, number_of(id), json::Raw{log_json(folder, id, kLogBytes, redactor)});
  });
  text.end_object();
  out << make_page(text.take()).html;
}

}  // namespace ratchet::dashboard

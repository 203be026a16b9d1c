// The keys that name the experiment, its program, and what that program reports.
#include "experiment/document/wording.hpp"
#include "experiment/objective.hpp"
#include "experiment/read/readers.hpp"
#include "experiment/words.hpp"
#include "script/output_reader.hpp"

namespace ratchet::experiment {

bool fits_as_name(const std::string& name) {
  constexpr std::size_t kLongestName = 200;
  return name != "." && name != ".." && name.find('/') == std::string::npos && name.size() <= kLongestName &&
         document::one_line(name) == name;
}

std::string read_name(const Field& field) {
  const auto name = field.text();
  if (name && (name->empty() || !fits_as_name(*name))) {
    field.refuse(
        "it must do as a folder's name: 1 to 200 bytes on one line, with no `/`, and not `.` or `..`");
  }
  return name.value_or("");
}

std::vector<std::string> read_texts(const Field& field) {
  std::vector<std::string> texts;
  for (const Field& item : field.items()) {
    if (!item) item.refuse("it must be text; write \"\", \"~\" or \"null\" in quotes");
    if (auto text = item.text()) texts.push_back(std::move(*text));
  }
  return texts;
}

std::vector<std::string> read_trainable(const Field& field) {
  std::vector<std::string> words = read_texts(field);
  if (field.items().empty() || field.items()[0].is("")) field.refuse("it must name a program");
  return words;
}

std::string read_metric(const Field& field) {
  if (field.is("")) field.refuse("it must name a metric that the trainable reports");
  return field.text().value_or("");
}

void read_metrics(const Field& field, Draft& draft) {
  if (!field) return;
  const Field& root = draft.root;
  Experiment& experiment = draft.experiment;
  if (!root["command"] && !root["run"])
    return field.fail("is only for a `command`; to name the objective, write `metric`");
  for (const Field& entry : field.entries("{loss: 'loss=(\\S+)'}")) {
    const std::string& pattern = experiment.metrics[entry.key()] = entry.text().value_or("");
    if (const auto problem = script::problem_with_pattern(pattern)) entry.refuse(*problem);
    if (entry.key() == "time_this_iter_s" || entry.key() == "time_total_s" || entry.key() == "timestamp")
      entry.fail("is a metric that Ratchet adds itself; give it another name");
  }
  if (!root["objectives"]) root["metric"].require("name the one of `metrics` that ends an iteration");
  for (const std::string& name : objective_of(experiment).metrics()) {
    const bool is_first = name == experiment.metric;
    if (field.is_map() && !experiment.metrics.contains(name) && (is_first || !is_added_metric(name)))
      field.fail(std::string("has no pattern for ") + (is_first ? "the objective, `" : "`") +
                 document::one_line(name) + "`; add one");
  }
}

}  // namespace ratchet::experiment

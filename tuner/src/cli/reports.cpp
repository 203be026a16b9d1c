#include <fstream>
#include <iostream>
#include <sstream>

#include "cli/commands.hpp"
#include "control/client.hpp"
#include "dashboard/export.hpp"
#include "dashboard/page.hpp"
#include "json/writer.hpp"
#include "mirror/lineage_file.hpp"
#include "os/file.hpp"
#include "report/best.hpp"
#include "report/comparison.hpp"
#include "report/logs.hpp"
#include "report/prometheus.hpp"
#include "report/results.hpp"
#include "report/status.hpp"
#include "report/workers.hpp"

namespace ratchet::cli {
namespace {

store::Reopen reopener(const store::Folder& folder) {
  return [&folder] { return control::open_reader(folder); };
}

/// A restored folder gets its checkpoints one after another, so `best` must not name one that is still to
/// come.
void require_models_here(const store::Folder& folder, store::Reader& reader,
                         const report::Selection& selection) {
  if (mirror::restoring_from(store::head_of(folder)).empty()) return;
  const report::Best best = report::find_best(reader, selection);
  for (const report::Pick& pick : best.top.empty() ? std::vector<report::Pick>{best} : best.top) {
    if (pick.checkpoint && !exists(folder.checkpoint(pick.checkpoint->name)))
      mirror::require_restored(folder);
  }
}

}  // namespace

int execute(const StatusCommand& command) {
  if (command.format == "prometheus") {
    report::status_prometheus({command.dir}, control::open_reader, std::cout);
    return 0;
  }
  const store::Folder folder = control::experiment_at(command.dir);
  store::Reader reader = control::open_reader(folder);
  (command.json || command.format == "json" ? report::status_json : report::status_text)(folder, reader,
                                                                                         std::cout);
  return 0;
}

int execute(const WorkersCommand& command) {
  store::Reader reader = control::open_reader(control::experiment_at(command.dir));
  (command.json ? report::workers_json : report::workers_text)(reader, std::cout);
  return 0;
}

report::Selection selection_of(const BestCommand& command) {
  if (command.top.value_or(1) < 1) throw InputError("--top must be 1 or more");
  return {command.top, command.trial ? std::optional(TrialId{*command.trial}) : std::nullopt, command.where};
}

int execute(const BestCommand& command) {
  const store::Folder folder = control::experiment_at(command.dir);
  store::Reader reader = control::open_reader(folder);
  const report::Selection selection = selection_of(command);
  require_models_here(folder, reader, selection);
  const report::Best best = command.out.empty()
                                ? report::find_best(reader, selection)
                                : report::copy_best(folder, reopener(folder), command.out, selection);
  if (command.json) {
    report::write_best_json(folder, best, std::cout);
  } else {
    report::write_best_text(folder, reader.settings(), best, std::cout);
  }
  return 0;
}

int execute(const CompareCommand& command) {
  for (const std::filesystem::path& dir : command.dirs) {
    if (store::is_head_folder(dir))
      throw InputError(dir.string() + " is a head's folder; name its entries, as in " +
                       (dir / "NAME").string());
  }
  (command.json ? report::comparison_json : report::comparison_text)(command.dirs, control::open_reader,
                                                                     std::cout);
  return 0;
}

int execute(const LogsCommand& command) {
  const store::Folder folder = control::experiment_at(command.dir);
  std::ostringstream whole;
  report::logs(folder, reopener(folder), TrialId{command.trial}, command.follow,
               command.json ? whole : std::cout);
  if (command.follow && control::open_reader(folder).experiment().state == core::ExperimentState::interrupted)
    std::cerr << "The experiment is interrupted, so its log may go on later.\n";
  if (command.json) std::cout << json::object("trial", command.trial, "log", whole.str()) << '\n';
  return 0;
}

int execute(const ResultsCommand& command) {
  std::string format = command.format;
  const std::string extension = command.out.extension();
  if (format.empty()) format = extension == ".csv" || extension == ".html" ? extension.substr(1) : "jsonl";
  if (command.json && command.out.empty() && format != "jsonl")
    throw InputError("with --json, --format " + format + " needs --out");
  const bool per_trial = command.per == "trial";
  if (per_trial && format != "jsonl" && format != "csv")
    throw InputError("--per trial needs --format jsonl or csv");
  const store::Folder folder = control::experiment_at(command.dir);
  store::Reader reader = control::open_reader(folder);
  auto write = format == "csv" ? report::results_csv : report::results_jsonl;
  if (per_trial) write = format == "csv" ? report::trials_csv : report::trials_jsonl;
  if (format == "html") {
    dashboard::require_charts();  // before --out is emptied
    write = dashboard::results_html;
  }
  std::filesystem::path out = command.out;
  if (format == "tensorboard") {
    if (out.empty()) out = folder.root() / "tensorboard";
    report::results_tensorboard(folder, reader, out);
    std::cerr << "View them with: tensorboard --logdir " << out << '\n';
  } else if (!out.empty()) {
    if (std::error_code differs; equivalent(out, folder.database(), differs))
      throw InputError("--out names the experiment's own database; choose another file");
    std::ofstream file(out, std::ios::binary);
    if (!file) os::throw_errno("cannot write " + out.string());
    write(folder, reader, file);
  } else if (command.json) {
    (per_trial ? report::trials_json : report::results_json)(folder, reader, std::cout);
  } else {
    write(folder, reader, std::cout);
  }
  if (command.json && !out.empty()) std::cout << json::object("out", absolute(out).native()) << '\n';
  return 0;
}

}  // namespace ratchet::cli

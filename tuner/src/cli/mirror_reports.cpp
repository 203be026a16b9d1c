#include "cli/mirror_reports.hpp"

#include <iostream>
#include <sstream>

#include "json/writer.hpp"
#include "mirror/downloads.hpp"
#include "mirror/view.hpp"
#include "os/loop.hpp"
#include "report/best.hpp"
#include "report/names.hpp"
#include "report/status.hpp"

namespace ratchet::cli {
namespace {

void warn(const std::string& text) { std::cerr << "warning: " << report::printable(text) << '\n'; }

void say_age(const mirror::View& view) {
  std::cerr << "This is the mirror's newest state, from "
            << report::short_duration(std::max(0.0, os::unix_time() - view.time()))
            << " ago. A mirror does not show whether a head is running.\n";
}

/// Prints a report with the mirror's address in place of the temporary folder.
void print(const mirror::View& view, std::string text, bool json) {
  const auto shown = [json](const std::string& path) {
    const std::string quoted = json::text_of(path);
    return json ? quoted.substr(1, quoted.size() - 2) : report::printable(path);
  };
  std::cout << report::replaced(std::move(text), shown(view.folder().root()), shown(view.address()));
}

}  // namespace

void require_no_mirror(const std::filesystem::path& dir) {
  if (mirror::names_mirror(dir))
    throw InputError(
        "this command needs a folder; of a mirror, only `status`, `best` and `results` can be read");
}

std::optional<int> read_mirror(const StatusCommand& command) {
  if (!mirror::names_mirror(command.dir)) return std::nullopt;
  const mirror::View view(command.dir, warn);
  say_age(view);
  if (command.format == "prometheus")
    return execute(StatusCommand{view.folder().root(), false, command.format});
  const bool json = command.json || command.format == "json";
  store::Reader reader(view.folder());
  std::ostringstream text;
  (json ? report::status_json : report::status_text)(view.folder(), reader, text);
  print(view, text.str(), json);
  return 0;
}

std::optional<int> read_mirror(const ResultsCommand& command) {
  if (!mirror::names_mirror(command.dir)) return std::nullopt;
  if (command.format == "tensorboard" && command.out.empty())
    throw InputError("this is a mirror, so --format tensorboard needs --out");
  const mirror::View view(command.dir, warn);
  say_age(view);
  ResultsCommand here = command;
  here.dir = view.folder().root();
  return execute(here);
}

std::optional<int> read_mirror(const BestCommand& command) {
  if (!mirror::names_mirror(command.dir)) return std::nullopt;
  constexpr int kTries = 5;  // A live head may prune what was best a moment ago.
  const report::Selection selection = selection_of(command);
  for (int tries = 1;; ++tries) {
    mirror::View view(command.dir, warn);
    store::Reader reader(view.folder());
    report::Best best = report::find_best(reader, selection);
    if (!command.out.empty()) {
      std::set<core::CheckpointName> wanted;
      for (const report::Pick& pick : best.top.empty() ? std::vector<report::Pick>{best} : best.top) {
        if (pick.checkpoint) wanted.insert(pick.checkpoint->name);
      }
      try {
        view.fetch(wanted);
      } catch (const mirror::DamagedPiece& damage) {
        if (tries < kTries) continue;
        throw std::runtime_error(std::string("the best checkpoint cannot be fetched: the mirror's ") +
                                 damage.what());
      }
      best = report::copy_best(
          view.folder(), [&] { return store::Reader(view.folder()); }, command.out, selection);
    }
    say_age(view);
    if (command.out.empty() && best.checkpoint)
      std::cerr << "A checkpoint's path only names it there; --out fetches it.\n";
    std::ostringstream text;
    command.json ? report::write_best_json(view.folder(), best, text)
                 : report::write_best_text(view.folder(), reader.settings(), best, text);
    print(view, text.str(), command.json);
    return 0;
  }
}

}  // namespace ratchet::cli

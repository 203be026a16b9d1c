#include "script/best_weights.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestLine = 1000;
constexpr std::size_t kMostFiles = 500;

/// Whether it sets a framework's option for that, or uses a kept best thing which is no score or count.
bool goes_back_to_best(const std::string& line) {
  static const boost::regex option(
      R"(^[^#]*(?:(?:restore_best_weights|save_best|load_best_model_at_end|use_best_model)[\s=]+True)"
      R"(|(?:load_state_dict|set_weights|load_weights|load_from_checkpoint)\(.*best|\.early_stopping\()"
      R"(|deepcopy\(.*state_dict|clone.*state_dict\(\)\.items))");
  static const boost::regex text(R"("[^"]*"|'[^']*'|#.*)");
  static const boost::regex use(
      R"((?:(?:^|[;:])\s*(?![\w.]*best)[\w.\[\]:]+\s*=\s*(?:self\.|copy\.\w+\()?)"
      R"(|(?:save|dump|write|load|restore|set_|copy_|assign)\w*\(.*?)(?<!\w)(?=\w*best))"
      R"((?!\w*(?:loss|acc|score|val|metric|epoch|iter|step|err|auc|f1|mse|mae|reward|result|is_|path|dir|file)))"
      R"(\w+(?!\w|\s*[=<>(]))",
      boost::regex::icase);
  return boost::regex_search(line, option) || boost::regex_search(boost::regex_replace(line, text, ""), use);
}

/// Reads a command or a script, and then the scripts that it runs and the modules that it imports.
bool says_so(std::istream&& lines, const fs::path& folder, const fs::path& workdir,
             std::set<fs::path>& seen) {
  static const boost::regex named(
      R"(^[^#]*?(?:([\w./-]+\.(?:py|sh))\b|(?:^\s*import|^\s*from|\s-m)\s+\.?([\w.]+)))");
  for (std::string line; std::getline(lines, line);) {
    if (line.size() >= kLongestLine) continue;
    if (goes_back_to_best(line)) return true;
    for (boost::smatch found; boost::regex_search(line, found, named); line = found.suffix().str()) {
      std::string module = found.str(2);
      std::ranges::replace(module, '.', '/');
      for (const fs::path& place : {folder, workdir}) {
        const fs::path file = (place / (found[1].matched ? found.str(1) : module + ".py")).lexically_normal();
        if (seen.size() < kMostFiles && seen.insert(file).second &&
            says_so(std::ifstream(file), file.parent_path(), workdir, seen))
          return true;
      }
    }
  }
  return false;
}

}  // namespace

bool restores_best_weights(const Setup& setup) {
  std::vector<job::Step> steps = setup.steps;
  steps.push_back({setup.script.command});
  std::set<fs::path> seen;
  return std::ranges::any_of(steps, [&](const job::Step& step) {
    return says_so(std::istringstream(step.command), step.workdir, step.workdir, seen);
  });
}

}  // namespace ratchet::script

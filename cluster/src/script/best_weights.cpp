#include "script/best_weights.hpp"

#include <filesystem>
#include <fstream>
#include <sstream>

#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

bool says_so(std::istream&& lines) {
  static const boost::regex way(
      R"(^[^#]*(?:(?:restore_best_weights|save_best|load_best_model_at_end|use_best_model)[\s=]+True)"
      R"(|(?:load_state_dict|set_weights|load_weights|load_from_checkpoint)\(.*best|\.early_stopping\()"
      R"(|deepcopy\(.*state_dict))");
  constexpr std::size_t kLongestLine = 1000;
  for (std::string line; std::getline(lines, line);) {
    if (line.size() < kLongestLine && boost::regex_search(line, way)) return true;
  }
  return false;
}

}  // namespace

bool restores_best_weights(const Setup& setup) {
  std::vector<job::Step> steps = setup.steps;
  steps.push_back({setup.script.command});
  for (const job::Step& step : steps) {
    if (says_so(std::istringstream(step.command))) return true;
    std::istringstream words(step.command);
    for (std::string word; words >> word;) {
      std::erase_if(word, [](char letter) { return letter == '"' || letter == '\'' || letter == ';'; });
      if (word.ends_with(".py") && says_so(std::ifstream(fs::path(step.workdir) / word))) return true;
    }
  }
  return false;
}

}  // namespace ratchet::script

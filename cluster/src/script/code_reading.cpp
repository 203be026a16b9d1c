#include "script/code_reading.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <boost/regex.hpp>

#include "script/code_search.hpp"

namespace ratchet::script {
namespace {

constexpr std::size_t kLongestLine = 1000;
constexpr std::size_t kNone = std::string::npos;
/// A variable with one of these in its name holds no weights.
constexpr std::string_view kNoWeights =
    R"((?!\w*(?:loss|acc|score|val|metric|epoch|iter|step|err|auc|f1|mse|mae|reward|result|is_|path|dir|file)))";

/// The variables that these statements give anything but a constant, which would make a counter or a flag.
std::vector<std::string> assigned_in(const std::string& statements) {
  static const boost::regex brackets(R"(\((?:[^()]++|(?R))*\))");
  static const boost::regex assignment(R"((?:^|;)([\w.,\s]+)(?:=|<-)([^=;][^;]*))");
  static const boost::regex comma(",");
  static const boost::regex name(R"((\w+)\s*$)");
  static const boost::regex constant(R"(\s*(?:\d+|True|False|true|false)\s*)");
  const std::string flat = boost::regex_replace(statements, brackets, "\\(\\)");
  std::vector<std::string> names;
  for (boost::sregex_iterator found(flat.begin(), flat.end(), assignment); found != boost::sregex_iterator();
       ++found) {
    boost::sregex_token_iterator target((*found)[1].first, (*found)[1].second, comma, -1);
    boost::sregex_token_iterator value((*found)[2].first, (*found)[2].second, comma, -1);
    for (const boost::sregex_token_iterator end; target != end; ++target) {
      const bool is_constant = value != end && boost::regex_match((value++)->str(), constant);
      if (boost::smatch last; !is_constant && boost::regex_search(target->first, target->second, last, name))
        names.push_back(last.str(1));
    }
  }
  return names;
}

/// Finds out whether a source file goes back to its best weights. Give it the lines in their order.
class BestWeightsSearch {
 public:
  bool is_shown_by(const std::string& line) {
    static const boost::regex option(
        R"(^[^#]*(?:(?:restore_best_weights|save_best|load_best_model_at_end|use_best_model|early_stopping))"
        R"([\s=]+(?:True|TRUE|true)|(?:load_state_dict|set_weights|load_weights|load_from_checkpoint)\(.*best)"
        R"(|\.early_stopping\(|early_stopping_rounds|SaveModelCallback|deepcopy\(.*state_dict)"
        R"(|clone.*state_dict\(\)\.items))");
    static const boost::regex text(R"("[^"]*"|'[^']*'|#.*)");
    const std::string code = boost::regex_replace(line, text, "");
    if (boost::regex_search(line, option)) return true;
    // Inside the branch, the kept weights are still the current ones.
    const bool is_in_branch = follow_branches(code);
    return boost::regex_search(code, is_in_branch ? use_of_best() : use_);
  }

 private:
  /// Matches where a variable with such a name is saved, loaded, or assigned to another.
  static boost::regex use_of(const std::string& names) {
    return boost::regex(R"((?:(?:^|[;:])\s*(?![\w.]*best)[\w.\[\]:]+\s*(?:=|<-)\s*(?:self\.|copy\.\w+\()?)"
                        R"(|(?:save|dump|write|load|restore|set_|copy_|assign)\w*\(.*?)(?<!\w)(?=)" +
                            names + ")" + std::string(kNoWeights) + R"(\w+(?!\w|\s*[=<>(]))",
                        boost::regex::icase);
  }

  static const boost::regex& use_of_best() {
    static const boost::regex use = use_of(R"(\w*best)");
    return use;
  }

  /// A branch such as `if loss < lowest:` that assigns to `lowest` keeps the best of all else that it
  /// assigns to, whatever those are called. Returns whether the line is in a branch on a comparison.
  bool follow_branches(const std::string& code) {
    static const boost::regex branch(R"(^\s*(?:\}\s*)?(?:el|else\s+)?if\b([^:{]*[<>][^:{]*)[:{]?(.*))");
    const std::size_t indent = code.find_first_not_of(" \t");
    if (indent == kNone) return false;
    if (!condition_.empty() && indent <= indent_) end_branch();
    std::string body = code;
    if (boost::smatch found; condition_.empty() && boost::regex_match(code, found, branch)) {
      indent_ = indent;
      condition_ = found.str(1);
      body = found.str(2);
    }
    if (condition_.empty()) return false;
    for (const std::string& target : assigned_in(body)) {
      if (boost::regex_search(condition_, boost::regex("\\b" + target + "\\b"))) {
        tracks_best_ = true;
      } else {
        assigned_ += '|' + target + "\\b";
      }
    }
    return true;
  }

  void end_branch() {
    if (tracks_best_ && !assigned_.empty()) use_ = use_of(kept_ += assigned_);
    condition_.clear();
    assigned_.clear();
    tracks_best_ = false;
  }

  std::string kept_ = R"(\w*best)";  ///< a pattern of names, like `assigned_`
  boost::regex use_ = use_of_best();
  std::string condition_;  ///< of the branch that it is in
  std::size_t indent_ = 0;
  std::string assigned_;
  bool tracks_best_ = false;
};

bool goes_back_to_best(const std::string& source) {
  std::istringstream lines(source);
  BestWeightsSearch search;
  for (std::string line; std::getline(lines, line);) {
    if (line.size() < kLongestLine && search.is_shown_by(line)) return true;
  }
  return false;
}

}  // namespace

CodeTraits read_code(const Setup& setup) {
  static const boost::regex reads_iteration(
      R"(RATCHET_(?:ITERATION|\b)|\.iteration\(\)|from ratchet import[\w ,]*\biteration\b)");
  static const boost::regex reports(R"(\breport\b|RATCHET_SOCKET)");
  static const boost::regex has_own_loop(R"(\b(?:for|while|until|awk|perl)\b)");
  CodeClues clues{.project = std::filesystem::current_path(), .steps = setup.steps, .sources_only = true};
  clues.steps.push_back({setup.script.command});
  if (const char* folders = std::getenv("PYTHONPATH")) clues.search_paths.emplace_back(folders);

  bool has_source = false;
  bool is_compiled = false;
  bool restores_best = false;
  bool is_iteration_read = false;
  bool is_report_seen = false;
  const auto read = [&](const std::string& text) {
    restores_best = restores_best || goes_back_to_best(text);
    is_iteration_read = is_iteration_read || boost::regex_search(text, reads_iteration);
    is_report_seen = is_report_seen || boost::regex_search(text, reports);
  };
  for (const job::Step& step : clues.steps) {
    read(step.command);
    has_source = has_source || boost::regex_search(step.command, has_own_loop);
  }
  for (const std::filesystem::path& file : find_code(clues)) {
    std::ifstream contents(file, std::ios::binary);
    std::string text;
    // A text has no zero byte, and a compiled program has one in its first few.
    const bool is_text = std::getline(contents, text, '\0').eof();
    if (is_text) read(text);
    is_iteration_read = is_iteration_read || (!is_text && !texts_in(file, {"RATCHET_ITERATION"}).empty());
    (is_text ? has_source : is_compiled) = true;
  }

  using enum CodeTraits::FinalWeights;
  using Iteration = CodeTraits::Iteration;
  const bool is_read = has_source && !is_compiled;
  const setting::Saved declared = setup.script.saved;
  return {restores_best || declared == setting::Saved::best  ? best
          : is_read || declared != setting::Saved::automatic ? last
                                                             : unknown,
          is_iteration_read                ? Iteration::read
          : is_report_seen && !is_compiled ? Iteration::ignored
                                           : Iteration::unknown};
}

}  // namespace ratchet::script

#include "script/code_reading.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <boost/regex.hpp>

#include "script/code_search.hpp"
#include "script/final_weights.hpp"

namespace ratchet::script {
namespace {

using Lines = std::vector<std::string>;
using FinalWeights = CodeTraits::FinalWeights;
using Iteration = CodeTraits::Iteration;

/// A longer one holds data.
constexpr std::size_t kLongestLine = 4000;

struct Code {
  Lines lines;                                  ///< without comments and empty lines
  std::vector<std::filesystem::path> programs;  ///< that are compiled

  void add(const std::string& source) {
    static const boost::regex comment(R"(("[^"]*"|'[^']*')|(?:^|\s)#.*)");
    std::istringstream stream(source);
    for (std::string line; std::getline(stream, line);) {
      if (line.size() > kLongestLine) continue;
      line = boost::regex_replace(line, comment, "$1");
      if (line.find_first_not_of(" \t\r") != std::string::npos) lines.push_back(std::move(line));
    }
  }

  bool has(const boost::regex& pattern) const {
    return std::ranges::any_of(lines,
                               [&](const std::string& line) { return boost::regex_search(line, pattern); });
  }
};

Code code_of(const Setup& setup) {
  CodeClues clues{.project = std::filesystem::current_path(), .steps = setup.steps, .sources_only = true};
  clues.steps.push_back({setup.script.command});
  if (const char* folders = std::getenv("PYTHONPATH")) clues.search_paths.emplace_back(folders);
  Code code;
  for (const job::Step& step : clues.steps) code.add(step.command);
  for (const std::filesystem::path& file : find_code(clues)) {
    std::ifstream contents(file, std::ios::binary);
    std::string text;
    // A text has no zero byte, and a compiled program has one in its first few.
    std::getline(contents, text, '\0').eof() ? code.add(text) : code.programs.push_back(file);
  }
  return code;
}

FinalWeights final_weights_in(const Code& code, setting::Saved declared) {
  static const boost::regex trains(R"(\b(?:for|while|until|awk|perl)\b|\.(?:fit|train)\()");
  if (declared != setting::Saved::automatic)
    return declared == setting::Saved::best ? FinalWeights::best : FinalWeights::last;
  return code.programs.empty() && code.has(trains) ? final_weights_of(code.lines) : FinalWeights::unknown;
}

Iteration iteration_in(const Code& code) {
  static const std::string mention = R"((?:RATCHET_(?:ITERATION|\b)|\biteration\(\)))";
  static const boost::regex mentions(mention);
  static const boost::regex shows(R"((?:\b(?:print|echo|printf|log\w*\.\w+)\b[^;]*|\bf["'][^"']*\{[\w.]*))" +
                                  mention);
  static const boost::regex reports(R"(\breport\b|RATCHET_SOCKET)");
  const auto goes_by_it = [](const std::string& line) {
    return boost::regex_search(boost::regex_replace(line, shows, ""), mentions);
  };
  const auto names_it = [](const std::filesystem::path& program) {
    return !texts_in(program, {"RATCHET_ITERATION"}).empty();
  };
  if (std::ranges::any_of(code.lines, goes_by_it) || std::ranges::any_of(code.programs, names_it))
    return Iteration::read;
  if (!code.programs.empty() || !code.has(reports)) return Iteration::unknown;
  return code.has(mentions) ? Iteration::shown : Iteration::ignored;
}

}  // namespace

CodeTraits read_code(const Setup& setup) {
  const Code code = code_of(setup);
  return {final_weights_in(code, setup.script.saved), iteration_in(code)};
}

}  // namespace ratchet::script

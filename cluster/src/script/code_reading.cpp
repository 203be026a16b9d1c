#include "script/code_reading.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include <boost/regex.hpp>

#include "script/code_lines.hpp"
#include "script/code_search.hpp"
#include "script/final_weights.hpp"
#include "script/iteration_use.hpp"
#include "script/saving_code.hpp"

namespace ratchet::script {
namespace {

using FinalWeights = CodeTraits::FinalWeights;
using Iteration = CodeTraits::Iteration;

/// A longer one holds data.
constexpr std::size_t kLongestLine = 4000;

struct Code {
  Lines lines;
  Lines commands;                               ///< those of the lines that are not in a Python file
  std::vector<std::filesystem::path> programs;  ///< that are compiled
  std::set<std::string> modules;                ///< the names of its files and their folders

  void add(const std::string& source, bool is_python = false) {
    static const boost::regex comment(R"(("[^"]*"|'[^']*')|(?:^|\s)#.*)");
    static const boost::regex docstring(R"(^[ \t]*r?"""(?:[^"]++|"(?!""))*+""")");
    static const boost::regex text(R"("[^"]*"|'[^']*')");
    std::istringstream stream(boost::regex_replace(source, docstring, ""));
    std::ptrdiff_t open_brackets = 0;
    for (std::string line; std::getline(stream, line);) {
      if (line.size() > kLongestLine) continue;
      line = boost::regex_replace(line, comment, "$1");
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      if (open_brackets <= 0 || lines.back().size() > kLongestLine) {
        open_brackets = 0;
        lines.emplace_back();
      }
      lines.back() += line;
      if (!is_python) commands.push_back(line);
      const std::string bare = boost::regex_replace(line, text, "");
      for (const char* pair : {"()", "[]", "{}"}) {
        open_brackets += std::ranges::count(bare, pair[0]) - std::ranges::count(bare, pair[1]);
        if (!is_python) break;
      }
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
    for (const std::filesystem::path& part : file.lexically_relative(clues.project))
      code.modules.insert(part.stem());
    std::ifstream contents(file, std::ios::binary);
    std::string text;
    // A text has no zero byte, and a compiled program has one in its first few.
    std::getline(contents, text, '\0').eof() ? code.add(text, file.extension() == ".py")
                                             : code.programs.push_back(file);
  }
  return code;
}

/// Whether it imports a package that is neither the project's, nor known to change weights only when told to.
bool imports_strange_package(const Code& code) {
  static const boost::regex import(
      R"((?:^|[;:]|-c ["'])\s*(?:from\s+(\w+)[\w.]*\s+import\b|(?:import\s+|^using (?=[A-Z]))([\w.,\s]+)))"
      R"(|\b(?:library|require)\(["']?(\w+))");
  static const boost::regex package(R"((?:^|,)\s*(\w+))");
  static const boost::regex known(
      "__future__|abc|argparse|array|ast|asyncio|atexit|base64|bisect|builtins|calendar|codecs|collections|"
      "concurrent|configparser|contextlib|copy|csv|ctypes|dataclasses|datetime|decimal|enum|errno|"
      "faulthandler|fcntl|fnmatch|fractions|functools|gc|getopt|getpass|glob|gzip|hashlib|heapq|importlib|"
      "inspect|io|itertools|json|locale|logging|lzma|math|mmap|multiprocessing|numbers|operator|os|pathlib|"
      "pickle|platform|pprint|queue|random|re|resource|secrets|select|shlex|shutil|signal|socket|sqlite3|"
      "stat|statistics|string|struct|subprocess|sys|tarfile|tempfile|textwrap|threading|time|timeit|"
      "traceback|types|typing|unicodedata|urllib|uuid|warnings|weakref|xml|zipfile|zlib|"
      "bz2|cmath|dbm|fileinput|marshal|optparse|shelve|tomllib|"
      "PIL|absl|click|cv2|datasets|einops|evaluate|flax|h5py|hydra|jax|joblib|keras|lightgbm|lightning|"
      "matplotlib|mlflow|numpy|omegaconf|optax|pandas|pytorch_lightning|ratchet|rich|safetensors|scipy|"
      "seaborn|sklearn|tensorboardX|tensorflow|timm|torch|torchaudio|torchmetrics|torchvision|tqdm|"
      "transformers|typer|wandb|xgboost|yaml");
  const auto is_strange = [&](const std::string& name) {
    return !code.modules.contains(name) && !boost::regex_match(name, known);
  };
  return std::ranges::any_of(code.lines, [&](const std::string& line) {
    return std::any_of(boost::sregex_iterator(line.begin(), line.end(), import), {}, [&](const auto& found) {
      const std::string names = found.str(1) + found.str(2) + found.str(3);
      return std::any_of(boost::sregex_token_iterator(names.begin(), names.end(), package, 1), {},
                         is_strange);
    });
  });
}

bool shows_training(const Code& code) {
  static const boost::regex trains(R"(\b(?:for|while|until)\b|\.(?:fit|train)\()");
  return code.programs.empty() && code.has(trains);
}

FinalWeights final_weights_in(const Code& code, setting::Saved declared) {
  if (declared != setting::Saved::automatic)
    return declared == setting::Saved::best ? FinalWeights::best : FinalWeights::last;
  if (!shows_training(code)) return FinalWeights::unknown;
  const FinalWeights shown = final_weights_of(code.lines);
  return shown == FinalWeights::last && imports_strange_package(code) ? FinalWeights::unknown : shown;
}

Iteration iteration_in(const Code& code) {
  static const boost::regex reports(R"(\breport\b|RATCHET_SOCKET)");
  const auto names_it = [](const std::filesystem::path& program) {
    return !texts_in(program, {"RATCHET_ITERATION"}).empty();
  };
  const Iteration use = iteration_use_of(code.lines);
  if (use == Iteration::counted_from) return use;
  if (std::ranges::any_of(code.programs, names_it)) return Iteration::named;
  return use == Iteration::used || (code.programs.empty() && code.has(reports)) ? use : Iteration::unknown;
}

bool minds_paths(const Code& code) {
  static const boost::regex minds(R"(lightning|\btransformers\b|\brealpath\b|\.resolve\(|\bchdir\b)");
  return code.has(minds);
}

bool suits_private_mount(const Code& code) {
  static const boost::regex fails(
      R"(\b(?:sudo|sshfs|s3fs|gcsfuse|fusermount3?|podman|apptainer|singularity|enroot)"
      R"(|os\.(?:replace|rename|link))\b)");
  return !code.has(fails);
}

bool starts_strange_program(const Lines& commands) {
  static const boost::regex inert(R"('[^']*'|"(?:[^"$`]|\$(?!\())*"|[<>]&|&>|\$\(\((?:[^()$`]|\$\w)*\)\))");
  static const boost::regex program(
      R"((?:^|[;|&`(])\s*(?:(?:\w+=\S*|env|exec|time|then|do|if)\s+)*+([^\s;|&`()]+))");
  static const boost::regex known(
      R"((?:\S*/)?(?:python[\d.]*|torchrun|accelerate|sh|bash|cd|export|set|echo|mkdir|tee|grep|sed|awk|cat))"
      R"(|\w+=\S*|true|test|\[|else|fi|for|done)");
  std::string text;
  for (const std::string& line : commands) text += line.ends_with('\\') ? line : line + '\n';
  text = boost::regex_replace(text, inert, "_");
  return std::any_of(boost::sregex_token_iterator(text.begin(), text.end(), program, 1), {},
                     [](const std::string& name) { return !boost::regex_match(name, known); });
}

bool keeps_its_work(const Code& code) {
  static const boost::regex reaches_out(
      R"(\b(?:subprocess(?:\.| import| as )|os\.(?:system|popen|exec|spawn|posix_spawn|mkfifo))"
      R"(|from (?:os import .*(?:system|popen)|socket)|socket\.(?:socket|create_connection)|urlopen|asyncio|ctypes)"
      R"(|multiprocessing\.(?:connection|managers)|hydra/launcher)|python[\d.]* -m (?!torch\.|ratchet\b))");
  return code.programs.empty() && !code.has(reaches_out) && !imports_strange_package(code) &&
         !starts_strange_program(code.commands);
}

}  // namespace

CodeTraits read_code(const Setup& setup) {
  try {
    const Code code = code_of(setup);
    return {.final_weights = final_weights_in(code, setup.script.saved),
            .iteration = iteration_in(code),
            .minds_paths = setup.runs_in_state || minds_paths(code),
            .suits_private_mount = suits_private_mount(code),
            .keeps_its_work = keeps_its_work(code),
            .reports_what_it_saved = reports_what_it_saved(code.lines),
            .saves_in_background = saves_in_background(code.lines),
            .may_save_only_best =
                has(code.lines, R"((?i)\bif\b.*(?:best|improve|lowest|highest)|best_only|save_top_k)"),
            .may_evaluate_first = may_evaluate_first(code.lines)};
  } catch (const std::runtime_error&) {  // Boost.Regex gives up on a line that is too intricate.
    return {.final_weights = final_weights_in({}, setup.script.saved), .iteration = Iteration::unknown};
  }
}

}  // namespace ratchet::script

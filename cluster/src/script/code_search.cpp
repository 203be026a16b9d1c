#include "script/code_search.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>

#include "os/command.hpp"
#include "script/private_folder.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;
using Words = std::set<std::string, std::less<>>;

/// A folder with more entries holds data.
constexpr std::size_t kMostEntries = 5000;
constexpr std::size_t kMostFolders = 500;
constexpr std::size_t kMostNames = 1000;
constexpr std::uintmax_t kLargestSettings = 1 << 20;
constexpr std::size_t kNone = std::string_view::npos;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool is_library(const fs::path& file) { return (file.filename().native() + '.').find(".so.") != kNone; }

/// It opens nothing but a program, since the watch for shared files would take that for a trial's reading.
bool starts_with(const fs::path& file, std::string_view bytes) {
  if (!is_library(file) && ::access(file.c_str(), X_OK) != 0) return false;
  std::string start(bytes.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == bytes;
}

bool is_script(const fs::path& file) {
  return is_among(file.extension().native(),
                  {".py", ".sh", ".bash", ".R", ".r", ".jl", ".js", ".lua", ".pl", ".rb"}) ||
         starts_with(file, "#!");
}

bool is_environment(const fs::path& folder) {
  std::error_code unreadable;
  return fs::exists(folder / "pyvenv.cfg", unreadable) || fs::exists(folder / "conda-meta", unreadable) ||
         folder.filename() == "site-packages" || folder.filename() == "node_modules" ||
         fs::exists(folder / "_trainable.py", unreadable);  // Ratchet's own package
}

/// Each longest run of letters, digits and `others`.
std::vector<std::string> words_of(std::string_view text, std::string_view others) {
  const auto is_in_word = [&](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || (byte & 0x80) != 0 ||
           others.find(byte) != kNone;
  };
  std::vector<std::string> words;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* begin = std::find_if(at, text.end(), is_in_word);
    at = std::find_if_not(begin, text.end(), is_in_word);
    if (begin != at) words.emplace_back(begin, at);
  }
  return words;
}

std::vector<std::string> paths_in(std::string_view text) { return words_of(text, "_.-/+@~"); }

std::string contents_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(text).str();
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != kNone; });
}

/// Whether it is a program's own file of settings. Most JSON is data, and an experiment file's keys have
/// rules of their own.
bool holds_settings(const fs::path& file) {
  const std::string kind = file.extension();
  std::error_code missing;
  if (!(is_among(kind, {".yaml", ".yml", ".toml", ".ini", ".cfg", ".gin"}) ||
        (kind == ".json" && has_any((file.parent_path().filename() / file.stem()).native(),
                                    {"conf", "param", "setting", "option", "overrid"}))) ||
      fs::file_size(file, missing) > kLargestSettings)
    return false;
  const std::string text = contents_of(file);
  return !has_any(text, {"space:", "space\"", "num_samples"}) ||
         !has_any(text, {"trainable:", "trainable\"", "command:", "command\"", "\nrun:", "\"run\""});
}

/// The next statement of a script, over as many lines as a backslash or the brackets of an import make it.
std::string next_statement(std::istream& lines, std::string statement) {
  const bool has_list = statement.find("import (") != kNone;
  for (std::string more; (statement.ends_with('\\') || (has_list && statement.find(')') == kNone)) &&
                         std::getline(lines, more);)
    statement += ' ' + more;
  return statement;
}

bool is_import(std::string_view statement) {
  const std::vector<std::string> words = words_of(statement, "_#;:");
  const auto found = std::ranges::find(words, "import");
  return found != words.end() && !words.front().starts_with('#') &&
         (found == words.begin() || words.front() == "from" ||
          std::any_of(words.begin(), found, [](const std::string& word) {
            return has_any(word, {";", ":"});
          }));
}

bool opens_to_write(std::string_view statement) {
  return has_any(statement, {"\"w\"", "'w'", "\"wb", "'wb", "\"wt", "'wt", "\"w+", "'w+"});
}

/// The variables that a statement writes a file through, as in `open(path, "w")` or `path.write_text(…)`.
std::vector<std::string> variables_written_by(std::string_view statement) {
  const bool has_mode = opens_to_write(statement);
  std::vector<std::string> variables;
  std::string before;
  for (const std::string& word : words_of(statement, "_.")) {
    if (has_mode && before == "open") variables.push_back(word);
    if (word.ends_with(".write_text") || (has_mode && word.ends_with(".open")))
      variables.push_back(word.substr(0, word.rfind('.')));
    before = word;
  }
  if (has_any(statement, {"save(", "copy(", "copyfile("})) variables.push_back(before);
  return variables;
}

/// Whether it calls anything that may read a file, and not only what makes a path or shows it.
bool may_read(std::string_view statement) {
  for (std::size_t at = statement.find('('); at != kNone; at = statement.find('(', at + 1)) {
    const std::vector<std::string> words = words_of(statement.substr(0, at), "_");
    if (!words.empty() &&
        !is_among(words.back(), {"Path", "join", "joinpath", "dirname", "abspath", "resolve", "str", "print",
                                 "info", "exists", "mkdir", "unlink", "remove"}))
      return true;
  }
  return statement.ends_with(',');  // an argument of a call that began on an earlier line
}

/// Those of one script.
struct Variables {
  std::map<std::string, std::string> assignments;      ///< the last to each
  std::set<std::pair<std::string, std::string>> read;  ///< each with the assignment that it then had
  Words rewritten;  ///< what is read through one of these is the script's own output
};

/// Follows what the files that it has found name, until they name nothing new.
class CodeSearch {
 public:
  CodeSearch(fs::path project, bool sources_only)
      : project_(std::move(project)), sources_only_(sources_only) {
    for (const char* usual : {".", "src", "lib"}) take_folder(project_ / usual);
  }

  /// A parameter may have this value, which may be a file's name or a part of one. Values come before
  /// commands.
  void take_value(const std::string& value) {
    take_arguments(value);
    if (values_.size() < kMostNames) values_.insert(value);
  }

  /// The words that may be paths. One with braces, as in `configs/{model}.yaml`, also stands for what the
  /// parameters' values make of it.
  std::vector<std::string> paths_named_in(std::string_view text) const {
    std::vector<std::string> paths = paths_in(text);
    std::vector<std::string> filled = words_of(text, "_.-/+@~{}[]");
    for (std::size_t next = 0, given = filled.size(); next < std::min(filled.size(), kMostNames); ++next) {
      const std::string word = filled[next];
      const std::size_t open = word.find('{');
      const std::size_t close = word.find('}', open);
      if (close == kNone && next >= given) paths.push_back(word);
      if (close == kNone) continue;
      for (const std::string& value : values_)
        filled.push_back(word.substr(0, open) + value + word.substr(close + 1));
    }
    return paths;
  }

  void take_command(const std::vector<std::string>& words, fs::path workdir) {
    std::string before;
    for (const std::string& word : words) {
      const fs::path file = project_ / workdir / word;
      const bool is_run = before.starts_with("python") || is_among(before, {"sh", "bash"});
      if (is_run ? is_file(file) : is_file(file) && (is_script(file) || is_binary(file))) take_file(file);
      if (is_settings(file)) take_file(file);
      const bool is_output = has_any(before, {"out", "save", "log", "result"});
      if (is_output && before.starts_with('-')) note_writes(word);
      if (!is_output) note_names(word, read_);
      if (word == "make" && is_file(project_ / workdir / "Makefile"))
        take_file(project_ / workdir / "Makefile");
      if (before == "-m") take_modules(word);
      if (before.ends_with("PATH") || before == "cd") take_folder(file);
      if (before == "cd") workdir = file;
      take_arguments(word);
      before = fs::path(word).filename();
    }
  }

  void take_file(const fs::path& path) {
    const fs::path file = path.lexically_normal();
    if (is_installed(file) || (sources_only_ && is_library(file)) || !files_.insert(file).second) return;
    if (is_settings(file)) return take_arguments(contents_of(file));
    take_folder(file.parent_path());
    if (!is_binary(file)) return read_script(file);
    if (!sources_only_) read_binary(file);
  }

  /// Modules and libraries may be loaded from there.
  void take_folder(const fs::path& path) {
    const fs::path folder = (path / "").lexically_normal().parent_path();
    std::error_code unreadable;
    if (folders_.size() < kMostFolders && !is_environment(folder) && !is_installed(folder / "any") &&
        fs::is_directory(folder, unreadable))
      folders_.insert(folder);
  }

  /// Any word of this may be a module or a package.
  void take_modules(std::string_view text) {
    for (std::string& word : words_of(text, "_")) modules_.insert(std::move(word));
  }

  /// They count only if some script imports modules by names that it works out.
  void take_arguments(std::string_view text) { arguments_.append(text).append(1, ' '); }

  void note_writes_of_command(std::string_view text) {
    const std::size_t start = std::min({text.find('>'), text.find("cp "), text.find(" -i ")});
    if (start != kNone) note_writes(text.substr(start));
  }

  std::vector<fs::path> finish() {
    for (const std::string& value : values_) take_mention(project_ / value, false);
    for (std::size_t known = 0; known != files_.size() + folders_.size() + modules_.size();) {
      known = files_.size() + folders_.size() + modules_.size();
      if (imports_by_name_) take_modules(arguments_);
      for (const fs::path& folder : std::set(folders_)) look_in(folder);
    }
    std::erase_if(files_, [&](const fs::path& file) {
      const std::string name = file.filename();
      // Many programs leave a copy of their settings in their output folder, under the same name.
      const bool is_output = written_somewhere_.contains(name) && !read_.contains(name);
      return (is_output || written_.contains(name)) && is_settings(file);
    });
    return {files_.begin(), files_.end()};
  }

 private:
  static bool is_file(const fs::path& path) {
    std::error_code unreadable;
    return fs::is_regular_file(path, unreadable);
  }

  bool is_settings(const fs::path& file) const { return !sources_only_ && holds_settings(file); }

  void note_names(std::string_view text, Words& names) const {
    for (const std::string& word : paths_named_in(text)) names.insert(fs::path(word).filename());
  }

  void note_writes(std::string_view text) { note_names(text, written_); }

  void note_uses(const std::string& statement, Variables& variables) {
    const bool writes = opens_to_write(statement) || has_any(statement, {".write", "dump(", "save("});
    const bool is_plain = !has_any(statement, {"/", "join(", "save(", "copy("});
    if (writes) note_names(statement, is_plain ? written_ : written_somewhere_);
    for (const std::string& variable : variables_written_by(statement)) {
      note_names(variables.assignments[variable], written_somewhere_);
      if (is_plain) variables.rewritten.insert(variable);
    }
    if (writes || has_any(statement, {"copy(", "copyfile("}) || !may_read(statement)) return;
    note_names(statement, read_);
    for (const std::string& word : words_of(statement, "_")) {
      if (variables.assignments.contains(word)) variables.read.emplace(word, variables.assignments[word]);
      if (has_any(statement, {"config_name"})) read_.insert(word + ".yaml");
    }
  }

  bool is_own(const fs::path& path) const { return path.native().starts_with((project_ / "").native()); }

  bool is_installed(const fs::path& file) const {
    const std::vector<std::string> parts = words_of(file.native(), "_.-");
    const bool is_of_system = !parts.empty() && is_among(parts.front(), {"usr", "bin", "sbin", "lib", "lib64",
                                                                         "proc", "sys", "dev"});
    return is_environment(file.parent_path().parent_path()) || file.filename() == "ratchet" ||
           std::ranges::count(parts, "site-packages") > 0 ||
           (!is_own(file) && (is_of_system || file.filename().native().starts_with("python")));
  }

  void read_script(const fs::path& file) {
    std::istringstream lines(contents_of(file));
    const bool is_python = file.extension() == ".py";
    std::set<fs::path> places{project_, file.parent_path()};
    Variables variables;
    for (std::string line; std::getline(lines, line);) {
      const std::string statement = next_statement(lines, line);
      const std::size_t start = statement.find_first_not_of(" \t");
      if (start == kNone || statement[start] == '#') continue;
      const auto has = [&](std::string_view text) { return statement.find(text) != kNone; };
      if (is_import(statement)) take_modules(statement);
      imports_by_name_ = imports_by_name_ || has_any(statement, {"import_module", "__import__",
                                                                 "instantiate(", "locate(", "config_name"});
      if (has("iter_modules") || has("walk_packages")) whole_folders_.insert(file.parent_path());
      if (statement.find_first_of("\"'") != kNone)
        take_arguments(statement.substr(statement.find_first_of("\"'")));

      const std::vector<std::string> words = paths_named_in(statement);
      if (!is_python) note_writes_of_command(statement);
      note_uses(statement, variables);
      const std::vector<std::string> target =
          words_of(statement.substr(0, statement.find_first_of("=:")), "_.");
      const bool assigns = has("=") && target.size() == 1;
      if (assigns) variables.assignments[target.front()] = statement;
      // A script may also write a copy of itself, or name another in its documentation.
      const bool may_load = has("(") && !has("copy") && !opens_to_write(statement) && !has("\"\"\"");
      if (!is_python && words.size() > 1 && words.front() == "cd") places.insert(project_ / words[1]);
      for (const fs::path& place : places) {
        if (!is_python) take_command(words, place);
        for (const std::string& word : words) {
          if (may_load || (assigns && is_settings(place / word))) take_mention(place / word, has("sys.path"));
        }
      }
    }
    for (const auto& [variable, assignment] : variables.read) {
      if (!variables.rewritten.contains(variable)) note_names(assignment, read_);
    }
  }

  void take_mention(const fs::path& path, bool is_searched) {
    if (is_searched) take_folder(path);
    if (path.has_extension() && is_own(path.lexically_normal()) && is_file(path) &&
        (is_library(path) || is_script(path) || is_settings(path)))
      take_file(path);
  }

  // A program holds the names of its libraries as text, and the folders in which it looks for them.
  void read_binary(const fs::path& file) {
    for (const std::string& text : texts_in(file, {".so", "$ORIGIN", project_.native()})) {
      if (text.find(".so") != kNone) libraries_.insert(text.substr(text.rfind('/') + 1));
      if (!text.starts_with("$ORIGIN") && text.find(project_.native()) == kNone) continue;
      for (const std::string& folder : words_of(text, "_.-/+@~$ ")) {
        if (folder.starts_with("$ORIGIN"))
          take_folder(file.parent_path().native() + folder.substr(folder.find('N') + 1));
        if (is_own(folder)) take_folder(folder);
      }
    }
  }

  bool is_named(const fs::path& file) const {
    const std::string name = file.filename();
    if (file.extension() != ".py" && !is_library(file))
      return imports_by_name_ && modules_.contains(file.stem().native()) && is_settings(file);
    const bool is_of_package = modules_.contains(file.parent_path().filename().native());
    if (name == "__init__.py" || name == "__main__.py") return is_of_package;
    const bool is_listed = !whole_folders_.empty() &&
                           (whole_folders_.contains(file.parent_path()) || is_of_package) &&
                           file.parent_path() != project_;
    return is_listed || modules_.contains(name.substr(0, name.find('.'))) || libraries_.contains(name);
  }

  void look_in(const fs::path& folder) {
    std::error_code unreadable;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator found(folder, unreadable), end; !unreadable && found != end;
         found.increment(unreadable)) {
      if (entries.size() == kMostEntries && folder != project_) return;
      entries.push_back(*found);
    }
    for (const fs::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      if (!entry.is_directory(unreadable)) {
        if (is_named(entry.path())) take_file(entry.path());
      } else if (modules_.contains(name) && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
                 !is_ratchets_own(entry.path())) {
        take_folder(entry.path());
      }
    }
  }

  fs::path project_;
  bool sources_only_;
  std::set<fs::path> folders_;
  std::set<fs::path> whole_folders_;  ///< a script there imports every module that it finds
  std::set<fs::path> files_;
  Words modules_;
  Words libraries_;
  Words values_;
  Words written_;            ///< the names of files that seem to be written where they are
  Words written_somewhere_;  ///< and of those whose folder is worked out
  Words read_;               ///< and of those that a script seems to read, or that a command gives it
  std::string arguments_;    ///< of the commands, the scripts' quoted texts, and their settings
  bool imports_by_name_ = false;
};

}  // namespace

bool is_binary(const fs::path& file) { return starts_with(file, "\177ELF"); }

// Blocks overlap, so that each text of a usual length is whole in one of them.
std::vector<std::string> texts_in(const fs::path& program, std::initializer_list<std::string_view> parts) {
  constexpr std::size_t kBlock = 64 << 10;
  constexpr std::size_t kLongestText = 4 << 10;
  std::vector<std::string> texts;
  std::ifstream file(program, std::ios::binary);
  std::string buffer(kBlock + 2 * kLongestText, '\0');
  for (std::size_t offset = 0; file.seekg(static_cast<std::streamoff>(offset)); offset += kBlock) {
    const std::string_view block(
        buffer.data(), static_cast<std::size_t>(file.read(buffer.data(), std::ssize(buffer)).gcount()));
    for (const std::string_view part : parts) {
      for (std::size_t at = block.find(part); at != kNone;) {
        const std::size_t start = block.rfind('\0', at) + 1;
        const std::size_t end = block.find('\0', at);
        if (start > 0 && end != kNone) texts.emplace_back(block.substr(start, end - start));
        at = block.find(part, end);
      }
    }
  }
  return texts;
}

std::vector<fs::path> find_code(const CodeClues& clues) {
  const fs::path project = (clues.project / "").lexically_normal().parent_path();
  CodeSearch search(project, clues.sources_only);
  for (const std::string& value : clues.values) search.take_value(value);
  for (const std::string& folders : clues.search_paths) {
    for (const std::string& folder : paths_in(folders)) search.take_folder(project / folder);
  }
  search.take_command(clues.program, "");
  if (!clues.program.empty()) {
    const std::optional<fs::path> program = os::find_program(clues.program.front());
    if (program && program->native().starts_with((project / "").native())) search.take_file(*program);
  }
  for (const job::Step& step : clues.steps) {
    search.take_command(search.paths_named_in(step.command), step.workdir);
    search.note_writes_of_command(step.command);
  }
  return search.finish();
}

}  // namespace ratchet::script

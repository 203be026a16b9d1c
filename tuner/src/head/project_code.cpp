#include "head/project_code.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include "script/private_folder.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;
using Words = std::set<std::string, std::less<>>;

/// A folder with more entries holds data.
constexpr std::size_t kMostEntries = 5000;
constexpr std::size_t kMostFolders = 500;

bool is_script(const fs::path& file) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {".py", ".sh", ".bash", ".R", ".r", ".jl", ".js", ".lua", ".pl", ".rb"});
  return std::ranges::count(kEndings, file.extension().native()) > 0;
}

bool is_library(const fs::path& file) {
  return (file.filename().native() + '.').find(".so.") != std::string::npos;
}

bool is_environment(const fs::path& folder) {
  std::error_code unreadable;
  return fs::exists(folder / "pyvenv.cfg", unreadable) || fs::exists(folder / "conda-meta", unreadable) ||
         folder.filename() == "site-packages" || folder.filename() == "node_modules";
}

bool is_installed(const fs::path& program, const fs::path& project) {
  const std::string& path = program.native();
  const bool is_own = path.starts_with((project / "").native());
  return is_environment(program.parent_path().parent_path()) || program.filename() == "ratchet" ||
         (!is_own && (path.starts_with("/usr/") || path.starts_with("/bin/") ||
                      program.filename().native().starts_with("python")));
}

/// Adds each longest run of letters, digits and `others`.
void add_words(Words& words, std::string_view text, std::string_view others) {
  const auto is_in_word = [&](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || (byte & 0x80) != 0 ||
           others.find(byte) != std::string_view::npos;
  };
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* begin = std::find_if(at, text.end(), is_in_word);
    at = std::find_if_not(begin, text.end(), is_in_word);
    if (begin != at) words.emplace(begin, at);
  }
}

std::string contents_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(text).str();
}

/// Follows what the files that it has found name, until they name nothing new.
class CodeSearch {
 public:
  explicit CodeSearch(fs::path project) : project_(std::move(project)), folders_{project_} {}

  void take_command(std::string_view command, const fs::path& workdir) {
    Words words;
    add_words(words, command, "_.-/+@~");
    for (const std::string& word : words) take_word(word, workdir);
    add_words(names_, command, "_.-");
    // `python -m package.module` runs code too.
    for (std::size_t at = 0; (at = command.find("-m ", at)) != std::string_view::npos; at += 3)
      take_names(command.substr(at + 3, command.find(' ', at + 3) - (at + 3)));
  }

  void take_word(const std::string& word, const fs::path& workdir) {
    const fs::path file = (project_ / workdir / word).lexically_normal();
    std::error_code unreadable;
    const bool is_program =
        word.find('/') != std::string::npos && !file.has_extension() && ::access(file.c_str(), X_OK) == 0;
    if (fs::is_regular_file(file, unreadable) && (is_script(file) || is_program)) take_program(file);
  }

  void take_program(const fs::path& file) {
    if (!is_installed(file, project_)) take_file(file);
  }

  /// Any word of this may be a module or a package.
  void take_names(std::string_view text) { add_words(modules_, text, "_"); }

  std::vector<fs::path> finish() {
    for (std::size_t known = 0; known != files_.size() + folders_.size();) {
      known = files_.size() + folders_.size();
      for (const fs::path& folder : std::set(folders_)) look_in(folder);
    }
    return {files_.begin(), files_.end()};
  }

 private:
  void take_file(const fs::path& file) {
    if (!files_.insert(file).second) return;
    if (file.native().starts_with((project_ / "").native())) folders_.insert(file.parent_path());
    if (!is_script(file)) return binaries_.push_back(file);
    const std::string text = contents_of(file);
    add_words(names_, text, "_.-");
    for (std::size_t at = 0; (at = text.find("import", at)) != std::string::npos; ++at) {
      const std::size_t begin = text.rfind('\n', at) + 1;
      const bool has_list = text.compare(at, 8, "import (") == 0;
      at = std::min(text.find(has_list ? ')' : '\n', at), text.size());
      if (text[text.find_first_not_of(" \t", begin)] != '#')
        take_names(std::string_view(text).substr(begin, at - begin));
    }
  }

  bool is_named(const fs::path& file) {
    const std::string name = file.filename();
    if (name == "__init__.py" || name == "__main__.py")
      return modules_.contains(file.parent_path().filename().native());
    const bool is_module = file.extension() == ".py" || is_library(file);
    if (is_module && modules_.contains(name.substr(0, name.find('.')))) return true;
    if (!is_library(file)) return is_script(file) && names_.contains(name);
    // A program holds the names of its libraries as text.
    read_binaries();
    return names_.contains(name) || libraries_named_.contains(name);
  }

  void read_binaries() {
    for (; binaries_read_ < binaries_.size(); ++binaries_read_) {
      const std::string bytes = contents_of(binaries_[binaries_read_]);
      for (std::size_t at = 0; (at = bytes.find(".so", at)) != std::string::npos; ++at) {
        const std::size_t begin = bytes.find_last_of(std::string_view("\0/", 2), at) + 1;
        libraries_named_.emplace(std::string_view(bytes.c_str() + begin).substr(0, 255));
      }
    }
  }

  bool may_hold_code(const fs::path& folder) const {
    constexpr auto kUsual = std::to_array<std::string_view>({"src", "lib", "build"});
    const std::string name = folder.filename();
    return (modules_.contains(name) || names_.contains(name) || std::ranges::count(kUsual, name) > 0) &&
           !name.starts_with('.') && !is_environment(folder) && !script::is_ratchets_own(folder);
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
      if (!entry.is_directory(unreadable)) {
        if (is_named(entry.path())) take_file(entry.path());
      } else if (folders_.size() < kMostFolders && may_hold_code(entry.path())) {
        folders_.insert(entry.path());
      }
    }
  }

  fs::path project_;
  std::set<fs::path> folders_;
  std::set<fs::path> files_;
  std::vector<fs::path> binaries_;
  std::size_t binaries_read_ = 0;
  Words names_;  ///< all the words of the commands and the scripts
  Words modules_;
  Words libraries_named_;
};

}  // namespace

std::vector<fs::path> code_of(const Experiment& settings) {
  CodeSearch search((settings.folder / "").lexically_normal().parent_path());
  for (const std::string& word : settings.trainable) {
    if (&word != &settings.trainable.front()) {
      *std::prev(&word) == "-m" ? search.take_names(word) : search.take_word(word, "");
    } else if (word.find('/') != std::string::npos) {
      search.take_program((settings.folder / word).lexically_normal());
    }
  }
  search.take_command(settings.command, "");
  for (const Experiment::Step& step : settings.run) search.take_command(step.command, step.workdir);
  // A program may import the module that a parameter names.
  const auto take_value = [&](const Value& value) {
    if (const auto* text = value.as<std::string>()) search.take_names(*text);
  };
  for (const Parameter& parameter : settings.space.parameters) {
    if (const auto* choice = std::get_if<Choice>(&parameter.domain))
      std::ranges::for_each(choice->values, take_value);
    if (const auto* constant = std::get_if<Constant>(&parameter.domain)) take_value(constant->value);
  }
  return search.finish();
}

}  // namespace ratchet::head

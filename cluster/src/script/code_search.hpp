#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "job/spec.hpp"

namespace ratchet::script {

/// Where the search for a project's code starts.
struct CodeClues {
  std::filesystem::path project;
  std::vector<std::string> program;  ///< with its arguments
  std::vector<job::Step> steps;
  std::vector<std::string> values;        ///< of parameters, which may name files
  std::vector<std::string> search_paths;  ///< such as PYTHONPATH
  bool sources_only = false;              ///< no shared library and no file of settings is opened
};

/// The files of a project's own code: the program and the scripts that its commands name, and then whatever
/// code those name in turn. That is a Python module that is imported, a script or a file of settings that is
/// mentioned by its path, and a shared library that a program links. Nothing is run to find them.
std::vector<std::filesystem::path> find_code(const CodeClues& clues);

/// Whether it is a compiled program or library.
bool is_binary(const std::filesystem::path& file);

/// The texts in a compiled program that have one of these parts.
std::vector<std::string> texts_in(const std::filesystem::path& program,
                                  std::initializer_list<std::string_view> parts);

}  // namespace ratchet::script

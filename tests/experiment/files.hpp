#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <ratchet/experiment.hpp>

#include "support/catch.hpp"

/// Four lines, after which any space or scheduler may follow.
inline const std::string kHead = "trainable: ./train\nmetric: loss\nmode: min\nnum_samples: 4\n";

/// The message of the InputError that `action` throws; empty if it throws none.
template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const ratchet::InputError& error) {
    return error.what();
  }
  return {};
}

/// A scratch folder, with a space and an accent in its name.
struct Files {
  using Overrides = std::vector<std::string>;

  std::filesystem::path folder;

  Files() {
    std::string name = std::filesystem::temp_directory_path() / "ratchet é XXXXXX";
    REQUIRE(::mkdtemp(name.data()) != nullptr);
    folder = std::filesystem::canonical(name);
  }
  Files(const Files&) = delete;
  Files& operator=(const Files&) = delete;
  ~Files() { std::filesystem::remove_all(folder); }

  std::filesystem::path write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name, std::ios::binary) << text;
    return folder / name;
  }

  ratchet::Experiment load(const std::string& text, const Overrides& overrides = {}) const {
    return ratchet::Experiment::load(write("a.yaml", text), overrides, ratchet::Experiment::Purpose::run);
  }

  /// The messages, which call the file a.yaml.
  std::string mistakes(const std::string& text, const Overrides& overrides = {}) const {
    std::string lines = refusal_of([&] { load(text, overrides); });
    const std::string prefix = folder.string() + '/';
    for (auto at = lines.find(prefix); at != std::string::npos; at = lines.find(prefix))
      lines.erase(at, prefix.size());
    return lines;
  }
};

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "messages/manifest.hpp"
#include "store/file.hpp"
#include "transfer/hasher.hpp"

namespace ratchet::dashboard {

/// A checkpoint as a tar archive in GNU's format, which has no limit on a file's size or its name.
class Archive {
 public:
  /// `name` is the one folder at the top of the archive. `config` joins the files as in `best --out`.
  Archive(std::filesystem::path folder, Manifest manifest, std::string name, std::string config);

  /// The next megabyte or so; empty after the end. Throws std::runtime_error if a file is missing or does not
  /// match its hash, as when the head prunes the checkpoint meanwhile.
  std::string next();

 private:
  void begin_entry(std::string& out);
  void copy_some(std::string& out);
  void end(std::string& out) const;

  std::filesystem::path folder_;
  Manifest manifest_;
  std::string name_;
  std::string config_;
  std::size_t index_ = 0;
  std::optional<store::File> file_;  ///< of the entry at `index_`
  std::uint64_t copied_ = 0;
  transfer::Hasher hasher_;
  bool ended_ = false;
};

}  // namespace ratchet::dashboard

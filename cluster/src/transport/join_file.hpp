#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>

#include "transport/keys.hpp"

namespace ratchet::transport {

class BadJoinFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// join.json: how to reach a head. It never holds the head's secret key.
struct JoinFile {
  std::string host;     ///< the head's own name for its machine
  std::string local;    ///< ipc://...
  std::string address;  ///< tcp://...; empty unless the head listens
  Keys keys;

  /// Throws BadJoinFile.
  static JoinFile read(const std::filesystem::path& path);

  /// The file's text, for a provider to pass on in the variable RATCHET_JOIN. `parse` throws BadJoinFile.
  std::string text() const;
  static JoinFile parse(const std::string& text);

  /// The file appears whole, and only its owner can read it.
  void write(const std::filesystem::path& path) const;

  /// Workers use TCP whenever there is any. Throws BadJoinFile if this machine cannot reach the head.
  Address for_worker() const;
  /// Commands use the Unix socket whenever they can.
  Address for_command() const;
};

/// What a listening head keeps for the next, so that its workers can attach again with the join.json that
/// they have.
struct Identity {
  int port = 0;
  Keys keys;

  /// None if the file is missing or damaged.
  static std::optional<Identity> read(const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;
};

}  // namespace ratchet::transport

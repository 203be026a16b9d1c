#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "messages/to_head.hpp"
#include "notices/watcher.hpp"
#include "transport/keys.hpp"

namespace ratchet::worker {

struct Options {
  /// Asked again before each try to connect.
  std::function<transport::Address()> address;
  /// Its host and pid are filled in. A local worker ends when its standard input, a pipe from the head,
  /// closes.
  msg::Machine machine;
  std::filesystem::path scratch;        ///< it makes a folder of its own in here
  std::filesystem::path python_module;  ///< the folder that holds the package
  std::optional<notices::Cloud> notice;
  std::optional<std::string> notice_url;
  Seconds head_timeout = 600;
  std::string cloud;  ///< whose metadata service it may ask for credentials
};

/// Runs trials until the head has no more, or a notice comes. Returns the exit status. Throws
/// std::runtime_error if the head refuses it or stays away.
int run(Options options);

}  // namespace ratchet::worker

#pragma once

#include <string>

namespace ratchet::transport {

/// CURVE keys, as 40 characters of Z85 each. The head admits one client key, which all of its peers share.
struct Keys {
  std::string head_public;
  std::string head_secret;  ///< empty for a peer
  std::string client_public;
  std::string client_secret;

  static Keys generate();
};

bool is_key(const std::string& text);

/// Where a peer finds a head. Over `tcp://` it needs the keys; an `ipc://` socket is in a private folder.
struct Address {
  std::string endpoint;
  Keys keys;

  bool is_local() const { return endpoint.starts_with("ipc://"); }
};

}  // namespace ratchet::transport

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace ratchet::dashboard {

struct Request {
  std::string method;
  std::string host;
  std::string path;
  std::map<std::string, std::string> query;  ///< decoded
  int client_port = 0;
  int server_port = 0;

  /// Empty if the query lacks it.
  std::string operator[](const std::string& name) const {
    const auto found = query.find(name);
    return found == query.end() ? "" : found->second;
  }
};

struct Response {
  int status = 200;
  std::string type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  /// If set, it gives the rest of the body piece by piece, and then an empty one. If it throws, the
  /// connection is cut, which the client can tell from the end.
  std::function<std::string()> stream;
  /// It is sent only when the listener is about to end. The listener then goes on answering until the client
  /// closes this connection, for ten seconds at most, so that a page can fetch the final state.
  bool is_last_call = false;
};

/// HTTP on 127.0.0.1, one request to a connection, with limits on its size and on its time.
class Listener {
 public:
  /// `answer` is called from several threads at once. Throws InputError if the port cannot be had.
  Listener(int port, std::function<Response(const Request&)> answer);
  /// Sends the last calls, waits for the calls of `answer` that have begun, and closes every connection.
  ~Listener();

  int port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ratchet::dashboard

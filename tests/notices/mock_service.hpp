#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

/// One request to a mock, which may be answered later, or never.
struct Call {
  explicit Call(boost::asio::ip::tcp::socket accepted) : socket(std::move(accepted)) {}

  bool is(const std::string& method_and_target) const {
    return head.starts_with(method_and_target + " HTTP/1.1\r\n");
  }
  bool has(const std::string& text) const { return head.find(text) != std::string::npos; }
  bool has_header(const std::string& line) const { return has("\r\n" + line + "\r\n"); }

  void answer(int status, const std::string& body = "", const std::string& headers = "") {
    send("HTTP/1.1 " + std::to_string(status) + " Mock\r\n" + headers +
         "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
  }

  void send(std::string bytes) {
    reply = std::move(bytes);
    boost::asio::async_write(socket, boost::asio::buffer(reply),
                             [this](auto /*error*/, std::size_t) { socket.close(); });
  }

  boost::asio::ip::tcp::socket socket;
  std::string head;
  std::string reply;
};

/// An HTTP server on loopback. It shares the watcher's loop, so a watcher that blocked would get no answer.
class MockService {
 public:
  /// Holds a port, and refuses connections until `serve`.
  explicit MockService(boost::asio::io_context& loop) : acceptor_(loop, boost::asio::ip::tcp::v4()) {
    acceptor_.bind({boost::asio::ip::address_v4::loopback(), 0});
  }

  std::string port() const { return std::to_string(acceptor_.local_endpoint().port()); }
  std::string url() const { return "http://127.0.0.1:" + port(); }

  /// Those that have arrived whole.
  const std::vector<Call*>& calls() const { return calls_; }

  /// May be called again, to change the behaviour.
  void serve(std::function<void(Call&)> handler) {
    if (std::exchange(handler_, std::move(handler))) return;
    acceptor_.listen();
    accept();
  }

  void stop() { acceptor_.close(); }

 private:
  void accept() {
    acceptor_.async_accept([this](boost::system::error_code closed, boost::asio::ip::tcp::socket socket) {
      if (closed) return;
      read(connections_.emplace_back(std::move(socket)));
      accept();
    });
  }

  void read(Call& call) {
    boost::asio::async_read_until(call.socket, boost::asio::dynamic_buffer(call.head), "\r\n\r\n",
                                  [this, &call](boost::system::error_code closed, std::size_t) {
                                    if (closed) return;
                                    calls_.push_back(&call);
                                    handler_(call);
                                  });
  }

  boost::asio::ip::tcp::acceptor acceptor_;
  std::function<void(Call&)> handler_;
  std::list<Call> connections_;
  std::vector<Call*> calls_;
};

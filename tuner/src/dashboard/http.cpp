#include "dashboard/http.hpp"

#include <fcntl.h>

#include <atomic>
#include <sstream>
#include <thread>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include <ratchet/experiment.hpp>

#include "os/signals_blocked.hpp"
#include "url/url.hpp"

namespace ratchet::dashboard {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Answer = std::function<Response(const Request&)>;

constexpr int kThreads = 3;
constexpr int kMostConnections = 128;
// A browser sends the cookies of every other program on localhost.
constexpr std::uint32_t kMostHeaderBytes = 32 << 10;
constexpr std::chrono::seconds kReadPatience{10};
constexpr std::chrono::seconds kWritePatience{120};
constexpr std::chrono::milliseconds kAcceptPause{100};
constexpr std::chrono::milliseconds kLastCallTick{200};
constexpr std::chrono::seconds kLastCallPatience{10};

/// What a listener and its connections share.
struct Shared {
  Answer answer;
  std::atomic<int> open = 0;
  std::atomic<int> last_calls = 0;  ///< the open connections that wait for one, or have had it
  std::atomic<bool> is_ending = false;
};

Request request_of(const http::request<http::empty_body>& message, const tcp::socket& socket) {
  const std::string target(message.target());
  const std::size_t mark = target.find('?');
  Request request{std::string(message.method_string()), std::string(message[http::field::host]),
                  target.substr(0, mark)};
  if (mark != std::string::npos) request.query = url::decode_query(target.substr(mark + 1));
  error_code closed;
  request.client_port = socket.remote_endpoint(closed).port();
  request.server_port = socket.local_endpoint(closed).port();
  return request;
}

std::string header_of(const Response& response) {
  http::response<http::empty_body> message;
  message.result(response.status);
  message.keep_alive(false);
  message.set(http::field::content_type, response.type);
  for (const auto& [name, value] : response.headers) message.set(name, value);
  response.stream ? message.chunked(true) : message.content_length(response.body.size());
  std::ostringstream text;
  text << message.base();
  return text.str();
}

std::string chunk_of(const std::string& bytes) {
  std::ostringstream size;
  size << std::hex << bytes.size() << "\r\n";
  return size.str() + bytes + "\r\n";
}

/// It lives for as long as one of its handlers is due.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Shared& shared)
      : stream_(std::move(socket)), tick_(stream_.get_executor()), shared_(shared) {
    ++shared_.open;
    parser_.header_limit(kMostHeaderBytes);
  }
  ~Connection() { --shared_.open; }

  void read() {
    stream_.expires_after(kReadPatience);
    http::async_read_header(
        stream_, buffer_, parser_,
        [self = shared_from_this()](error_code error, std::size_t) { self->reply(error); });
  }

 private:
  void reply(error_code error) {
    if (error == http::error::end_of_stream || error == boost::beast::error::timeout) return;
    Response response = error ? Response{400, "text/plain", "This request is malformed or too large.\n"}
                              : shared_.answer(request_of(parser_.get(), stream_.socket()));
    piece_ = header_of(response) + (response.stream ? chunk_of(response.body) : response.body);
    more_ = std::move(response.stream);
    if (!response.is_last_call) return write();
    ++shared_.last_calls;
    piece_ = header_of({.stream = [] { return std::string(); }});  // of a body that never ends
    stream_.socket().async_wait(tcp::socket::wait_read, [self = shared_from_this()](error_code) {
      --self->shared_.last_calls;  // the client has closed the connection
      self->is_closed_ = true;
    });
    await_ending();
  }

  void await_ending() {
    if (shared_.is_ending) return write();
    tick_.expires_after(kLastCallTick);
    tick_.async_wait([self = shared_from_this()](error_code) {
      if (!self->is_closed_) self->await_ending();
    });
  }

  void write() {
    stream_.expires_after(kWritePatience);
    asio::async_write(stream_, asio::buffer(piece_),
                      [self = shared_from_this()](error_code error, std::size_t) {
                        if (!error && self->more_) self->write_chunk();
                      });
  }

  void write_chunk() {
    const std::string bytes = more_();
    if (bytes.empty()) more_ = nullptr;
    piece_ = chunk_of(bytes);
    write();
  }

  boost::beast::tcp_stream stream_;
  asio::steady_timer tick_;
  Shared& shared_;
  bool is_closed_ = false;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::empty_body> parser_;
  std::string piece_;
  std::function<std::string()> more_;
};

}  // namespace

struct Listener::State : Shared {
  asio::io_context context;
  tcp::acceptor acceptor{context};
  asio::steady_timer pause{context};
  int port = 0;
  std::vector<std::jthread> threads;

  ~State() { context.stop(); }

  void accept() {
    acceptor.async_accept(asio::make_strand(context), [this](error_code error, tcp::socket socket) {
      if (error) {  // out of descriptors, most likely
        pause.expires_after(kAcceptPause);
        return pause.async_wait([this](error_code) { accept(); });
      }
      accept();
      ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
      if (open >= kMostConnections) return;
      const auto strand = socket.get_executor();
      asio::dispatch(strand, [connection = std::make_shared<Connection>(std::move(socket), *this)] {
        connection->read();
      });
    });
  }

  void serve() {
    while (!context.stopped()) {
      try {
        context.run();
      } catch (...) {
        continue;  // it has cost one connection, and must not end the head
      }
    }
  }
};

Listener::Listener(int port, Answer answer) : state_(std::make_unique<State>()) {
  state_->answer = std::move(answer);
  const std::string where = "the dashboard cannot listen on port " + std::to_string(port) + ": ";
  if (port < 0 || port > 65535) throw InputError(where + "a port is 0 to 65535");
  try {
    const tcp::endpoint loopback(asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port));
    state_->acceptor = tcp::acceptor(state_->context, loopback);
  } catch (const boost::system::system_error& error) {
    throw InputError(where + error.code().message() + "; choose another, or 0 for any that is free");
  }
  ::fcntl(state_->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  state_->port = state_->acceptor.local_endpoint().port();
  state_->accept();
  const os::SignalsBlocked blocked;
  for (int i = 0; i < kThreads; ++i) state_->threads.emplace_back([state = state_.get()] { state->serve(); });
}

// The tabs of one browser take their last calls in turn, so none for a moment does not mean that all are
// done.
Listener::~Listener() {
  state_->is_ending = true;
  const auto deadline = std::chrono::steady_clock::now() + kLastCallPatience;
  for (int quiet_ticks = state_->last_calls > 0 ? 0 : 3;
       quiet_ticks < 3 && std::chrono::steady_clock::now() < deadline;) {
    std::this_thread::sleep_for(kLastCallTick);
    quiet_ticks = state_->last_calls > 0 ? 0 : quiet_ticks + 1;
  }
}

int Listener::port() const { return state_->port; }

}  // namespace ratchet::dashboard

#include "notices/watcher.hpp"

#include <fcntl.h>

#include <charconv>
#include <set>
#include <stdexcept>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/string.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "notices/sources.hpp"
#include "url/url.hpp"

namespace ratchet::notices {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;

/// The same in all three clouds.
constexpr const char* kMetadataService = "http://169.254.169.254";

constexpr std::size_t kLargestBody = std::size_t{256} * 1024;

struct ServiceAddress {
  std::string authority;
  std::string host;
  std::string port;
  std::string prefix;
};

ServiceAddress service_at(const std::string& text) {
  const url::Parts parts = url::parse(text).value_or(url::Parts{});
  const std::string port = parts.port.value_or("80");
  std::uint16_t number = 0;  // It stays 0 if the port is empty or too large.
  std::from_chars(port.data(), port.data() + port.size(), number);
  if (!boost::beast::iequals(parts.scheme, "http") || number == 0 || parts.user_info || parts.query ||
      parts.fragment)
    throw std::invalid_argument("the notice URL `" + text + "` is not of the form http://HOST[:PORT][/PATH]");
  const bool is_ipv6 = parts.host.find(':') != std::string::npos;
  return {.authority = (is_ipv6 ? '[' + parts.host + ']' : parts.host) + (parts.port ? ':' + port : ""),
          .host = parts.host,
          .port = port,
          .prefix = parts.path.substr(0, parts.path.find_last_not_of('/') + 1)};
}

/// Asks the source's questions one after another, each on a new connection. The pending handler keeps it
/// alive.
class Poller : public std::enable_shared_from_this<Poller> {
 public:
  Poller(asio::io_context& loop, ServiceAddress service, std::unique_ptr<Source> source,
         std::function<void()> on_notice, std::function<void(const std::string&)> on_problem)
      : service_(std::move(service)),
        source_(std::move(source)),
        on_notice_(std::move(on_notice)),
        on_problem_(std::move(on_problem)),
        timer_(loop),
        resolver_(loop),
        stream_(loop) {}

  void ask_at(Clock::time_point time) {
    timer_.expires_at(time);
    timer_.async_wait([self = shared_from_this()](error_code /*cancelled*/) {
      if (!self->stopped_) self->ask();
    });
  }

  void stop() {
    stopped_ = true;
    timer_.cancel();
    resolver_.cancel();
    stream_.close();
  }

 private:
  /// A handler that goes on with `next`, unless there was an error or the watching has stopped.
  /// Its return type is spelled out, since Asio probes it with arguments that `next` does not take.
  template <class Next>
  auto then(Next next) {
    return [self = shared_from_this(), next](error_code error, const auto& result) -> void {
      if (self->stopped_) return;
      if (error) {
        self->finish({}, error);
      } else {
        next(result);
      }
    };
  }

  void ask() {
    const Request request = source_->request();
    started_ = Clock::now();
    timeout_ = request.timeout;
    request_ = {};
    request_.method_string(request.method);
    request_.target(service_.prefix + request.target);
    request_.set(http::field::host, service_.authority);
    request_.set(request.header, request.header_value);
    request_.keep_alive(false);
    request_.prepare_payload();

    error_code not_an_address;
    const auto address = asio::ip::make_address(service_.host, not_an_address);
    if (not_an_address) {
      resolver_.async_resolve(service_.host, service_.port, then([this](const auto& found) {
                                connect({found.begin(), found.end()});
                              }));
    } else {
      connect({{address,
                static_cast<std::uint16_t>(std::stoi(service_.port))}});  // the resolver would start a thread
    }
  }

  void connect(const std::vector<tcp::endpoint>& endpoints) {
    stream_.expires_after(timeout_);
    stream_.async_connect(endpoints, then([this](const tcp::endpoint&) { send(); }));
  }

  void send() {
    ::fcntl(stream_.socket().native_handle(), F_SETFD, FD_CLOEXEC);  // the worker starts runners meanwhile
    http::async_write(stream_, request_, then([this](std::size_t) { receive(); }));
  }

  void receive() {
    buffer_.clear();
    parser_ = std::make_unique<http::response_parser<http::string_body>>();
    parser_->body_limit(kLargestBody);
    http::async_read(
        stream_, buffer_, *parser_, then([this](std::size_t) {
          const auto& response = parser_->get();
          finish({response.result_int(), response.body(), std::string(response[http::field::etag])}, {});
        }));
  }

  void finish(const Reply& answer, error_code error) {
    stream_.close();
    const Assessment assessment = source_->judge(answer);
    if (assessment.kind == Assessment::Kind::notice) {
      on_notice_();
      return;
    }
    ask_at(started_ + assessment.period);
    if (assessment.kind == Assessment::Kind::unexpected) report(answer, error);
  }

  void report(const Reply& answer, error_code error) {
    std::string cause = error ? error.message() : "status " + std::to_string(answer.status);
    if (error == boost::beast::error::timeout) cause = "no answer in time";
    if (answer.status == static_cast<unsigned>(http::status::ok))
      cause = "an answer that cannot be understood";
    if (!reported_.insert(cause).second) return;
    const std::string target(request_.target());
    on_problem_("a notice from " + std::string(source_->name()) + " may be missed: http://" +
                service_.authority + target.substr(0, target.find('?')) + ": " + cause + "; trying again");
  }

  ServiceAddress service_;
  std::unique_ptr<Source> source_;
  std::function<void()> on_notice_;
  std::function<void(const std::string&)> on_problem_;
  std::set<std::string> reported_;
  bool stopped_ = false;

  asio::steady_timer timer_;
  tcp::resolver resolver_;
  boost::beast::tcp_stream stream_;
  Clock::time_point started_;
  std::chrono::seconds timeout_{};
  http::request<http::empty_body> request_;
  boost::beast::flat_buffer buffer_{kLargestBody};
  std::unique_ptr<http::response_parser<http::string_body>> parser_;
};

class PollingWatcher final : public Watcher {
 public:
  explicit PollingWatcher(std::shared_ptr<Poller> poller) : poller_(std::move(poller)) {
    poller_->ask_at(Clock::now());
  }
  ~PollingWatcher() override { poller_->stop(); }

 private:
  std::shared_ptr<Poller> poller_;
};

}  // namespace

std::unique_ptr<Watcher> watch_for_notice(asio::io_context& loop, Cloud cloud,
                                          std::optional<std::string> base_url,
                                          std::function<void()> on_notice,
                                          std::function<void(const std::string&)> on_problem) {
  return std::make_unique<PollingWatcher>(std::make_shared<Poller>(
      loop, service_at(std::move(base_url).value_or(kMetadataService)),
      make_source(cloud, asio::ip::host_name()), std::move(on_notice), std::move(on_problem)));
}

}  // namespace ratchet::notices

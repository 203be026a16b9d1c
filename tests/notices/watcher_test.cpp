#include "notices/watcher.hpp"

#include <boost/asio/ip/host_name.hpp>

#include "notices/mock_clouds.hpp"
#include "notices/sources.hpp"
#include "support/catch.hpp"

namespace {

using namespace std::chrono_literals;
using ratchet::notices::Assessment;
using ratchet::notices::Cloud;
using ratchet::notices::make_source;
using ratchet::notices::watch_for_notice;

/// Every watcher here is aimed at this rig's own mock.
struct Rig {
  boost::asio::io_context loop;
  MockService service{loop};
  std::unique_ptr<ratchet::notices::Watcher> watcher;
  int notices = 0;
  std::vector<std::string> problems;

  void watch(Cloud cloud, const std::string& url) {
    watcher = watch_for_notice(
        loop, cloud, url, [this] { ++notices; },
        [this](const std::string& line) { problems.push_back(line); });
  }
  void watch(Cloud cloud) { watch(cloud, service.url()); }

  void run_until(const std::function<bool()>& holds) {
    const auto deadline = std::chrono::steady_clock::now() + 2min;
    while (!holds()) {
      if (loop.run_one_until(deadline) == 0) FAIL("the condition never held");
    }
  }
  void await_calls(std::size_t count) {
    run_until([&] { return service.calls().size() >= count; });
  }
  void await_notice() {
    run_until([&] { return notices > 0; });
  }

  /// True if the watcher leaves the loop without work.
  bool comes_to_rest() {
    service.stop();
    loop.run_for(1min);
    return loop.stopped();
  }
};

}  // namespace

TEST_CASE_METHOD(Rig, "AWS: any instance action is a notice, given once") {
  service.serve(MockAws{.action = GENERATE("terminate", "stop", "hibernate")});
  watch(Cloud::aws);
  await_notice();
  CHECK(comes_to_rest());
  CHECK(notices == 1);
  CHECK(problems.empty());
}

TEST_CASE_METHOD(Rig, "AWS: an expired token is renewed without complaint") {
  MockAws aws;
  service.serve(std::ref(aws));
  watch(Cloud::aws);
  await_calls(2);
  CHECK(notices == 0);
  aws = {.token = 2, .action = "terminate"};
  await_notice();
  REQUIRE(service.calls().size() == 5);
  CHECK(service.calls()[3]->is("PUT /latest/api/token"));
  CHECK(problems.empty());
}

TEST_CASE_METHOD(Rig, "GCP: a VM that was preempted before the watching began gets its notice") {
  service.serve(MockGcp{.preempted = true});
  watch(Cloud::gcp);
  await_notice();
  CHECK(service.calls().size() == 1);
}

TEST_CASE_METHOD(Rig, "GCP: waits go on until the value changes") {
  MockGcp gcp;
  service.serve(std::ref(gcp));
  watch(Cloud::gcp);
  await_calls(2);
  REQUIRE(gcp.waiting != nullptr);
  gcp.end_wait();
  await_calls(3);
  REQUIRE(gcp.waiting != nullptr);
  CHECK(notices == 0);
  gcp.preempted = true;
  gcp.end_wait();
  await_notice();
  CHECK(problems.empty());
}

TEST_CASE_METHOD(Rig, "GCP: a change between two requests is not missed") {
  MockGcp gcp;
  service.serve(std::ref(gcp));
  watch(Cloud::gcp);
  await_calls(1);
  gcp.preempted = true;
  await_notice();
  CHECK(service.calls().size() == 2);
  CHECK(problems.empty());
}

TEST_CASE_METHOD(Rig, "GCP: after a broken wait the value is read afresh") {
  MockGcp gcp;
  service.serve(std::ref(gcp));
  watch(Cloud::gcp);
  await_calls(2);
  REQUIRE(gcp.waiting != nullptr);
  gcp.waiting->socket.close();
  gcp.preempted = true;
  await_notice();
  CHECK(service.calls().back()->is("GET /computeMetadata/v1/instance/preempted"));
}

TEST_CASE_METHOD(Rig, "Azure: only a preemption of this VM is a notice") {
  MockAzure azure;
  azure.schedule("Preempt", R"("sweep_30", "sweep_4")");
  azure.schedule("Freeze", R"("sweep_3")");
  service.serve(std::ref(azure));
  watch(Cloud::azure);
  await_calls(3);
  CHECK(notices == 0);
  azure.schedule("Preempt", R"("sweep_5", "Sweep_3")");
  await_notice();
  CHECK(problems.empty());
}

TEST_CASE_METHOD(Rig, "Azure: the host's name stands in while the VM's cannot be had") {
  MockAzure azure{.name = ""};
  azure.schedule("Preempt", '"' + boost::asio::ip::host_name() + '"');
  service.serve(azure);
  watch(Cloud::azure);
  await_notice();
  REQUIRE(problems.size() == 1);
  CHECK_THAT(problems[0], Says("/metadata/instance/compute/name: status 429"));
}

TEST_CASE_METHOD(Rig, "each kind of problem is reported once, and the notice still comes") {
  watch(Cloud::gcp);
  run_until([&] { return !problems.empty(); });
  service.serve([](Call& call) { call.answer(503); });
  await_calls(2);
  service.serve([](Call& call) { call.answer(200, "<html>TRUE</html>"); });
  await_calls(4);
  CHECK(notices == 0);
  service.serve(MockGcp{.preempted = true});
  await_notice();
  REQUIRE(problems.size() == 3);
  CHECK_THAT(problems[0], Says("a notice from GCP may be missed: " + service.url()) && Says("refused"));
  CHECK_THAT(problems[1], Says("status 503"));
  CHECK_THAT(problems[2], Says("cannot be understood"));
}

TEST_CASE_METHOD(Rig, "a service that is silent, is not HTTP or says too much is tried again") {
  const std::string reply = GENERATE(std::string(), std::string("SSH-2.0\r\n\r\n"),
                                     "HTTP/1.1 200 OK\r\n\r\n" + std::string(1 << 20, 'x'));
  service.serve([&](Call& call) {
    if (!reply.empty()) call.send(reply);
  });
  watch(Cloud::aws);
  run_until([&] { return !problems.empty(); });
  service.serve(MockAws{.action = "stop"});
  await_notice();
  CHECK(problems.size() == 1);
}

TEST_CASE_METHOD(Rig, "destroying the watcher stops it") {
  service.serve(MockGcp());
  watch(Cloud::gcp);
  await_calls(GENERATE(0U, 1U, 2U));
  watcher.reset();
  CHECK(comes_to_rest());
  CHECK(notices == 0);
  CHECK(problems.empty());
}

TEST_CASE_METHOD(Rig, "a callback may destroy the watcher") {
  if (GENERATE(false, true)) service.serve(MockGcp{.preempted = true});
  watcher = watch_for_notice(
      loop, Cloud::gcp, service.url(), [&] { watcher.reset(); },
      [&](const std::string&) { watcher.reset(); });
  run_until([&] { return watcher == nullptr; });
  CHECK(comes_to_rest());
}

TEST_CASE_METHOD(Rig, "a URL may have a host name and a path") {
  service.serve([](Call& call) { call.answer(200, "TRUE\n"); });
  watch(Cloud::gcp, "http://localhost:" + service.port() + "/mock/");
  await_notice();
  CHECK(service.calls()[0]->is("GET /mock/computeMetadata/v1/instance/preempted"));
  CHECK(service.calls()[0]->has_header("Host: localhost:" + service.port()));
}

// The loop never runs here, so nothing would be contacted even if one of these were accepted.
TEST_CASE_METHOD(Rig, "a bad URL is refused at once") {
  for (const char* url : {"", "127.0.0.1:80", "https://127.0.0.1", "http://", "http://127.0.0.1:0",
                          "http://127.0.0.1:65536", "http://127.0.0.1:x", "http://me@127.0.0.1",
                          "http://127.0.0.1/a b", "http://127.0.0.1/?a=b", "http://[::1"}) {
    CHECK_THROWS_AS(watch(Cloud::aws, url), std::invalid_argument);
  }
}

TEST_CASE("each cloud is asked at the pace that its vendor gives") {
  const auto aws = make_source(Cloud::aws, "host");
  CHECK(aws->judge({200, "token"}).period == 0s);
  CHECK(aws->judge({404}).period == 5s);

  const auto azure = make_source(Cloud::azure, "host");
  CHECK(azure->judge({200, "vm"}).period == 0s);
  CHECK(azure->request().timeout > 2min);
  CHECK(azure->judge({200, R"({"Events": []})"}).period == 1s);
  CHECK(azure->request().timeout < 30s);
}

TEST_CASE("no wrong answer is a notice, or makes the watcher spin") {
  const Cloud cloud = GENERATE(Cloud::aws, Cloud::gcp, Cloud::azure);
  const unsigned status = GENERATE(0U, 200U, 302U, 401U, 404U, 500U);
  for (const char* body :
       {"", "word", "FALSE", "a\r\nX-Header: b", "[1]", "null", "{", R"({"action":1,"Events":{}})",
        R"({"Events":[1,null,{"EventType":"Preempt"},{"EventType":"Preempt","Resources":[1]}]})"}) {
    CAPTURE(cloud, status, body);
    const auto source = make_source(cloud, "host");
    int without_pause = 0;
    for (int i = 0; i < 6; ++i) {
      const Assessment assessment = source->judge({status, body});
      without_pause = assessment.period == 0s ? without_pause + 1 : 0;
      CHECK(assessment.kind != Assessment::Kind::notice);
      CHECK(without_pause < 2);
      CHECK(source->request().header_value.find('\n') == std::string::npos);
    }
  }
}

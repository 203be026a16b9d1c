#pragma once

#include <string>

#include "notices/mock_service.hpp"

// Each cloud's metadata service, as its vendor documents it.

/// With tokens required.
struct MockAws {
  int token = 1;  ///< only the newest is valid
  std::string action;

  void operator()(Call& call) const {
    const std::string valid = "AQAEA" + std::to_string(token) + "==";
    if (call.is("PUT /latest/api/token")) {
      call.answer(call.has_header("X-aws-ec2-metadata-token-ttl-seconds: 21600") ? 200 : 400, valid);
    } else if (!call.has_header("X-aws-ec2-metadata-token: " + valid)) {
      call.answer(401);
    } else if (call.is("GET /latest/meta-data/spot/instance-action") && !action.empty()) {
      call.answer(200, R"({"action": ")" + action + R"(", "time": "2030-01-02T03:04:05Z"})");
    } else {
      call.answer(404, "<html>404 - Not Found</html>");
    }
  }
};

struct MockGcp {
  bool preempted = false;
  Call* waiting = nullptr;

  std::string etag() const { return preempted ? "b7e1" : "a3f0"; }
  void tell(Call& call) const { call.answer(200, preempted ? "TRUE" : "FALSE", "ETag: " + etag() + "\r\n"); }

  /// The value has changed, or `timeout_sec` is over.
  void end_wait() { tell(*std::exchange(waiting, nullptr)); }

  void operator()(Call& call) {
    const bool is_stale = call.has("last_etag=") && !call.has("last_etag=" + etag());
    if (!call.has_header("Metadata-Flavor: Google")) {
      call.answer(403);
    } else if (!call.has("GET /computeMetadata/v1/instance/preempted")) {
      call.answer(404);
    } else if (call.has("?wait_for_change=true") && !is_stale) {
      waiting = &call;
    } else {
      tell(call);
    }
  }
};

struct MockAzure {
  std::string name = "sweep_3";
  std::string events;

  void schedule(const std::string& type, const std::string& resources) {
    events += std::string(events.empty() ? "" : ", ") + R"({"EventId": "0F2C", "EventType": ")" + type +
              R"(", "ResourceType": "VirtualMachine", "Resources": [)" + resources +
              R"(], "EventStatus": "Scheduled", "NotBefore": "Wed, 02 Jan 2030 03:04:05 GMT"})";
  }

  void operator()(Call& call) const {
    if (!call.has_header("Metadata: true")) {
      call.answer(400);
    } else if (call.is("GET /metadata/scheduledevents?api-version=2020-07-01")) {
      call.answer(200, R"({"DocumentIncarnation": 1, "Events": [)" + events + "]}");
    } else if (call.is("GET /metadata/instance/compute/name?api-version=2021-02-01&format=text")) {
      call.answer(name.empty() ? 429 : 200, name);
    } else {
      call.answer(404);
    }
  }
};

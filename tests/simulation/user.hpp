#pragma once

#include <optional>
#include <vector>

#include "simulate/cluster.hpp"
#include "simulation/dice.hpp"
#include "simulation/scenario.hpp"

namespace ratchet::simulation {

/// Gives `ratchet set` and `ratchet trial` commands, one at a time. Like those, it asks until it has an
/// answer, and edits the folder itself while there is no head.
class User {
 public:
  User(const Scenario& scenario, simulate::Cluster& cluster, std::uint64_t seed)
      : scenario_(scenario), cluster_(cluster), dice_(seed), left_(scenario.request_count) {}

  /// Call it after any event. Now and then it begins a command.
  void consider(double chance);

  bool is_asking() const { return asking_.has_value(); }
  /// Those that were acknowledged, and those that were refused, each in their order.
  const std::vector<core::RequestRecord>& acknowledged() const { return acknowledged_; }
  const std::vector<core::RequestRecord>& refused() const { return refused_; }

 private:
  core::RequestRecord draw();
  std::vector<std::string> draw_assignments();
  void ask(std::uint64_t token);
  void on_reply(std::uint64_t token, simulate::Head::Reply reply);

  const Scenario& scenario_;
  simulate::Cluster& cluster_;
  Dice dice_;
  std::int64_t left_;
  std::optional<core::RequestRecord> asking_;
  std::int64_t copies_ = 0;  ///< of requests, that were sent to a head
  std::vector<core::RequestRecord> acknowledged_;
  std::vector<core::RequestRecord> refused_;
};

}  // namespace ratchet::simulation

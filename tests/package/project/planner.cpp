#include <iostream>

#include <ratchet/scheduler.hpp>
#include <ratchet/searcher.hpp>

int main() {
  const ratchet::Space space{{{.name = "x", .domain = ratchet::Int{.low = 4, .high = 5}}}};
  const auto searcher = ratchet::make_searcher({.type = ratchet::SearchType::grid}, space, 0);
  const auto scheduler =
      ratchet::make_scheduler({.type = ratchet::SchedulerType::asha, .grace_period = 8}, space, 0);
  std::cout << searcher->suggest({}).value().contains("x") << ' ' << scheduler->next_decision({}, 0) << '\n';
}

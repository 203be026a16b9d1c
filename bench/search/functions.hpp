#pragma once

#include <functional>
#include <string>
#include <vector>

#include <ratchet/space.hpp>

namespace ratchet::bench {

/// A function to minimise. Regret is its value less `optimum`.
struct Function {
  std::string name;
  Space space;
  std::function<double(const Config&)> value;
  double optimum = 0;
  int budget = 0;
};

/// Those on which the peers were measured.
std::vector<Function> shared_functions();
/// Of other shapes, to tell a better searcher from one that only suits the first five.
std::vector<Function> further_functions();

}  // namespace ratchet::bench

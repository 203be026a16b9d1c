#include <cmath>

#include <ratchet/trainable.hpp>

int main(int argc, char** argv) {
  return ratchet::serve(argc, argv, [](const ratchet::Config& config) -> ratchet::Metrics {
    return {{"height", std::pow(config.get<double>("x") - 3, 2)}};
  });
}

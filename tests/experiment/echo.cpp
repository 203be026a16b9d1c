// Prints an experiment file's settings as they would run, or its mistakes. Further arguments are overrides.
#include <iostream>

#include "experiment/settings.hpp"

int main(int argc, char** argv) {
  if (argc < 2) return 1;
  try {
    const auto experiment =
        ratchet::Experiment::load(argv[1], {argv + 2, argv + argc}, ratchet::Experiment::Purpose::run);
    std::cout << ratchet::experiment::to_yaml(experiment);
    return 0;
  } catch (const ratchet::InputError& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}

#include <iostream>

#include <ratchet/tune.hpp>

class Parabola : public ratchet::Trainable {
 public:
  void setup(const ratchet::Config& config) override { x_ = config.get<int>("x"); }

  ratchet::Metrics step() override {
    if (x_ == 5) throw ratchet::Infeasible();
    return {{"height", (x_ - 3) * (x_ - 3)}, {"done", iteration() == 1}};
  }

 private:
  int x_ = 0;
};

int main(int argc, char** argv) {
  const ratchet::Results results = ratchet::tune<Parabola>(argc, argv, ratchet::Experiment::load(argv[1]));
  std::cout << results.best().config.to_json() << ' ' << results.trials().at(0).iteration << '\n';
}

// The smallest useful trainable: noisy gradient descent with momentum, down a narrow valley.

#include <array>
#include <fstream>
#include <iomanip>
#include <random>

#include <ratchet/trainable.hpp>

class Quadratic : public ratchet::Trainable {
 public:
  void setup(const ratchet::Config& config) override {
    lr_ = config.get<double>("lr");
    momentum_ = config.get("momentum", 0.0);
    random_.seed(seed());
  }

  ratchet::Metrics step() override {
    double loss = 0;
    for (Axis& axis : axes_) {
      const double gradient = axis.curvature * axis.position + std::normal_distribution(0.0, 0.01)(random_);
      axis.velocity = momentum_ * axis.velocity - lr_ * gradient;
      axis.position += axis.velocity;
      loss += axis.curvature * axis.position * axis.position / 2;
    }
    if (loss > 1e12) throw ratchet::Infeasible("the descent diverged");
    return {{"loss", loss}};
  }

  // Everything that a later step depends on is saved: velocities and the random generator too.
  void save(const std::filesystem::path& dir) override {
    std::ofstream file(dir / "state.txt");
    file << std::setprecision(17) << random_;
    for (const Axis& axis : axes_) file << '\n' << axis.position << ' ' << axis.velocity;
    if (!file.flush()) throw std::runtime_error("cannot write state.txt");
  }

  void load(const std::filesystem::path& dir) override {
    std::ifstream file(dir / "state.txt");
    file >> random_;
    for (Axis& axis : axes_) file >> axis.position >> axis.velocity;
    if (!file) throw std::runtime_error("cannot read state.txt");
  }

 private:
  struct Axis {
    double curvature;
    double position = 1;
    double velocity = 0;
  };

  double lr_ = 0;
  double momentum_ = 0;
  std::array<Axis, 2> axes_{{{.curvature = 0.1}, {.curvature = 10}}};
  std::mt19937_64 random_;
};

int main(int argc, char** argv) { return ratchet::serve<Quadratic>(argc, argv); }

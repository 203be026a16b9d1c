// Fits a line to noisy points. Put your own model into the four hooks.

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <random>

#include <ratchet/trainable.hpp>

class Line : public ratchet::Trainable {
 public:
  // Builds the model and loads the data.
  void setup(const ratchet::Config& config) override {
    lr_ = config.get<double>("lr");
    momentum_ = config.get<double>("momentum");
    random_.seed(seed());
  }

  // Trains for one iteration, such as an epoch.
  ratchet::Metrics step() override {
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (int point = 0; point < 10; ++point) {
      const double x = uniform(random_);
      const double y = 3 * x + uniform(random_) / 2;
      velocity_ = momentum_ * velocity_ - lr_ * (slope_ * x - y) * x;
      slope_ += velocity_;
    }
    return {{"loss", (slope_ - 3) * (slope_ - 3)}};
  }

  // Writes all that later steps depend on. `ratchet validate` tells if something is missing.
  void save(const std::filesystem::path& dir) override {
    std::ofstream file(dir / "state.txt");
    file << std::setprecision(17) << slope_ << ' ' << velocity_ << ' ' << random_ << '\n';
    if (!file.flush()) throw std::runtime_error("cannot write state.txt");
  }

  // Comes after setup, when a trial resumes.
  void load(const std::filesystem::path& dir) override {
    std::ifstream file(dir / "state.txt");
    if (!(file >> slope_ >> velocity_ >> random_)) throw std::runtime_error("cannot read state.txt");
  }

 private:
  double lr_ = 0;
  double momentum_ = 0;
  double slope_ = 0;
  double velocity_ = 0;
  std::mt19937_64 random_;
};

int main(int argc, char** argv) { return ratchet::serve<Line>(argc, argv); }

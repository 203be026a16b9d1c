#include "script/optimiser_use.hpp"

#include <sstream>

#include <fmt/format.h>

#include "support/catch.hpp"

namespace ratchet::script {
namespace {

std::string lost_by(const std::string& source) {
  std::vector<std::string> lines;
  std::istringstream stream(source);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  const std::vector<std::string> parameters{"optim.learning-rate", "step", "momentum", "b2", "dropout"};
  return fmt::format("{}", fmt::join(optimiser_use_of(lines, parameters).lost, " "));
}

const std::string kLoads = "\nopt.load_state_dict(saved['opt'])\n";

TEST_CASE("a restored optimiser has its old options") {
  const std::string source = GENERATE(
      as<std::string>(), kLoads, kLoads + "print(opt.param_groups[0]['lr'])",
      "trainer.fit(model, data, ckpt_path='last')", "trainer.train(resume_from_checkpoint=last)",
      "import keras\nmodel = keras.saving.load_model(path)", "fit(callbacks=[BackupAndRestore(out)])",
      "optD.load_state_dict(saved)", kLoads + "print(saved['param_groups'])",
      "first.load_state_dict(saved['optimizer'])", kLoads + "for g in opt.param_groups: g['lr'] *= 0.1");
  CAPTURE(source);
  CHECK(lost_by(source) == "optim.learning-rate");
}

TEST_CASE("a parameter is followed to the option that it sets") {
  const std::string sets_rate = kLoads + "for g in opt.param_groups: g['lr'] = args.step\n";
  CHECK(lost_by(kLoads + "SGD(weights, lr=args.step, momentum=config['momentum'])") ==
        "momentum optim.learning-rate step");
  CHECK(lost_by(sets_rate + "SGD(weights, momentum=float(config.get('momentum', 0.9)))") == "momentum");
  CHECK(lost_by(sets_rate + "SGD(weights, lr=args.step, momentum=args.momentum)") == "momentum");
  CHECK(lost_by(sets_rate + "Adam(weights, betas=(0.9, args.b2))") == "b2");
  CHECK(lost_by(sets_rate + "BatchNorm1d(8, momentum=args.momentum)\nDropout(args.dropout ** 2)").empty());
}

TEST_CASE("a restored scheduler has its old options") {
  const std::string sets_rate = kLoads + "for g in opt.param_groups: g['lr'] = rate\n";
  const std::string loads = sets_rate + "scheduler.load_state_dict(saved)\n";
  CHECK(lost_by(loads + "StepLR(opt, 5, gamma=args.b2)") == "b2");
  CHECK(lost_by(loads + "StepLR(opt, 5, gamma=args.b2)\nscheduler.gamma = args.b2").empty());
  CHECK(lost_by(loads + "LambdaLR(opt, lambda epoch: args.b2 ** epoch)").empty());
  CHECK(lost_by(sets_rate + "StepLR(opt, 5, gamma=args.b2)").empty());
}

TEST_CASE("nothing is lost if the optimiser is new, or is given its options again") {
  const std::string source =
      GENERATE(as<std::string>(), "model.load_state_dict(saved)\nSGD(weights, lr=args.step)",
               "trainer.fit(model, ckpt_path=None)", "booster.load_model(path)",
               "import keras\nkeras.saving.load_model(path, compile=False)",
               "import keras\nmodel.load_weights(path)\nmodel.optimizer.learning_rate = rate",
               kLoads + "for group in opt.param_groups:\n  group.update(options)",
               kLoads + "opt.param_groups[0].update(lr=rate)",
               kLoads + "for group in opt.param_groups: group['lr'], group['momentum'] = rate, 0.9",
               "opt.load_state_dict({**saved, 'param_groups': opt.state_dict()['param_groups']})",
               "import ratchet.lightning\ntrainer.fit(model, ckpt_path=ratchet.lightning.resume_from())");
  CAPTURE(source);
  CHECK(lost_by(source).empty());
}

}  // namespace
}  // namespace ratchet::script

#include "script/final_weights.hpp"

#include <sstream>

#include "support/catch.hpp"

namespace ratchet::script {
namespace {

using enum CodeTraits::FinalWeights;

CodeTraits::FinalWeights weights_of(const std::string& source) {
  std::vector<std::string> lines;
  std::istringstream stream(source);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return final_weights_of(lines);
}

TEST_CASE("code that keeps only its best value saves its last weights") {
  const std::string source =
      GENERATE("best = min(best, val_loss)\njson.dump({'best': best}, file)\nsave(model)",
               "if loss < best_loss:\n  best_loss, best_epoch, waited = loss, epoch, 0\n  "
               "print('best_model')\nelse:\n  waited += 1",
               "if norm > 5:\n  norm = 5\nright = logits.argmax(1) == labels",
               "model.load_weights('pretrained.h5')\nmodel.fit(x, y)",
               "losses.append(loss)\nprint(losses.index(min(losses)))",
               "if loss < best_loss:\n  best_loss, best_epoch = (loss, epoch)",
               "if loss > previous:\n  break\nprevious = loss",
               "stopper = EarlyStopping(patience=3, restore_best_weights=False)");
  CAPTURE(source);
  CHECK(weights_of(source) == last);
}

TEST_CASE("weights that are chosen as the best may be so by any measure") {
  const std::string source = GENERATE(
      "model.load_state_dict(best_state)", "if best_state is not None:\n  model.load_state_dict(best_state)",
      "if __name__ == '__main__':\n  best_model.save(out)", "def main():\n  save(best_model)\nmain()",
      "EarlyStopping(restore_best_weights=True)");
  CAPTURE(source);
  CHECK(weights_of(source) == chosen);
}

TEST_CASE("code that may keep better weights leaves them in doubt") {
  const std::string source = GENERATE(
      "runs.append((loss, w))\nw = min(runs)[1]", "runs[loss] = w\nw = runs[min(runs)]",
      "errors.append(loss)\nw = snapshots[np.argsort(errors)[0]]", "cp $(ls m_* | sort | head -1) out",
      "if loss > previous:\n  break\nw, previous = candidate, loss",
      "for epoch in range(best_epoch + 1):", "def fit():\n  return best_model", "save(best_val_model, out)",
      "if loss < lowest:\n  lowest = loss\n  torch.save(model, 'checkpoint.pt')",
      "if loss < lowest: lowest, champion = loss, copy(model, deep)", "_, model = min(history, key=first)",
      "if [ $loss -lt $lowest ]; then lowest=$loss; kept=$w; fi", "ema = copy.deepcopy(model.state_dict())",
      "model.fit(x, y)\nmodel.load_weights(path)", "trainer.fit(model)\ntrainer.test()",
      "EarlyStopping(**settings)", "params = {'early_stopping_round': 5}",
      "xgboost.train(params, early_stopping_rounds=10)");
  CAPTURE(source);
  CHECK(weights_of(source) == unknown);
}

}  // namespace
}  // namespace ratchet::script

#include "experiment/foreign/recognition.hpp"

#include <ratchet/experiment.hpp>

#include "experiment/document/wording.hpp"
#include "experiment/foreign/shell_text.hpp"

namespace ratchet::experiment {

void refuse_wandb_sweep(const document::Node& root, const std::filesystem::path& path) {
  const auto has = [&](std::string_view key) { return root.find(key) != nullptr; };
  if (!has("parameters") || !(has("method") || has("program")) || has("space") || has("trainable")) return;
  throw InputError(document::one_line(path.string() +
                                      " is a Weights & Biases sweep; this writes it as an experiment file: "
                                      "ratchet init --from " +
                                      as_shell_text(path.string())));
}

void refuse_katib_experiment(const document::Node& root, const std::filesystem::path& path) {
  const document::Entry* version = root.find("apiVersion");
  const document::Entry* kind = root.find("kind");
  if (version == nullptr || !version->value->text.starts_with("kubeflow.org/") || kind == nullptr ||
      kind->value->text != "Experiment")
    return;
  throw InputError(
      document::one_line(path.string()) +
      " is a Katib experiment, which Ratchet cannot convert; write an experiment file with these keys\n"
      "  objective           `metric`, and `mode: min` or `max`\n"
      "  parameters          `space`, as in lr: {type: float, low: 0.01, high: 0.1}\n"
      "  algorithm           `search`: bayes, tpe, sobol, random or grid\n"
      "  earlyStopping       `scheduler`: median, asha or auto\n"
      "  maxTrialCount       `num_samples`\n"
      "  parallelTrialCount  `max_concurrent`\n"
      "  trialTemplate       `command` and `image`, with {lr} for ${trialParameters.lr}\n"
      "  metricsCollector    `metrics`, as in loss: 'loss=(\\S+)'\n"
      "to run its trials on Kubernetes, add --cluster and a file with `provider: {type: kubernetes}`");
}

}  // namespace ratchet::experiment

# Accuracy against latency. `./dev demo tradeoff` runs it while killing its workers.
trainable: ./fashion_mnist
objectives: {mean_accuracy: max, latency_ms: min}
require: {mean_accuracy: {at_least: 0.7}}
num_samples: 16
space:
  channels: {type: int, low: 1, high: 32, log: true}
  lr: {type: float, low: 3e-3, high: 0.2, log: true}
  lr_decay: 0.92
  batches_per_iteration: 100
  measure_latency: true
search: bayes
scheduler: auto
stop: {training_iteration: 8}

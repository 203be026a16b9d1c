# A sweep that is small enough for two cores. `./dev demo` runs it while killing its workers.
trainable: ./fashion_mnist
metric: mean_accuracy
mode: max
num_samples: 12
space:
  lr: {type: float, low: 3e-3, high: 0.4, log: true}
  momentum: {type: float, low: 0, high: 0.95}
  lr_decay: 0.92
  batches_per_iteration: 100
search: bayes
scheduler: auto
stop: {training_iteration: 16}
checkpoint: {every: 1}

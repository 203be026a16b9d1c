trainable: ./quadratic
metric: loss
mode: min
num_samples: 30
space:
  lr: {type: float, low: 1e-4, high: 0.15, log: true}
  momentum: {type: float, low: 0, high: 0.99}
search: bayes
scheduler: {type: asha, grace_period: 10, reduction_factor: 3}
stop: {training_iteration: 90}

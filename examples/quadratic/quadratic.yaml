trainable: ./quadratic
metric: loss
mode: min
num_samples: 30
space:
  lr: {type: float, low: 1e-4, high: 0.15, log: true}
  momentum: {type: float, low: 0, high: 0.99}
search: bayes
scheduler: auto
stop: {training_iteration: 90}

metric: loss
mode: min
num_samples: 20
space:
  lr: {type: float, low: 1e-4, high: 0.3, log: true}
  momentum: {type: float, low: 0, high: 0.95}
search: bayes
scheduler: auto
stop: {training_iteration: 27}

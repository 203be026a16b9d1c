metric: loss
mode: min
num_samples: 20
space:
  lr: {type: float, low: 1e-4, high: 0.3, log: true}
  momentum: {type: float, low: 0, high: 0.95}
search: bayes
scheduler: {type: asha, grace_period: 3, reduction_factor: 3}
stop: {training_iteration: 27}

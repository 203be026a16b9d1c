name: ties
trainable: [python3, train.py]
metric: loss
mode: min
seed: 1
num_samples: 12
space:
  rate: 0.5
  unused: {type: float, low: 0, high: 1}
search: bayes
scheduler: {type: asha, variant: promote, grace_period: 1, reduction_factor: 3}
stop: {training_iteration: 9}
checkpoint: {every: 1}
worker_timeout: 60s

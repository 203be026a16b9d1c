name: kept
trainable: [python3, train.py]
metric: loss
mode: min
seed: 1
num_samples: 9
space:
  rate: {type: float, low: 0.01, high: 0.9, log: true}
  kind: {type: choice, values: [plain, é]}
scheduler: {type: asha, grace_period: 2, reduction_factor: 2}
stop: {training_iteration: 8}
checkpoint: {every: 1}
worker_timeout: 60s

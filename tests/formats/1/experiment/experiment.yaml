name: kept
trainable: [python3, train.py]
metric: loss
mode: min
score: best
num_samples: 9
seed: 1
space:
  rate: {type: float, low: 0.01, high: 0.9, log: true}
  kind: {type: choice, values: [plain, "é"]}
search: {type: bayes}
scheduler: {type: asha, grace_period: 2, reduction_factor: 2, max_t: 8, brackets: 1, variant: stop, advice: true}
stop:
  training_iteration: {at_least: 8}
resources: {cpu: 1, gpu: 0}
max_failures: 3
checkpoint: {every: 1, keep: 2}
on_timeout: fail
reuse_runners: true
worker_timeout: 1m

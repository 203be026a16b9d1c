name: ties
trainable: [python3, train.py]
metric: loss
mode: min
score: best
num_samples: 12
seed: 1
space:
  rate: 0.5
  unused: {type: float, low: 0, high: 1, log: false}
search: {type: bayes}
scheduler: {type: asha, grace_period: 1, reduction_factor: 3, max_t: 9, brackets: 1, variant: promote, advice: true}
stop:
  training_iteration: {at_least: 9}
resources: {cpu: 1, gpu: 0}
max_failures: 3
checkpoint: {every: 1, keep: 2}
on_timeout: fail
reuse_runners: true
worker_timeout: 1m

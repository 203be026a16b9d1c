trainable: [python3, train.py]
metric: accuracy
mode: max
num_samples: 20
space:
  lr: {type: float, low: 1e-4, high: 0.1, log: true}
  width: {type: int, low: 8, high: 128, log: true}
  dropout: {type: float, low: 0, high: 0.5}
scheduler: auto
stop: {training_iteration: 27}
files: [train.py, model.py]

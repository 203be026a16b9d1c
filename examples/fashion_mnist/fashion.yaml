# A full sweep on GPUs. On a machine without one, add: --set resources.gpu=0
trainable: ./fashion_mnist
files: [fashion_mnist]  # remote workers get the program; they need LibTorch and the data
metric: mean_accuracy
mode: max
num_samples: 20
max_concurrent: 12
space:
  lr: {type: float, low: 1e-6, high: 0.4, log: true}
  momentum: {type: float, low: 0, high: 1}
  batches_per_iteration: 50
  data: /usr/share/datasets/fashion-mnist  # or any folder of IDX files, such as KMNIST
search: bayes
scheduler: auto
stop: {training_iteration: 500}
resources: {cpu: 2, gpu: 0.5}
max_failures: 10
checkpoint: {every: 3}

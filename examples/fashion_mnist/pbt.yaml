# Population-based training. Every 2 iterations the worst trials are replaced by clones of the best, with changed
# settings, so the search finds a schedule and not one rate. The network's shape is not in the space: a clone
# loads its parent's weights.
trainable: ./fashion_mnist
metric: mean_accuracy
mode: max
num_samples: 8
space:
  lr: {type: float, low: 1e-3, high: 0.3, log: true}
  momentum: {type: float, low: 0, high: 0.95}
  batches_per_iteration: 100
search: sobol
scheduler: {type: pbt, perturbation_interval: 2}
stop: {training_iteration: 16}

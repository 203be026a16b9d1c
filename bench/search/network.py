"""A small fully connected network in NumPy, quick enough to train thousands of times."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
ITERATIONS = 50
SAMPLES_PER_ITERATION = 512


@dataclass
class Recipe:
    lr: float
    optimiser: str = "sgd"
    one_minus_momentum: float = 0.1
    one_minus_beta2: float = 1e-3
    epsilon: float = 1e-8
    weight_decay: float = 0
    batch: int = 64
    layers: int = 2
    width: int = 48
    activation: str = "relu"
    init_scale: float = 1.4
    dropout: float = 0
    input_noise: float = 0
    cosine: bool = False
    tenth_from: int = ITERATIONS  # the iteration after which the learning rate is a tenth
    rebuilds: bool = False  # its targets are its inputs, not classes

    def lr_at(self, iteration: int) -> float:
        share = (1 + math.cos(math.pi * iteration / ITERATIONS)) / 2 if self.cosine else 1
        return self.lr * share * (0.1 if iteration >= self.tenth_from else 1)


def softmax(scores: Matrix) -> Matrix:
    powers: Matrix = np.exp(scores - scores.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


class Network:
    def __init__(self, recipe: Recipe, inputs: int, outputs: int, random: np.random.Generator) -> None:
        self.recipe, self.random = recipe, random
        shapes = list(itertools.pairwise([inputs, *[recipe.width] * recipe.layers, outputs]))
        # One array holds all parameters, so that an update is a few calls. A layer's last row is its bias.
        ends = np.cumsum([(rows + 1) * columns for rows, columns in shapes])
        self.values, self.slopes, self.first, self.second = np.zeros((4, ends[-1]), np.float32)
        self.layers, self.layer_slopes = (
            [part.reshape(-1, columns) for part, (_, columns) in zip(np.split(whole, ends), shapes)]
            for whole in (self.values, self.slopes)
        )
        for layer, shape in zip(self.layers, shapes):
            layer[:-1] = random.normal(0, recipe.init_scale / math.sqrt(shape[0]), shape)
        self.steps = 0

    def forward(self, x: Matrix, dropout: float = 0) -> tuple[list[Matrix], list[Matrix]]:
        """The input of each layer and then the output; and the derivative of each activation."""
        signals, derivatives = [x], []
        for layer in self.layers[:-1]:
            x = x @ layer[:-1] + layer[-1]
            if self.recipe.activation == "relu":
                x, derivative = np.maximum(x, 0), (x > 0).astype(np.float32)
            else:
                x = np.tanh(x)
                derivative = 1 - x * x
            if dropout:
                kept = (self.random.random(x.shape, np.float32) >= dropout) / np.float32(1 - dropout)
                x, derivative = x * kept, derivative * kept
            signals.append(x)
            derivatives.append(derivative)
        return [*signals, x @ self.layers[-1][:-1] + self.layers[-1][-1]], derivatives

    def learn(self, x: Matrix, targets: Matrix, lr: float) -> None:
        recipe = self.recipe
        if recipe.input_noise:
            x = x + recipe.input_noise * self.random.standard_normal(x.shape, np.float32)
        signals, derivatives = self.forward(x, recipe.dropout)
        error = ((signals[-1] if recipe.rebuilds else softmax(signals[-1])) - targets) / len(x)
        for index in reversed(range(len(self.layers))):
            self.layer_slopes[index][:-1] = signals[index].T @ error
            self.layer_slopes[index][-1] = error.sum(axis=0)
            if index > 0:
                error = error @ self.layers[index][:-1].T * derivatives[index - 1]
        self.slopes += recipe.weight_decay * self.values
        self.steps += 1
        self.first += self.slopes - recipe.one_minus_momentum * self.first
        if recipe.optimiser == "sgd":
            self.values -= lr * self.first
            return
        self.second += recipe.one_minus_beta2 * (self.slopes * self.slopes - self.second)
        mean = recipe.one_minus_momentum / (1 - (1 - recipe.one_minus_momentum) ** self.steps)
        deviation = np.sqrt(self.second / (1 - (1 - recipe.one_minus_beta2) ** self.steps))
        self.values -= lr * mean * self.first / (deviation + recipe.epsilon)

    def train(self, x: Matrix, targets: Matrix, held_out: Matrix) -> Iterator[Matrix]:
        """The outputs for `held_out` after each iteration."""
        for iteration in range(ITERATIONS):
            batches = SAMPLES_PER_ITERATION // self.recipe.batch, self.recipe.batch
            for rows in self.random.integers(len(x), size=batches):
                self.learn(x[rows], targets[rows], self.recipe.lr_at(iteration))
            yield self.forward(held_out)[0][-1]

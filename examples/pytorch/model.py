"""The network and its data, which training and prediction share."""

from typing import Any

import torch
from torch import nn


def make_network(config: dict[str, Any]) -> nn.Module:
    width = config["width"]
    return nn.Sequential(
        nn.Linear(2, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Dropout(config["dropout"]),
        nn.Linear(width, 3),
    )


def spirals(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Points, and the number of the arm that each lies on."""
    random = torch.Generator().manual_seed(seed)
    arms = torch.arange(count) % 3
    radius = torch.rand(count, generator=random)
    angle = 2 * torch.pi * (arms / 3 + radius) + 0.3 * torch.randn(count, generator=random)
    return torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1), arms

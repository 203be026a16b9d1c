"""Compares a clone's rates with those of a run that has had its config from the start."""

import math
import os

import torch
from torch.optim import lr_scheduler as schedulers

from ratchet._optimisers import Beginning, group_options, scheduler_states

SCHEDULES = [
    lambda optimiser, x: schedulers.ConstantLR(optimiser, factor=0.1 * x, total_iters=8),
    lambda optimiser, x: schedulers.LinearLR(optimiser, 0.1 * x, total_iters=4 * x),
    lambda optimiser, x: schedulers.MultiStepLR(optimiser, [4 * x], gamma=0.2 * x),
    lambda optimiser, x: schedulers.CosineAnnealingLR(optimiser, 12, eta_min=0.01),
    lambda optimiser, x: schedulers.OneCycleLR(optimiser, 0.3 * x, total_steps=13, pct_start=0.3 * x),
    lambda optimiser, x: schedulers.LambdaLR(optimiser, lambda step: x / (1 + step)),
    lambda optimiser, x: schedulers.SequentialLR(
        optimiser, [schedulers.LinearLR(optimiser), schedulers.CosineAnnealingLR(optimiser, 9)], [4 * x]
    ),
]


def begin(schedule, x):
    os.environ["RATCHET_CONFIG"] = str(x)
    optimiser = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 0.1 * x, 0.9, weight_decay=x)
    scheduler = schedule(optimiser, x)
    return optimiser, scheduler, Beginning(group_options([optimiser]), scheduler_states([scheduler]))


def train(optimiser, scheduler, steps):
    seen = []
    for _ in range(steps):
        seen += [optimiser.param_groups[0][name] for name in ("lr", "momentum", "weight_decay")]
        optimiser.step()
        scheduler.step()
    return seen


for number, schedule in enumerate(SCHEDULES):
    *parent, saved = begin(schedule, 1)
    train(*parent, 5)
    *clone, beginning = begin(schedule, 2)
    for own, inherited in zip(clone, parent):
        own.load_state_dict(inherited.state_dict())
    beginning.keep(saved.text, clone[:1], clone[1:])
    got, right = train(*clone, 7), train(*begin(schedule, 2)[:2], 12)[15:]
    assert all(map(math.isclose, got, right)), (number, got, right)
    plain = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 0.1)
    beginning = Beginning(group_options([plain]), [])
    plain.load_state_dict(parent[0].state_dict())
    beginning.keep(saved.text, [plain], [])
    assert plain.param_groups[0]["lr"] == 0.1, (number, "a clone with no scheduler", plain.param_groups)
print(len(SCHEDULES), "schedules agree")

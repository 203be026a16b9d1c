"""Makes a Lightning training a trial:

    trainer = Trainer(callbacks=[ratchet.lightning.Callback()])
    trainer.fit(model, ckpt_path=ratchet.lightning.resume_from())
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import random
from typing import TYPE_CHECKING, Any

import numpy
import torch

from ._frameworks import Trainings, from_each_rank, is_on
from ._optimisers import Beginning, group_options, scheduler_states
from ._script import tell_saved

__all__ = ["Callback", "resume_from"]

if TYPE_CHECKING:
    from lightning.pytorch import Callback as _Base
else:
    # Lightning comes as two packages, and a trainer takes only the callbacks of its own.
    _PACKAGES = {"lightning": "lightning.pytorch", "pytorch_lightning": "pytorch_lightning"}
    _installed = [module for name, module in _PACKAGES.items() if importlib.util.find_spec(name)]

    class _Base(*(importlib.import_module(module).Callback for module in _installed or ["lightning"])):
        pass


_FILE = "last.ckpt"
_trainings = Trainings()


def resume_from() -> str | None:
    """The `ckpt_path` for `Trainer.fit`. It is None for a new trial, and outside Ratchet."""
    return str(_trainings.folder() / _FILE) if is_on() and (_trainings.folder() / _FILE).exists() else None


class Callback(_Base):
    """Saves a checkpoint after each validation of `fit`, and reports all that has been logged.

    Without a validation loop it does so after each epoch. It also saves after an epoch that had no
    validation. It skips the sanity check, and outside Ratchet it does nothing. Lightning's checkpoint lacks
    the random generators and the place in the data, so this adds them.
    """

    def __init__(self) -> None:
        self._is_on = False
        self._is_due = False
        self._is_epoch_unsaved = False
        self._random_at_epoch_start: dict[str, Any] = {}
        self._beginning = Beginning([], [])
        self._saving: dict[str, Any] = {}
        self._restored: dict[str, Any] = {}

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        self._is_on = is_on() and stage == "fit"
        for logger in trainer.loggers if self._is_on and trainer.is_global_zero else ():
            _claim_version(logger)
        if not self._is_on:
            return
        self._take_place(trainer, is_last=False)
        # In the logger's folder, which is new in each attempt, it would forget its best model.
        for keeper in trainer.checkpoint_callbacks:
            if getattr(keeper, "monitor", None) and getattr(keeper, "dirpath", "") is None:
                keeper.dirpath = str(_trainings.folder() / "checkpoints")

    def _take_place(self, trainer: Any, is_last: bool) -> None:
        """A save comes after other callbacks have seen a validation, and before they begin an epoch."""
        others = [callback for callback in trainer.callbacks if callback is not self]
        trainer.callbacks = [*others, self] if is_last else [self, *others]

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        if self._is_on:
            self._take_place(trainer, is_last=True)

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        if self._is_on:  # the first epoch's order is drawn before that epoch's hook
            self._random_at_epoch_start = _random_state(trainer)
            self._beginning = Beginning(
                group_options(trainer.optimizers), scheduler_states(_schedulers(trainer))
            )

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        _trainings.finished += self._is_on
        self._is_epoch_unsaved = False

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if not self._is_on:
            return
        self._take_place(trainer, is_last=False)
        if trainer.sanity_checking:
            return
        self._is_due = True
        # At the end of an epoch, schedulers and other callbacks have yet to take in the result.
        if not trainer.is_last_batch and trainer.global_step != trainer.max_steps:
            self._save_and_report(trainer, is_mid_epoch=True)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        self._is_due = self._is_due or (self._is_on and not trainer.enable_validation)

    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        if not self._is_on:
            return
        if self._restored:
            _set_random_state(trainer, self._restored["random"][trainer.global_rank]["now"])
            self._restored = {}
        if self._is_due:
            self._save_and_report(trainer, is_mid_epoch=False)
        elif self._is_epoch_unsaved:
            self._save(trainer, is_mid_epoch=False)
            if trainer.is_global_zero:
                tell_saved()
        self._is_epoch_unsaved = True
        if trainer.current_epoch > 0:
            self._random_at_epoch_start = _random_state(trainer)

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        if self._is_due:
            self._save_and_report(trainer, is_mid_epoch=False)

    def _save_and_report(self, trainer: Any, is_mid_epoch: bool) -> None:
        self._is_due = False
        _trainings.results += 1
        self._save(trainer, is_mid_epoch)
        if trainer.is_global_zero:
            _trainings.report(trainer.callback_metrics)

    def _save(self, trainer: Any, is_mid_epoch: bool) -> None:
        self._is_epoch_unsaved = False
        self._saving = {
            "results": _trainings.results,
            "is_mid_epoch": is_mid_epoch,
            "beginning": self._beginning.text,
            "metrics": dict(
                trainer.callback_metrics
            ),  # a scheduler may read them again before the next validation
            "should_stop": bool(trainer.should_stop),
            "gradients": from_each_rank(_pending_gradients(trainer) if is_mid_epoch else []),
            "random": from_each_rank(
                {"now": _random_state(trainer), "at_epoch_start": self._random_at_epoch_start}
            ),
        }
        trainer.save_checkpoint(trainer.strategy.broadcast(str(_trainings.folder() / _FILE)))
        self._saving = {}

    def on_save_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        if not self._saving:
            return
        checkpoint["ratchet"] = self._saving
        # An epoch that is announced but not begun would be skipped on resuming.
        for counts in checkpoint["loops"]["fit_loop"]["epoch_progress"].values():
            counts["ready"] = counts["started"]

    def on_load_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        if self._is_on and len(checkpoint.get("ratchet", {}).get("random", ())) == trainer.world_size:
            self._restored = checkpoint["ratchet"]
            _trainings.results = self._restored["results"]
            trainer.should_stop = self._restored["should_stop"]

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        if not self._restored:
            return
        self._beginning.keep(self._restored["beginning"], trainer.optimizers, _schedulers(trainer))
        trainer.callback_metrics.update(self._restored["metrics"])
        # A loop that knows that it has restarted reuses the first epoch's order of the data, and skips a step
        # of a ReduceLROnPlateau. Only the loop over batches must know, and only in the middle of an epoch.
        epochs, batches = trainer.fit_loop, trainer.fit_loop.epoch_loop
        for loop in [epochs, batches.val_loop, *([] if self._restored["is_mid_epoch"] else [batches])]:
            loop._restarting = loop._resuming_from_checkpoint = False
        if self._restored["is_mid_epoch"]:
            states = self._restored["random"][trainer.global_rank]
            gradients = self._restored["gradients"][trainer.global_rank]
            for parameter, gradient in zip(pl_module.parameters(), gradients):
                parameter.grad = None if gradient is None else gradient.to(parameter.device)
            self._restored = {}
            self._random_at_epoch_start = states["at_epoch_start"]
            _set_random_state(trainer, states["at_epoch_start"])
            _skip_finished_batches(trainer)
            _set_random_state(trainer, states["now"])


def _schedulers(trainer: Any) -> list[Any]:
    return [config.scheduler for config in trainer.lr_scheduler_configs]


def _claim_version(logger: Any) -> None:
    """Trials that start together may choose the same `lightning_logs/version_N`. Only one keeps it."""
    if not isinstance(getattr(logger, "_version", None), int) or not os.path.isdir(logger.log_dir or ""):
        return
    is_new = True
    while not (is_new and _make_folder(os.path.join(logger.log_dir, ".taken"))):
        logger._version, logger._experiment = logger._version + 1, None
        is_new = _make_folder(logger.log_dir)


def _make_folder(path: str) -> bool:
    try:
        os.makedirs(path)
    except FileExistsError:
        return False
    return True


def _pending_gradients(trainer: Any) -> list[Any]:
    """Those of the batches since the optimiser's last step, which Lightning's checkpoint lacks."""
    module = trainer.lightning_module
    if module.automatic_optimization and not trainer.fit_loop._should_accumulate():
        return []
    return [None if parameter.grad is None else parameter.grad.cpu() for parameter in module.parameters()]


def _loaders(trainer: Any) -> list[Any]:
    combined = trainer.fit_loop._combined_loader
    return [] if combined is None else list(combined.flattened)


def _skip_finished_batches(trainer: Any) -> None:
    """Lightning would begin the data again, unless its loaders have a state of their own."""
    if all(hasattr(loader, "load_state_dict") for loader in _loaders(trainer)):
        return
    for loader in _loaders(trainer):
        for sampler in (
            getattr(owner, "sampler", None) for owner in (loader, getattr(loader, "batch_sampler", None))
        ):
            if sampler is not None and hasattr(sampler, "set_epoch"):
                sampler.set_epoch(trainer.current_epoch)
    batches = iter(trainer.fit_loop._data_fetcher)
    finished = trainer.fit_loop.epoch_loop.batch_progress.current.completed
    for _ in range(finished):
        next(batches)
    batches.fetched -= finished  # Lightning is about to add them


def _generators(trainer: Any) -> list[Any]:
    """Those of the data loaders, which do not exist before the first epoch."""
    return [loader.generator for loader in _loaders(trainer) if getattr(loader, "generator", None)]


def _random_state(trainer: Any) -> dict[str, Any]:
    """It holds only what `torch.load` accepts under `weights_only`."""
    of_numpy: Any = numpy.random.get_state()
    device = trainer.strategy.root_device
    return {
        "python": random.getstate(),
        "numpy": (of_numpy[0], of_numpy[1].tolist(), *of_numpy[2:]),
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state(device) if device.type == "cuda" else None,
        "loaders": [generator.get_state() for generator in _generators(trainer)],
    }


def _set_random_state(trainer: Any, state: dict[str, Any]) -> None:
    random.setstate(state["python"])
    numpy.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"].cpu())
    if state["cuda"] is not None and trainer.strategy.root_device.type == "cuda":
        torch.cuda.set_rng_state(state["cuda"].cpu(), trainer.strategy.root_device)
    for index, generator in enumerate(_generators(trainer)):
        if state["loaders"]:
            generator.set_state(state["loaders"][index].cpu())
        else:
            generator.manual_seed(generator.initial_seed())

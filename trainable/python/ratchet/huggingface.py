"""Makes a training with the Hugging Face `Trainer` a trial:

    trainer = Trainer(model, args, callbacks=[ratchet.huggingface.Callback()])
    trainer.train(resume_from_checkpoint=ratchet.huggingface.resume_from())
"""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Any

from transformers import TrainerCallback
from transformers.trainer_utils import get_last_checkpoint

from ._frameworks import Trainings, from_each_rank, is_on
from ._optimisers import Beginning, group_options, scheduler_states
from ._script import is_script, tell_saved

__all__ = ["Callback", "model_in", "resume_from"]

_RESULTS_FILE = "ratchet_iteration"
_OPTIONS_FILE = "ratchet_options"
_trainings = Trainings()


def _onto_numbered_cpu(storage: Any, device: str) -> Any:
    return storage if device.startswith("cpu:") else None


if is_script():  # Several ranks on the CPU load their optimiser onto `cpu:0`, which PyTorch does not know.
    _serialization: Any = importlib.import_module("torch.serialization")
    _serialization.register_package(997, lambda storage: None, _onto_numbered_cpu)


def _note_options_before_each_load() -> None:
    """The trainer has no hook between making its optimiser and loading that."""
    optimiser_class: Any = importlib.import_module("torch.optim").Optimizer
    load = optimiser_class.load_state_dict

    def load_state_dict(optimiser: Any, state_dict: Any) -> Any:
        options = group_options([optimiser])
        load(optimiser, state_dict)
        optimiser.ratchet_options = options

    optimiser_class.load_state_dict = load_state_dict


if is_script():
    _note_options_before_each_load()


def resume_from() -> str | None:
    """The `resume_from_checkpoint` for `Trainer.train`. It is None for a new trial, and outside Ratchet."""
    is_there = is_on() and _trainings.folder().is_dir()
    return get_last_checkpoint(str(_trainings.folder())) if is_there else None


def model_in(checkpoint: str | Path | None) -> str:
    """The folder for `from_pretrained`, given a trial's checkpoint such as `results.best.checkpoint`."""
    found = checkpoint and get_last_checkpoint(str(checkpoint))
    if not found:
        raise FileNotFoundError(f"{checkpoint} holds no checkpoint of a Trainer")
    return str(found)


def _checkpoint_of(args: Any, state: Any) -> Path:
    return Path(args.output_dir, f"checkpoint-{state.global_step}")


class Callback(TrainerCallback):
    """Has the trainer save after each evaluation of `train`, and reports that evaluation's metrics.

    It also has it save after an epoch that had no save. It makes the trial's folder the `output_dir`. It
    skips an evaluation before the first step, and one after the training unless there was no other. Outside
    Ratchet it does nothing.
    """

    def __init__(self) -> None:
        self._is_training = False
        self._first_step = 0
        self._results_before = 0
        self._needs_result = False
        self._is_epoch_unsaved = False
        self._schedulers: list[dict[str, Any]] = []
        self._beginning = Beginning([], [])
        self._metrics: dict[str, Any] = {}

    def on_init_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if is_on() and parts["lr_scheduler"] is not None:
            self._schedulers = scheduler_states([parts["lr_scheduler"]])
        if is_on():  # such as the patience that an EarlyStoppingCallback has used up
            args.restore_callback_states_from_checkpoint = True

    def on_train_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if not is_on():
            return
        self._is_training = True
        self._first_step = state.global_step
        self._results_before = _trainings.results
        args.output_dir = str(_trainings.folder())
        args.save_total_limit = 2 if args.metric_for_best_model else 1  # the newest, and the trainer's best
        args.save_only_model = False
        if args.save_strategy == "best":  # which would skip the saves that this asks for
            args.save_strategy = args.eval_strategy.value
        if (results := _checkpoint_of(args, state) / _RESULTS_FILE).exists():
            _trainings.results = int(results.read_text())
        optimiser = parts["optimizer"]
        while hasattr(optimiser, "optimizer"):  # Accelerate wraps it
            optimiser = optimiser.optimizer
        saved = _checkpoint_of(args, state) / _OPTIONS_FILE
        is_restored = state.global_step > 0 and saved.exists() and hasattr(optimiser, "ratchet_options")
        options = optimiser.ratchet_options if is_restored else group_options([optimiser])
        self._beginning = Beginning(options, self._schedulers)
        if is_restored:
            self._beginning.keep(saved.read_text(), [optimiser], [parts["lr_scheduler"]])

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._is_epoch_unsaved = self._is_training

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._is_epoch_unsaved and self._first_step < state.global_step < state.max_steps:
            control.should_save = True

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, Any], **_: Any) -> None:
        if self._is_training and state.global_step > self._first_step:
            self._metrics.update(metrics)  # this comes once for each data set
            control.should_save = True
        elif self._needs_result:
            self._needs_result = False
            _trainings.results += 1
            if state.is_world_process_zero:
                _trainings.report(metrics)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not self._is_training:
            return
        self._is_epoch_unsaved = False
        metrics, self._metrics = self._metrics, {}
        _trainings.results += bool(metrics)
        folder = _checkpoint_of(args, state)
        # Each rank has saved its random generators, but only the folder of the first is the checkpoint.
        own = folder / f"rng_state_{args.process_index}.pth"
        generators = from_each_rank(own.read_bytes() if own.exists() else None)
        if not state.is_world_process_zero:
            return
        for rank, saved in enumerate(generators):
            if saved is not None and not (folder / f"rng_state_{rank}.pth").exists():
                (folder / f"rng_state_{rank}.pth").write_bytes(saved)
        (folder / _OPTIONS_FILE).write_text(self._beginning.text)
        (folder / _RESULTS_FILE).write_text(str(_trainings.results))
        if metrics:
            _trainings.report(metrics)
        elif not control.should_training_stop:  # the last save belongs to an evaluation after the training
            tell_saved()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._is_training:
            self._is_training = False
            self._needs_result = _trainings.results == self._results_before
            _trainings.finished += 1

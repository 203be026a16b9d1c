"""Where PyTorch, Lightning, Transformers, XGBoost and scikit-learn hold an option, and what they restore."""

from __future__ import annotations

import re
from collections.abc import Hashable
from itertools import cycle

from .library import Library
from .memory import ANY, GROUP, quoted
from .question import Doubt
from .values import FOREIGN, FRESH, Call, Value, mix

_LIGHTNING = r"(?:lightning(?:\.pytorch)?|pytorch_lightning)"
# These have all their arguments as plain members, which are no part of a module's saved state.
_STATELESS_LAYER = re.compile(r"torch\.nn\.(?:\w*Dropout\w*|LeakyReLU|ELU|Sequential|ModuleList|ModuleDict)")
_LAYER = re.compile(r"torch\.nn\.(?!Parameter|Buffer)[A-Z]\w*")
_PLAIN_LAYER_OPTIONS = ("label_smoothing", "dropout", "momentum", "eps", "delta", "beta")
# These read their options from their groups in each step, and copy none into their state.
_OPTIMISER = re.compile(r"torch\.optim\.(?:SGD|AdamW?|Adamax|[NR]Adam|RMSprop|Adadelta)")
_SCHEDULER = re.compile(r"torch\.optim\.lr_scheduler\.\w+|transformers\.get_\w*schedule\w*")
_MULTIPLIES_PRESENT_RATE = re.compile(r".*\.(?:StepLR|MultiStepLR|ExponentialLR|ReduceLROnPlateau)")
_ESTIMATOR = re.compile(r"sklearn\.linear_model\.(?:SGD\w+|PassiveAggressive\w+|Perceptron)")
_TRAINS_WITH_ITS_ARGUMENTS = re.compile(r"xgboost\.train|torch\.nn\.utils\.clip_grad_(?:norm|value)_")
_LIGHTNING_OPTIONS = ("gradient_clip_val", "max_epochs")
_TRANSFORMERS_OPTIONS = ("max_grad_norm", "label_smoothing_factor", "num_train_epochs")
_TRANSFORMERS_OPTIMISER = (
    "learning_rate weight_decay adam_beta1 adam_beta2 adam_epsilon warmup_steps warmup_ratio".split()
)


class Frameworks(Library):
    def function(self, name: str, call: Call) -> Value:
        memory = self.memory
        if _LAYER.fullmatch(name):
            if not _STATELESS_LAYER.fullmatch(name):
                self.unknown(call.but(0, *_PLAIN_LAYER_OPTIONS))
            return self._holder("layer", call)
        if _OPTIMISER.fullmatch(name):
            return self._optimiser(call)
        if _SCHEDULER.fullmatch(name):
            return self._scheduler(name, call)
        if name == "torch.utils.data.DataLoader":
            return memory.new(
                "loader", mix([FOREIGN, self.program.call_back(call.all()), memory.use(*call.all())])
            )
        if re.fullmatch(r"torch\.(?:cuda\.)?amp\.GradScaler", name):
            return memory.new("scaler", self.unknown(call.all()))
        if _ESTIMATOR.fullmatch(name):
            self.unknown(call.but(0, *call.named))
            return memory.new("estimator", FOREIGN, {name: value for name, value in call.named.items()})
        # A booster that is only made with the value keeps it, and nothing shows that it gets it again.
        goes_on = call.named.get("xgb_model", Value(constant=None)).constant is not None
        if _TRAINS_WITH_ITS_ARGUMENTS.fullmatch(name) and (goes_on or name != "xgboost.train"):
            self.unknown(call.but(2, "params", "num_boost_round", "max_norm", "clip_value"))
            for options in [value for value in call.all() if value.of_kind("table")]:
                members = memory.members(options)  # a booster keeps each that is not given again
                sometimes = [members[key] for key in members if not memory.is_there(options, key)]
                self.unknown([options.being(), *sometimes])
            memory.use(*call.all(), trains=True)
            return memory.new("foreign", FOREIGN)
        if re.fullmatch(r"ratchet\.(?:lightning|huggingface)\.Callback", name):
            return memory.new("callback")
        if re.fullmatch(r"ratchet\.(?:lightning|huggingface)\.resume_from", name):
            return memory.new("checkpoint", FOREIGN)
        if re.fullmatch(rf"{_LIGHTNING}\.Trainer", name):
            self.unknown(call.but(0, *_LIGHTNING_OPTIONS))
            return self._holder("trainer", call)
        if name == "transformers.TrainingArguments":
            self.unknown(call.but(0, *_TRANSFORMERS_OPTIONS, *_TRANSFORMERS_OPTIMISER))
            return memory.new("optimiser", FOREIGN, {name: value for name, value in call.named.items()})
        if name == "transformers.Trainer":
            own = [value for value in call.all() if value.of_kind("optimiser", "layer", "instance")]
            self.unknown([value for value in call.all() if value not in own])
            return self._holder("trainer", call)
        return super().function(name, call)

    def _holder(self, kind: str, call: Call) -> Value:
        origin = mix(
            [FOREIGN, *(value for value in call.all() if value.of_kind("number") or not value.things)]
        )
        return self.memory.new(kind, origin, {("part", at): value for at, value in enumerate(call.all())})

    def method(self, owner: Value, name: str, call: Call) -> Value:
        bases = " ".join(self.program.library_bases(owner))
        found = None
        if owner.of_kind("layer") or re.search(r"torch\.nn\.Module|Lightning(?:Data)?Module", bases):
            found = self._call_module(owner, name, call)
        elif owner.of_kind("optimiser", "scheduler"):
            found = self._call_optimiser(owner, name, call)
        elif owner.of_kind("scaler"):
            found = self._call_scaler(owner, name, call)
        elif owner.of_kind("trainer") and name in (
            "fit",
            "train",
            "evaluate",
            "validate",
            "test",
            "save_model",
        ):
            with self.program.trainings.watching():
                found = self._train(owner, call, restores=name in ("fit", "train"))
        elif owner.of_kind("estimator") and name == "set_params" and not call.rest:
            self._of_method_update(Call([owner], call.named))
            found = owner
        elif owner.of_kind("estimator") and name in ("partial_fit", "predict", "predict_proba", "score"):
            self.memory.use(owner, trains=True)
            result = self.unknown(call.all())
            found = owner if name == "partial_fit" else result
        elif name == "__init__" and not call.all():
            found = FRESH
        return found or super().method(owner, name, call)

    def _of_next(self, call: Call) -> Value:
        if call.positional[0].of_kind("loader"):
            self.memory.use(call.positional[0])
            return self.memory.new("data", FOREIGN, tag="batch")
        return super()._of_next(call)

    # Modules

    def _call_module(self, module: Value, name: str, call: Call) -> Value | None:
        memory, program = self.memory, self.program
        if name in ("train", "eval", "zero_grad") or (name == "__init__" and not call.all()):
            return module
        if name in ("parameters", "named_parameters", "state_dict", "optimizers", "lr_schedulers"):
            return memory.new("weights" if name == "parameters" else "foreign", FOREIGN)
        if name == "load_state_dict":
            self._load_weights(module)
            return FRESH
        if name in ("log", "log_dict"):
            return self.function("print", call)
        if name == "save_hyperparameters":
            self._save_hyperparameters(module)
            return FRESH
        if name != "__call__":
            return None
        memory.use(module, *call.all())
        for part in memory.reachable([module]) if module.of_kind("layer") else [module]:
            if "forward" in program.method_names(part):
                memory.use(program.call_method(part, "forward", call))
        return memory.new("number", FOREIGN)  # what a model computes is a measurement, and no setting

    def _save_hyperparameters(self, module: Value) -> None:
        memory = self.memory
        members = memory.members(self.program.scope.variables)
        saved = memory.new(
            "table", members={name: v for name, v in members.items() if v.things != module.things}
        )
        for value in members.values():  # it also takes the members of a config
            if value.of_kind("table"):
                memory.merge(saved, value)
        memory.write(module, "hparams", saved)

    def _load_weights(self, module: Value) -> None:
        """If the script has registered a buffer, any member may be one."""
        for part in self.memory.reachable([module]):
            has_hook = {"set_extra_state", "_load_from_state_dict"} & set(self.program.method_names(part))
            if part.of_kind("instance") and (self.memory.others(part) or has_hook):
                self.memory.write(part, ANY, FOREIGN)

    # Optimisers

    def _optimiser(self, call: Call) -> Value:
        memory = self.memory
        weights = (call.positional or [call.named.get("params", FOREIGN)])[0]
        self.unknown([*call.positional[2:], *filter(None, [call.rest])])
        options: dict[Hashable, Value] = dict([*zip(["params", "lr"], call.positional), *call.named.items()])
        options["params"] = FOREIGN
        given = memory.items(weights) or []
        given = given if all(item.of_kind("table") for item in given) else []
        if not given:
            self.unknown([weights])
        # Two stand for any number.
        count = len(given) or (1 if {thing.kind for thing in weights.things} == {"weights"} else 2)
        groups = [memory.new("table", members=options, tag=at, about=GROUP) for at in range(count)]
        for group, own in zip(groups, given):
            memory.merge(group, own)
        return memory.new("optimiser", FOREIGN, {"param_groups": memory.new_list(groups)})

    def _groups(self, optimiser: Value) -> list[Value]:
        groups = self.memory.read(optimiser, "param_groups")
        return self.memory.items(groups) or [self.memory.read(groups, ANY)]

    def _scheduler(self, name: str, call: Call) -> Value:
        memory, multiplies = (
            self.memory,
            _MULTIPLIES_PRESENT_RATE.fullmatch(name) and not self.memory.is_steered,
        )
        optimisers = [value for value in call.all() if value.of_kind("optimiser")]
        others = [value for value in call.all() if value not in optimisers]
        for function in [part for part in memory.reachable(others) if part.of_kind("function", "method")]:
            self._keep_handler(function, may_return_it=True)
        own = mix([self.program.call_back(others), memory.use(*others), Value(tuned=memory.is_steered)])
        for group in [] if multiplies else [group for one in optimisers for group in self._groups(one)]:
            # The first rate is in both of their states, and one that is restored already stays.
            own = mix([own, memory.read(group, "lr")])
            memory.write(group, "<first and highest rate>", own, is_sure=False)
        return memory.new(
            "scheduler", own, {("part", at): one for at, one in enumerate(optimisers)}, about=name
        )

    def _call_optimiser(self, owner: Value, name: str, call: Call) -> Value | None:
        memory = self.memory
        if name == "step" and call.all() and not all("Plateau" in str(thing.about) for thing in owner.things):
            return None  # given an epoch, a scheduler works from the first rate that it has saved
        if name in ("step", "zero_grad", "get_last_lr"):
            memory.use(*call.all())
            memory.use(owner, trains=name == "step")
            return memory.new("number", FOREIGN)  # a scheduler's last rate is part of its state
        if name == "state_dict":
            copies = [
                memory.new("table", members=memory.members(group), tag=at, about=owner.things)
                for at, group in enumerate(self._groups(owner) if owner.of_kind("optimiser") else [])
            ]
            return memory.new(
                "foreign", mix([owner, FOREIGN]), {"param_groups": memory.new_list(copies, "groups")}
            )
        if name != "load_state_dict" or len(call.positional) != 1:
            return None
        if owner.of_kind("scheduler"):
            memory.add(owner, FOREIGN)
            return FRESH
        groups = self._groups(owner)
        if any(memory.holders_of(part) > 1 for part in (*groups, memory.read(owner, "param_groups"))):
            return None  # a load makes new groups, and leaves that holder with the old ones
        for group, given in zip(groups, cycle(self._groups(call.positional[0]))):
            is_own_copy = given.things and all(thing.about == owner.things for thing in given.things)
            memory.merge(group, given if is_own_copy else memory.new("data", FOREIGN))
        return FRESH

    def _call_scaler(self, scaler: Value, name: str, call: Call) -> Value | None:
        if name in ("step", "unscale_") and len(call.all()) == 1:
            return self.method(call.all()[0], "step", Call())
        return self.program.computed(FOREIGN, *call.all()) if name == "scale" else None

    # Trainers

    def _train(self, trainer: Value, call: Call, restores: bool) -> Value:
        memory, program = self.memory, self.program
        parts = memory.reachable([trainer, *call.all()])
        self.unknown([v for v in call.all() if not v.of_kind("instance", "loader")])
        optimisers = [part for part in parts if part.of_kind("optimiser", "scheduler")]
        for part in parts:
            if part.of_kind("instance", "layer"):
                self._load_weights(part)
            if "configure_optimizers" in program.method_names(part):
                optimisers.append(program.call_method(part, "configure_optimizers", Call()))
        for _ in range(2):  # a hook may restore what one before it uses
            used = memory.use(program.call_back([trainer, *call.all()], ["configure_optimizers"]), trainer)
        # A scheduler may get its length from the trainer, which knows the size of a batch.
        has_schedule = any(part.of_kind("scheduler") for part in memory.reachable(optimisers))
        is_held = memory.use(*optimisers).tuned or (has_schedule and memory.whole(used, *parts).tuned)
        has_callback = any(part.of_kind("callback") for part in parts) and any(
            {thing.kind for thing in value.things} == {"checkpoint"} for value in call.all()
        )
        if restores and is_held and not has_callback:
            raise Doubt(
                f"{quoted(memory.place)} in its script restores the optimiser and its schedule, and lacks "
                "Ratchet's `Callback` or its `resume_from()`"
            )
        program.trainings.reports += 1
        program.trainings.saves += restores
        return memory.new("foreign", FOREIGN)

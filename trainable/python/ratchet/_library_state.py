"""What the user's top-level code has set in installed libraries, since no trial runs that code."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import pickle
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class _Setting(NamedTuple):
    """`read` and `write` take the library's module. A value is one that JSON can hold."""

    default: Any
    read: Callable[[Any], Any]
    write: Callable[[Any, Any], object]


def _of_cudnn(name: str) -> _Setting:
    return _Setting(
        False,
        lambda torch: getattr(torch.backends.cudnn, name),
        lambda torch, value: setattr(torch.backends.cudnn, name, value),
    )


# Those that change what a training computes, by their library and their name.
_SETTINGS = {
    "torch dtype": _Setting(
        "float32",
        lambda torch: str(torch.get_default_dtype()).removeprefix("torch."),
        lambda torch, name: torch.set_default_dtype(getattr(torch, name)),
    ),
    "torch device": _Setting(
        "cpu", lambda torch: torch.empty(0).device.type, lambda torch, name: torch.set_default_device(name)
    ),
    "torch precision": _Setting(
        "highest",
        lambda torch: torch.get_float32_matmul_precision(),
        lambda torch, name: torch.set_float32_matmul_precision(name),
    ),
    "torch determinism": _Setting(
        0,
        lambda torch: torch.get_deterministic_debug_mode(),
        lambda torch, mode: torch.set_deterministic_debug_mode(mode),
    ),
    "torch cudnn.deterministic": _of_cudnn("deterministic"),
    "torch cudnn.benchmark": _of_cudnn("benchmark"),
    "keras floatx": _Setting(
        "float32", lambda keras: keras.backend.floatx(), lambda keras, name: keras.backend.set_floatx(name)
    ),
    "keras policy": _Setting(
        "float32",
        lambda keras: keras.mixed_precision.global_policy().name,
        lambda keras, name: keras.mixed_precision.set_global_policy(name),
    ),
    "jax x64": _Setting(
        False,
        lambda jax: jax.config.jax_enable_x64,
        lambda jax, is_on: jax.config.update("jax_enable_x64", is_on),
    ),
    "numpy errors": _Setting(
        {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"},
        lambda numpy: numpy.geterr(),
        lambda numpy, ways: numpy.seterr(**ways),
    ),
    "sklearn output": _Setting(
        "default",
        lambda sklearn: sklearn.get_config().get("transform_output", "default"),
        lambda sklearn, kind: sklearn.set_config(transform_output=kind),
    ),
}

# For each module with a global random generator: what gives its state, and what seeds it.
_GENERATORS: dict[str, tuple[Callable[[Any], object], str]] = {
    "random": (lambda random: random.getstate(), "seed"),
    "numpy.random": (lambda random: random.get_state(legacy=False), "seed"),
    "torch": (lambda torch: torch.get_rng_state().tolist(), "manual_seed"),
}


def changed_settings() -> dict[str, Any]:
    values = {}
    for name, setting in _SETTINGS.items():
        # The library may not be imported, or its version may lack the setting.
        with contextlib.suppress(KeyError, AttributeError, RuntimeError):
            values[name] = setting.read(sys.modules[name.split()[0]])
    return {name: value for name, value in values.items() if value != _SETTINGS[name].default}


def generator_digests() -> dict[str, str]:
    states = {name: read(sys.modules[name]) for name, (read, _) in _GENERATORS.items() if name in sys.modules}
    return {name: hashlib.sha256(pickle.dumps(state)).hexdigest() for name, state in states.items()}


def restore(settings: Mapping[str, Any], generators: Mapping[str, str], trial: int) -> None:
    """Each trial gets random numbers of its own, which the user's seed fixes."""
    for name, value in settings.items():
        _SETTINGS[name].write(importlib.import_module(name.split()[0]), value)
    for name, digest in generators.items():
        seed = int(hashlib.sha256(f"{digest} {trial}".encode()).hexdigest()[:8], 16)
        getattr(importlib.import_module(name), _GENERATORS[name][1])(seed)

"""The exceptions that Ratchet raises, and how it shows those of the user's code."""

from __future__ import annotations

import os
import traceback
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Results

FUNCTION_FOLDER = ".ratchet-function-"


class Error(RuntimeError):
    """The base of the exceptions of `tune` and `load`."""

    __module__ = "ratchet"


class InputError(Error, ValueError):
    """A mistake in the settings or the arguments. Nothing was started or changed."""

    __module__ = "ratchet"


class RevisionError(InputError):
    """The experiment has results of other code. The message names what differs, and the choices."""

    __module__ = "ratchet"


class PicklingError(InputError, TypeError):
    """The function uses something that cannot be sent to another process."""

    __module__ = "ratchet"


class ExperimentFailed(Error):
    """The experiment ran, and gave no answer. `results` has its trials."""

    __module__ = "ratchet"
    results: Results


def _is_ratchets(folder: str) -> bool:
    return folder == os.path.dirname(__file__) or os.path.basename(folder).startswith(FUNCTION_FOLDER)


def print_traceback(error: BaseException) -> None:
    """Leaves out the frames of Ratchet that lead to the user's code."""
    frames = error.__traceback__
    while frames and _is_ratchets(os.path.dirname(frames.tb_frame.f_code.co_filename)):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)

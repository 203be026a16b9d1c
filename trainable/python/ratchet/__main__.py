"""The `ratchet` command of a wheel, and `python -m ratchet`: the process becomes the executable."""

import os
import signal
import sys

from ._engine import executable


def main() -> None:
    for number in (
        signal.SIGPIPE,
        signal.SIGXFSZ,
    ):  # Python ignores these, which the executable would inherit
        signal.signal(number, signal.SIG_DFL)
    os.execv(executable(), ["ratchet", *sys.argv[1:]])


if __name__ == "__main__":
    main()

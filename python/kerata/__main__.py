"""Runs the `kerata` program in place of this process."""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "bin", "kerata")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()

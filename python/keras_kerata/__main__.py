"""Runs an unchanged Keras program on Kerata."""

import argparse
import os
import runpy
import sys

import keras_kerata


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m keras_kerata", description=__doc__)
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    keras_kerata.use()
    sys.argv = [options.program, *options.arguments]
    sys.path[0] = os.path.dirname(os.path.realpath(options.program))
    runpy.run_path(options.program, run_name="__main__")


if __name__ == "__main__":
    main()

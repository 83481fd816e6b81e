"""Runs an unchanged Keras program on Kerata."""

import argparse
import importlib
import os
import runpy
import sys

import keras_kerata


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m keras_kerata", description=__doc__, allow_abbrev=False)
    parser.add_argument("--device", help="cpu, xla-cpu, gpu, tpu or grpc://HOST:PORT; by default the best there is")
    parser.add_argument("--replicas", type=int, default=0, help="how many of those devices; by default all")
    parser.add_argument("--shard", choices=("optimizer", "weights"), help="what each replica keeps only a part of")
    parser.add_argument("--threads", type=int, default=0, help="on the CPU; by default one for each core")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module's name")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="PROGRAM [ARGUMENTS]")
    options = parser.parse_args()
    if not options.command:
        parser.error("name the program to run, such as train.py")
    if not options.is_module and not os.path.exists(options.command[0]):
        parser.error(f"there is no file {options.command[0]!r}")
    return options


def main() -> None:
    options = parse_arguments()
    keras_kerata.use()
    importlib.import_module("keras")  # Now, since many programs set KERAS_BACKEND themselves.
    from keras_kerata import _native
    from keras_kerata.src import devices

    try:
        _native.set_num_threads(options.threads)
        devices.shard(options.shard)
        if options.device or options.replicas:
            devices.use(options.device or "auto", options.replicas)
    except (_native.InputError, _native.Error) as error:
        print(f"keras_kerata: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, _native.InputError) else 1)

    sys.argv = options.command
    if options.is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()

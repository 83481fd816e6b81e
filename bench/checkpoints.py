"""Times what one checkpoint costs a run of wide-conv, and how long the run takes to save and exit after SIGTERM."""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DEFAULT_INTERVAL = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kerata", type=Path, default=Path(__file__).parents[1] / "build/bin/kerata")
    parser.add_argument("--folder", type=Path, help="on the disk to measure (default: the temporary folder)")
    parser.add_argument("--steps", type=int, default=4, help="an epoch; enough to outlast the writing of a checkpoint")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        # The first epoch warms up, the second has no checkpoint, and the third has one after its first step.
        command = [options.kerata, "train", "wide-conv", "--data", "mnist-5k", "--device", "cpu", "--epochs", "100"]
        command += ["--steps-per-epoch", str(options.steps), "--checkpoint-every", str(2 * options.steps + 1)]
        with subprocess.Popen([*command, "--checkpoint-dir", folder], stderr=subprocess.PIPE, text=True) as run:
            assert run.stderr is not None
            epoch_ends = (time.monotonic() for line in run.stderr if line.startswith("Epoch"))
            first, second, third = (next(epoch_ends) for _ in range(3))
            written = list(Path(folder).glob("*.ckpt"))
            time.sleep(0.1)  # A step has just begun, which is the worst moment.
            signalled = time.monotonic()
            run.send_signal(signal.SIGTERM)
            said = run.stderr.read()
        stopping = time.monotonic() - signalled
        if not written:
            sys.exit("the checkpoint outlasted its epoch; give more --steps")
        if run.returncode != 75:
            sys.exit(f"exit code {run.returncode}: {said}")
        size = written[0].stat().st_size

    plain, cost = second - first, (third - second) - (second - first)
    print(f"a step takes {plain / options.steps:.2f} s, and a checkpoint has {size / 1e9:.2f} GB")
    print(f"one checkpoint costs {cost:.2f} s: {cost / DEFAULT_INTERVAL:.2%} at one every {DEFAULT_INTERVAL} s")
    print(f"saved and exited {stopping:.1f} s after SIGTERM")


if __name__ == "__main__":
    main()

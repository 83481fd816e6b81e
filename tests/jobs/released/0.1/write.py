"""Writes jobs.tar.gz, a folder of jobs as Kerata 0.1 leaves it. usage: write.py KERATA_0.1"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent

ENDED = 'echo "Epoch 1/1 - 8/8 - 1s - loss: 0.5"; echo "logged in with $TOKEN"'
INTERRUPTED = """if [ -e checkpoint ]; then cat input checkpoint > resumed; echo "$TOKEN" >> resumed; exit; fi
                 echo saved > checkpoint; echo "training with $TOKEN"; sleep 2"""
UNATTENDED = "echo early > early; sleep 2; echo unread; echo late > late"


def main(kerata, folder):
    registry = folder / "jobs"
    (folder / "input").write_text("given\n")

    def submit(script):
        # The outputs go to the folder of whoever resumes the job.
        options = ["--output-dir", "/proc/self/cwd", "--sync-seconds", "0.1", "--file", "input", "--price", "2"]
        command = [kerata, "job", "submit", *options, "--", "env", "TOKEN=made-up-secret", "sh", "-c", script]
        return subprocess.Popen(command, cwd=folder, env={"KERATA_JOBS": str(registry), "PATH": "/usr/bin:/bin"})

    def abandon(script, file):
        """Gives the machine, once its command has ended."""
        runner = submit(script)
        while not (copies := list(registry.glob(f"*/mirror/{file}"))):
            time.sleep(0.05)
        time.sleep(0.5)
        runner.kill()
        runner.wait()
        time.sleep(3)
        return next(copies[0].parents[1].glob("kerata-*"))

    submit(ENDED).wait()
    shutil.rmtree(abandon(INTERRUPTED, "checkpoint"))
    (abandon(UNATTENDED, "early") / "kerata").unlink()  # A link to the program, which is not needed again.
    with tarfile.open(HERE / "jobs.tar.gz", "w:gz") as archive:
        archive.add(registry, "jobs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve(), Path(name))

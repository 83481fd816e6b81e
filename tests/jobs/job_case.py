"""What the tests of `kerata job` share: a user with a home, a working folder and no jobs."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import unittest
from pathlib import Path

from hosts import KERATA, wait_until

# Words that a shell, an option parser or a page could take for something else.
AWKWARD = ["", "a b", "it's", '"', "$(touch pwned)", "`touch pwned`", "; touch pwned", "*", "~", "\\", "a\nb", "x=1"]
AWKWARD += ["--", "--help", "-n", "list", "++", "[a,b]", "[[aa]]", "%d", "{}", "<b>é</b>"]

# Runs until it is told to stop, and then takes a moment to save.
PATIENT = "trap 'sleep 0.2; echo saved > last; exit 75' TERM; echo ready; while :; do sleep 0.05; done"


def until(name):
    """A line of shell that waits for the test to make that file in its home."""
    return f'until [ -e "$HOME/{name}" ]; do sleep 0.05; done'


def files_in(folder):
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}


def processes():
    """Each process, as its folder in /proc."""
    return [entry for entry in Path("/proc").iterdir() if entry.name.isdigit()]


def words_in(file):
    with contextlib.suppress(OSError):
        return os.fsdecode(file.read_bytes()).split("\0")
    return []


class JobCase(unittest.TestCase):
    maxDiff = None
    kerata = KERATA
    launcher = ()

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.home = self.folder / "it's home"
        self.work = self.home / "work"
        self.work.mkdir(parents=True)
        self.registry = self.home / ".local/state/kerata/jobs"
        self.environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        self.addCleanup(self.end_local_machines)

    def start(self, *arguments, **options):
        """Starts `kerata job`. Its `transcript()` is all that it has printed."""
        output = self.enterContext(tempfile.NamedTemporaryFile(dir=self.folder, delete=False))
        options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output} | options
        command = [*self.launcher, self.kerata, "job", *map(str, arguments)]
        process = self.enterContext(subprocess.Popen(command, cwd=self.work, env=self.environment, **options))
        self.addCleanup(process.kill)
        process.transcript = lambda: Path(output.name).read_text(errors="replace")
        return process

    def job(self, *arguments, code=0):
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace")
        stdout, stderr = process.communicate(timeout=900)
        self.assertEqual(process.returncode, code, stdout[-3000:] + stderr[-3000:])
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    def script(self, text, *options):
        """The arguments that submit a shell script."""
        return ["submit", "--sync-seconds", 0.1, "--retry-seconds", 0.2, *options, "--", "sh", "-c", text]

    def replace_program(self, name, script):
        """From now on, this shell script is found under that name."""
        program = self.folder / "programs" / name
        if not program.parent.exists():
            program.parent.mkdir()
            self.environment["PATH"] = f"{program.parent}:{self.environment['PATH']}"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    def obey_modes(self):
        """From now on, files' modes bind Kerata, even if this is root."""
        if os.geteuid() == 0:
            self.launcher = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
            if not shutil.which("setpriv") or subprocess.run([*self.launcher, "true"]).returncode != 0:
                self.skipTest("root cannot give up its rights here")

    def abandon(self, script, *options):
        runner = self.start(*self.script(script, *options))
        self.wait_for(runner, "ready")
        runner.kill()
        runner.wait()

    def record(self, number=1):
        return json.loads(self.job("list", "--json").stdout)["jobs"][number - 1]

    def outcomes(self, number=1):
        return [attempt["outcome"] for attempt in self.record(number)["attempts"]]

    def sql(self, query):
        with contextlib.closing(sqlite3.connect(self.registry / "jobs.db", timeout=60)) as database, database:
            return database.execute(query).fetchall()

    def wait_for(self, process, text, count=1, seconds=120):
        def has_printed():
            has_ended = process.poll() is not None
            if process.transcript().count(text) >= count:
                return True
            self.assertFalse(has_ended, f"it ended without printing {text!r}:\n{process.transcript()}")

        wait_until(has_printed, repr(text), seconds)

    def wait_for_mirror(self, path):
        wait_until(lambda: list(self.registry.glob(f"*/mirror/{path}")), f"a copy of {path}", 120)

    def assert_exits(self, process, code):
        self.assertEqual(process.wait(900), code, process.transcript())

    def local_processes(self):
        """Those on the machines of this test's jobs."""
        marks = {f"KERATA_MACHINE={name}" for (name,) in self.sql("SELECT machine FROM attempts")}
        return [int(process.name) for process in processes() if marks.intersection(words_in(process / "environ"))]

    def end_local_machines(self):
        if (self.registry / "jobs.db").exists():
            with contextlib.suppress(sqlite3.DatabaseError):
                for process in self.local_processes():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(process, 9)

    def assert_nothing_left(self):
        self.assertEqual(self.local_processes(), [])
        self.assertEqual([entry.name for entry in self.registry.iterdir()], ["jobs.db"])
        self.assertEqual(self.sql("SELECT machine FROM attempts WHERE NOT released"), [])

    def start_panel(self):
        """Gives the link that it prints."""
        self.panel = self.start("panel", "--port", 0, stdout=subprocess.PIPE, text=True)
        return self.panel.stdout.readline().strip()

"""Presses Tab in real shells."""

import os
import pty
import re
import select
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from build_folder import BUILD

KERATA = BUILD / "bin/kerata"
ZSH_SETUP = "bindkey -e; autoload compinit; compinit -D -u"

# What is typed, and the line after Tab. The folder holds "my model.keras" and digits.npz.
CASES = {
    "kerata tra": "kerata train",
    "kerata job sub": "kerata job submit",
    "kerata train --epo": "kerata train --epochs",
    "kerata train --json big": "kerata train --json big-mlp",
    "kerata train mlp --date-o": "kerata train mlp --date-order",
    "kerata train mlp --precision b": "kerata train mlp --precision bf16",
    "kerata train mlp --precision=b": "kerata train mlp --precision=bf16",
    "kerata train mlp --device x": "kerata train mlp --device xla-cpu",
    "kerata train mlp --data fa": "kerata train mlp --data fashion-mnist",
    "kerata train mlp --data di": "kerata train mlp --data digits.npz",
    "kerata train mlp --data=di": "kerata train mlp --data=digits.npz",
    "kerata train mlp --epochs di": "kerata train mlp --epochs di",
    "kerata summary my": "kerata summary my model.keras",
    "kerata job submit -- cat di": "kerata job submit -- cat digits.npz",
    "kerata completion z": "kerata completion zsh",
}


def output_of(*arguments, text=None):
    return subprocess.run([KERATA, *arguments], input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def suggestions(*words):
    answer = output_of("completion", "bash", "--suggest", text="".join(word + "\n" for word in words))
    return {line.split("\t")[0] for line in answer.splitlines()}


class Suggestions(unittest.TestCase):
    def test_every_command_and_flag_of_the_help_is_suggested(self):
        pending, seen = [()], 0
        while pending:
            command = pending.pop()
            text = output_of(*command, "--help")
            flags = set(re.findall(r"^ {2,12}(?:-\w, +)?(--[\w-]+)", text, re.MULTILINE))
            self.assertEqual(suggestions(*command, "--"), flags, command)
            if inner := re.findall(r"^  (\w+)", text.partition("SUBCOMMANDS:")[2], re.MULTILINE):
                self.assertEqual(suggestions(*command, ""), set(inner))
                pending += [(*command, name) for name in inner]
            seen += 1
        self.assertGreater(seen, 10)

    def test_devices_and_data_sets_are_those_of_the_help(self):
        words = set(re.findall(r"[\w-]+", output_of("train", "--help")))
        for flag in ("--device", "--data"):
            self.assertLessEqual(suggestions("train", flag, "") - {":files"}, words)

    def test_nonsense_gets_no_suggestion(self):
        self.assertEqual(suggestions("train", "--what=x"), set())
        self.assertEqual(suggestions("zz"), set())

    def test_an_unknown_shell_is_refused(self):
        result = subprocess.run([KERATA, "completion", "csh"], capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("bash", result.stderr)


class Shells(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("my model.keras", "digits.npz"):
            (self.folder / name).touch()
        self.environment = {"PATH": f"{KERATA.parent}:{os.environ['PATH']}", "HOME": self.folder, "TERM": "vt100"}

    def require(self, shell):
        if not shutil.which(shell):
            self.skipTest(f"{shell} is not installed")

    def type_cases(self, command, setup):
        """Types each case and Tab into a terminal, and has the shell echo the line that results."""
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        shell = subprocess.Popen(command, cwd=self.folder, env=self.environment, start_new_session=True, **streams)
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)
        os.close(terminal)

        def enter(keys, pattern):
            os.write(keyboard, keys.encode())
            screen = ""
            while not (match := re.search(pattern + ".*42>", screen, re.DOTALL)):
                self.assertTrue(select.select([keyboard], [], [], 60)[0], screen)
                screen += os.read(keyboard, 4096).decode(errors="replace")
            return match

        enter(setup + """; show() { echo "<$((1 + 1))>$*<3>"; }; PS1="$((6 * 7))>"\n""", "")
        for typed, expected in CASES.items():
            with self.subTest(typed):
                self.assertEqual(enter(f"{typed}\t\x01show \n", "<2>(.*)<3>")[1], expected)

    def test_bash(self):
        self.type_cases(["bash", "--norc", "-i"], "source <(kerata completion bash)")

    def test_zsh_with_the_script_sourced(self):
        self.require("zsh")
        self.type_cases(["zsh", "-fi"], f"{ZSH_SETUP}; source <(kerata completion zsh)")

    def test_zsh_with_the_script_installed(self):
        self.require("zsh")
        (self.folder / "_kerata").write_text(output_of("completion", "zsh"))
        self.type_cases(["zsh", "-fi"], f"fpath+=$PWD; {ZSH_SETUP}")

    def test_fish(self):
        self.require("fish")
        for typed, expected in CASES.items():
            with self.subTest(typed):
                command = ["fish", "-c", "kerata completion fish | source; complete -C $argv[1]", typed]
                result = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
                start, _, last = typed.rpartition(" ")
                offered = [line.split("\t")[0] for line in result.stdout.splitlines()] or [last]
                self.assertEqual((f"{start} {offered[0]}", result.stderr), (expected, ""))


if __name__ == "__main__":
    unittest.main()

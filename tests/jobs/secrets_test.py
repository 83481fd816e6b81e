"""A job's variables reach its command, and nothing that others could see."""

import json
import os
import sys
import unittest

from job_case import AWKWARD, JobCase, processes, until, words_in

SHOW = [sys.executable, "-c", "import json, os; json.dump(dict(os.environ), open('seen', 'w'))"]


class Variables(JobCase):
    def seen(self, *arguments):
        self.job("submit", *arguments)
        seen = json.loads((self.work / "seen").read_text())
        (self.work / "seen").unlink()
        return seen

    def test_values_arrive_as_they_are(self):
        values = {f"V{i}": word for i, word in enumerate([*AWKWARD, "${HOME}", "#", "end\n"])}
        assignments = [f"{name}={value}" for name, value in values.items()]
        flags = [word for assignment in assignments for word in ("--env", assignment)]
        self.assertLessEqual(values.items(), self.seen(*flags, "--", *SHOW).items())
        odd = {"UID": "7", "it's a\\b": "8", "PATH": "/nowhere"}
        seen = self.seen("--", "env", *assignments, *map("=".join, odd.items()), *SHOW)
        self.assertLessEqual((values | odd).items(), seen.items())
        self.assertEqual([name for name in seen if name.startswith("KERATA_VALUE")], [])

    def test_names_that_a_shell_keeps_for_itself(self):
        values = {name: f"{name} 'x' $y" for name in ("UID", "PPID", "RANDOM", "BASHOPTS", "GROUPS", "excluded")}
        flags = [f"--env={name}={value}" for name, value in values.items()]
        (self.work / "a=b").write_text("#!/bin/sh\ntrue")
        (self.work / "a=b").chmod(0o755)
        self.job("submit", *flags, "--file", "a=b", "--", "./a=b")
        seen = self.seen(*flags, "--", *SHOW)
        self.assertLessEqual(values.items(), seen.items())
        self.assertEqual([name for name in seen if name.startswith("KERATA_FOR")], [])

    def test_values_that_could_not_be_kept_secret_are_refused(self):
        for before in ([], ["nice", "env"], ["timeout", 5, "/usr/bin/env", "-i"], ["env", "A=1", "nohup", "env"]):
            with self.subTest(before):
                said = self.job("submit", "--", *before, "KEY=hush-hush", "true", code=2).stderr
                self.assertEqual(("--env KEY" in said, "hush" in said), (True, False))
        self.assertFalse(self.registry.exists())
        self.assertEqual(self.job("submit", "--", "echo", "a=1", "env", "b=2").stdout, "a=1 env b=2\n")

    def test_the_options_of_env_keep_their_meaning(self):
        for options in (["-i"], ["-"], ["-iu", "A", "--"], ["--unset", "HOME"], ["-uHOME", "-C", "."], ["-i", "-S"]):
            with self.subTest(options):
                seen = self.seen("--", "/usr/bin/env", *options, "A=1", *SHOW)
                self.assertEqual((seen["A"], seen.get("HOME")), ("1", None))

    def test_no_value_is_shown_or_kept(self):
        exported, given, inline = (os.urandom(8).hex() for _ in range(3))
        self.environment["EXPORTED"] = f"line-one\n{exported}"
        # Every program that the runner and the machine start is found on this path.
        for name in ("prlimit", "setsid", "env"):
            self.replace_program(name, f'echo "$@" >> "$HOME/started"; exec /usr/bin/{name} "$@"')
        (self.work / "setup").write_text('echo "set up with $GIVEN"')
        script = f'echo "$EXPORTED $GIVEN $INLINE" | tee out; echo "$EPOCHS ready"; {until("go")}'
        arguments = ["--env", "EXPORTED", f"--env=GIVEN={given}", "--setup", "setup", "--"]
        arguments += ["env", f"INLINE={inline}", "EPOCHS=3", "sh", "-c", script]

        runner = self.start("submit", *arguments)
        self.wait_for(runner, "ready")
        shown = [" ".join(words_in(process / "cmdline")) for process in processes()]
        shown += [self.job(*words).stdout for words in (["list"], ["list", "--json"], ["logs", 1])]
        shown += [self.job("submit", "--dry-run", *arguments).stdout]
        (self.home / "go").touch()
        self.assert_exits(runner, 0)
        shown += [(self.home / "started").read_text(), (self.registry / "jobs.db").read_text("latin-1")]

        self.assertEqual((self.work / "out").read_text(), f"line-one\n{exported} {given} {inline}\n")
        for value in (exported, given, inline):
            self.assertEqual([text for text in shown if value in text], [])
        log = "set up with ${GIVEN}\n${EXPORTED}\n${EXPORTED} ${GIVEN} ${INLINE}\n3 ready\n"
        self.assertIn(log, self.job("logs", 1).stdout)
        self.assertEqual(self.record()["request"]["variables"], {"EXPORTED": "...", "GIVEN": "..."})
        self.assertIn("env INLINE=... EPOCHS=... sh -c", self.record()["command_line"])

    def test_a_new_runner_gives_them_to_a_new_machine(self):
        self.environment["TOKEN"] = "first"
        self.abandon('[ -e "$HOME/go" ] || { echo ready; sleep 100; }; echo $TOKEN > out', "--env", "TOKEN")
        self.end_local_machines()
        (self.home / "go").touch()
        self.environment["TOKEN"] = "second"
        self.job("resume", 1)
        self.assertEqual((self.work / "out").read_text(), "first\n")


if __name__ == "__main__":
    unittest.main()

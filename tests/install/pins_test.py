"""Every environment is pinned, and the pins decide what is installed. A script stands in for the installer."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tools"))

from pins import PINS, PLATFORM, Pins, Specification, environment_files  # noqa: E402

INSTALLER = """#!/bin/sh
case "$*" in
  *--dry-run*) echo '{"actions": {"LINK": [
    {"name": "gizmo", "version": "2.5", "build_string": "h1_0", "depends": ["__glibc >=2.9", "libcog"]},
    {"name": "libcog", "version": "7", "build_string": "h2_3", "depends": ["__glibc >=2.17,<3.0.a0"]}]}}' ;;
  *) mkdir "$5" && printf '%s\\n' "$@" > "$5/asked" ;;
esac
"""


class CommittedPins(unittest.TestCase):
    def test_they_are_fresh_and_name_every_package_of_their_file(self):
        for specification in map(Specification.read, environment_files()):
            with self.subTest(specification.name):
                file = f"{specification.name}.linux-64.txt" if specification.conda else f"{specification.name}.txt"
                pins = Pins.read(PINS / file)
                self.assertEqual(pins.source, specification.digest(), "run `make pins`")
                for wanted, pinned in ((specification.conda, pins.conda), (specification.pip, pins.pip)):
                    self.assertLessEqual({line.split()[0] for line in wanted}, {re.split(" ?==", p)[0] for p in pinned})

    def test_they_hold_exact_versions_and_no_address(self):
        for file in PINS.iterdir():
            for line in file.read_text().splitlines()[1:]:
                self.assertRegex(line, r"^(source \w+|glibc [\d.]+|conda [\w.-]+ ==[\w.]+ [\w.]+|pip [\w.-]+==[\w.]+)$")


class Tools(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "tools", self.root / "tools")
        shutil.copy(ROOT / "Makefile", self.root)
        shutil.copy(ROOT / "environment.yml", self.root)
        (self.root / "installer").write_text(INSTALLER)
        (self.root / "installer").chmod(0o755)
        self.pins = self.root / f"tools/pins/toy.{PLATFORM}.txt"
        self.describe("gizmo >=2,<3")

    def describe(self, package):
        (self.root / "toy.yml").write_text(f"name: toy\ndependencies:\n  - {package}\n")

    def run_in_root(self, *command):
        settings = {"KERATA_INSTALLER": str(self.root / "installer"), "KERATA_BUILD_CACHE": str(self.root / "cache")}
        environment = os.environ | settings | {"MAKEFLAGS": ""}
        return subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True)

    def move_pins(self):
        moved = self.run_in_root("make", "pins", "ONLY=toy.yml")
        self.assertEqual(moved.returncode, 0, moved.stderr)

    def install(self):
        """The packages that the installer was asked for, and what the user was told."""
        done = self.run_in_root(sys.executable, "tools/environment.py", "toy.yml")
        asked = Path(done.stdout.strip(), "asked").read_text().splitlines()[8:] if done.returncode == 0 else None
        return asked, done.stderr

    def test_the_pins_are_installed_with_what_they_depend_on(self):
        self.move_pins()
        self.assertEqual(self.install()[0], ["gizmo ==2.5 h1_0", "libcog ==7 h2_3"])
        self.assertEqual(Pins.read(self.pins).glibc, "2.17")
        self.pins.write_text(self.pins.read_text().replace("==7", "==8"))
        self.assertEqual(self.install()[0], ["gizmo ==2.5 h1_0", "libcog ==8 h2_3"])

    def test_missing_or_stale_pins_are_an_error_that_names_the_command(self):
        self.assertEqual(self.install(), (None, "toy.yml has no pins: run `make pins ONLY=toy.yml`\n"))
        self.move_pins()
        self.install()
        self.describe("gizmo >=2.4,<3")
        stale = "toy.yml has changed since it was pinned: run `make pins ONLY=toy.yml`\n"
        self.assertEqual(self.install(), (None, stale))
        self.move_pins()
        self.assertIn("gizmo ==2.5 h1_0", self.install()[0])

    def expect_ranges(self):
        asked, told = self.install()
        self.assertEqual(asked, ["gizmo >=2,<3"])
        self.assertIn("untested", told)

    def test_another_platform_solves_the_file(self):
        self.move_pins()
        self.pins.rename(self.pins.with_name("toy.linux-elsewhere.txt"))
        self.expect_ranges()

    def test_an_older_glibc_solves_the_file(self):
        self.move_pins()
        self.pins.write_text(self.pins.read_text().replace("glibc 2.17", "glibc 2.100"))
        self.expect_ranges()

    def test_make_goes_on_without_libtpu_and_says_so(self):
        made = self.run_in_root("make", "libtpu")  # The stand-in's environment has no pip.
        self.assertEqual(made.returncode, 0)
        self.assertIn("libtpu could not be installed", made.stdout)


if __name__ == "__main__":
    unittest.main()

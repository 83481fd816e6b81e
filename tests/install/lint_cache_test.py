"""A check that has passed is run again exactly when something that it reads has changed."""

import os
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from build_folder import CACHE

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))

from lint_cache import Remembered, digest_of


class LintCache(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" with a space")))
        self.enterContext(mock.patch.dict(os.environ, KERATA_BUILD_CACHE=str(self.folder / "cache")))
        (self.folder / "unit.cpp").write_text('#include "outer.h"\n')
        (self.folder / "outer.h").write_text('#include "inner.h"\n')
        (self.folder / "inner.h").write_text("int one();\n")

    def check(self, verdict=True, flag="-DA"):
        """Whether it passed, and whether it was run."""
        digest_of.cache_clear()
        compilation = [CACHE["CMAKE_CXX_COMPILER"], flag, "-o", "unit.o", "-c", str(self.folder / "unit.cpp")]
        run = mock.Mock(return_value=verdict)
        return Remembered(["linter"], compilation, self.folder).passes(run), run.called

    def test_a_pass_is_remembered_and_a_failure_is_not(self):
        self.assertEqual([self.check(False), self.check(False)], [(False, True)] * 2)
        self.assertEqual([self.check(), self.check()], [(True, True), (True, False)])

    def test_a_changed_header_or_flag_is_checked_again(self):
        self.check()
        self.assertEqual(self.check(False, "-DB"), (False, True))
        (self.folder / "inner.h").write_text("int two();\n")
        self.assertEqual(self.check(False), (False, True))
        (self.folder / "inner.h").unlink()
        self.assertEqual(self.check(False), (False, True))


if __name__ == "__main__":
    unittest.main()

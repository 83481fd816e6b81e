"""The Python half of docs/from-keras.md runs in the real Keras."""

import sys
import unittest

from pages import ROOT, read_page
from workplace import run, workplace


class FromKeras(unittest.TestCase):
    def test_the_python_runs(self):
        blocks = read_page(ROOT / "docs/from-keras.md").blocks("python")
        self.assertGreater(len(blocks), 5)
        with workplace() as folder:
            (folder / "page.py").write_text("".join(block.text for block in blocks))
            done = run([sys.executable, "page.py"], folder)
        self.assertEqual(done.returncode, 0, done.stderr)


if __name__ == "__main__":
    unittest.main()

import tempfile
import unittest
from pathlib import Path

from rooms import Tree, violations

ROOT = Path(__file__).parents[2]

SOUND_TREE = {
    "include/kerata/array.h": "#include <vector>",
    "include/kerata/model.h": '#include "kerata/layers/dense.h"',
    "include/kerata/layers/dense.h": '#include "kerata/array.h"',
    "include/kerata/archive.h": '#include "kerata/model.h"',
    "src/core/file.h": "#include <fmt/format.h>",
    "src/graph/node.h": '#include "core/file.h"',
    "src/backends/backend.h": '#include "graph/node.h"',
    "src/backends/cpu/pool.h": '#include "backends/backend.h"',
    "src/backends/cpu/kernels/dot.cpp": '#include "backends/cpu/pool.h"',
    "src/train/fit.cpp": '#include "backends/backend.h"',
    "src/formats/archive.cpp": '#include "kerata/archive.h"',
    "src/cli/options.h": "#include <kerata/model.h>",
    "src/cli/main.cpp": '#include "cli/options.h"',
    "tests/support/testing.h": "",
}

FAULTS = [
    ("src/core/x.cpp", '"graph/node.h"', "core comes before graph"),
    ("src/core/x.cpp", '"../graph/node.h"', "core comes before graph"),
    ("src/core/x.cpp", '"support/testing.h"', "in no room"),
    ("src/nn/x.cpp", "<kerata/model.h>", "nn comes before train"),
    ("src/train/x.cpp", '"kerata/archive.h"', "train comes before formats"),
    ("src/nn/x.cpp", '"backends/backend.h"', "nn knows nothing of backends"),
    ("src/train/x.cpp", '"backends/cpu/pool.h"', "train knows nothing of backends/cpu"),
    ("src/backends/pjrt/x.cpp", '"backends/cpu/pool.h"', "do not include each other"),
    ("src/cli/x.cpp", '"core/file.h"', "only public headers"),
    ("examples/x.cpp", '"cli/options.h"', "only public headers"),
    ("include/kerata/shape.h", "<fmt/format.h>", "no third-party header"),
    ("include/kerata/shape.h", '"core/file.h"', "no private header"),
    ("include/kerata/shape.h", '"kerata/model.h"', "core comes before train"),
    ("include/kerata/stray.h", "<vector>", "is in no room"),
    ("src/stray/x.cpp", "<vector>", "is in no room"),
]


def violations_in(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        return list(violations(Path(folder)))


class Layering(unittest.TestCase):
    def test_the_project_keeps_its_order(self):
        self.assertIn(Path("include/kerata/array.h"), Tree(ROOT).files())
        found = list(violations(ROOT))
        self.assertFalse(bool(found), "\n" + "\n".join(found))

    def test_a_sound_tree_passes(self):
        self.assertEqual(violations_in(SOUND_TREE), [])

    def test_each_fault_is_found(self):
        for file, include, reason in FAULTS:
            with self.subTest(file=file, include=include):
                [found] = violations_in(SOUND_TREE | {file: f"#include {include}"})
                self.assertIn(file, found)
                self.assertIn(reason, found)


if __name__ == "__main__":
    unittest.main()

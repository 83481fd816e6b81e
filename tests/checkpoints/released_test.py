"""Goes on with the checkpoints that Kerata 0.1 wrote."""

import json
import shutil
import tempfile
import unittest
from pathlib import Path

import numpy as np
from released_runs import RUNS, train, write_inputs
from training import KERATA

RELEASED = Path(__file__).parent / "released/0.1"


class Released(unittest.TestCase):
    def test_each_run_ends_as_it_did_in_its_own_release(self):
        for run, expected in json.loads((RELEASED / "histories.json").read_text()).items():
            with self.subTest(run), tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                write_inputs(folder)
                shutil.copy(RELEASED / "start.keras", folder)
                (folder / "run").mkdir()
                shutil.copy(RELEASED / f"{run}.ckpt", folder / "run/step-000000000007-epoch-000001.ckpt")
                # The second time, the latest checkpoint is this release's own.
                for place in ("epoch 2, step 3", "the end of epoch 3"):
                    done = train(KERATA, f"{RUNS[run]} --output out.keras", folder)
                    self.assertEqual(done.returncode, 0, done.stderr)
                    self.assertIn(place, done.stderr)
                    history = json.loads(done.stdout)["history"]
                    self.assertEqual(history.keys(), expected.keys())
                    for key, values in expected.items():
                        np.testing.assert_allclose(history[key], values, rtol=1e-4, err_msg=key)


if __name__ == "__main__":
    unittest.main()

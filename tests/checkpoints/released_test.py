"""Goes on with the checkpoints that Kerata 0.1 wrote."""

import json
import shutil
import tempfile
import unittest
from pathlib import Path

import numpy as np
from released_runs import CORRECTED_RUNS, RUNS, figures, train, write_inputs, write_photos
from training import KERATA

RELEASED = Path(__file__).parent / "released/0.1"
FIGURES = json.loads((RELEASED / "histories.json").read_text())


class Released(unittest.TestCase):
    def begin(self, run):
        self.flags = (RUNS | CORRECTED_RUNS)[run] + " --output out.keras"
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        write_inputs(self.folder)
        shutil.copy(RELEASED / "start.keras", self.folder)
        (self.folder / "run").mkdir()
        shutil.copy(RELEASED / f"{run}.ckpt", self.folder / "run/step-000000000007-epoch-000001.ckpt")

    def resume(self, saying, code=0):
        done = train(KERATA, self.flags, self.folder)
        self.assertEqual(done.returncode, code, done.stderr)
        self.assertIn(saying, done.stderr)
        return figures(done.stdout) if code == 0 else None

    def replace(self, file, old, new):
        (self.folder / file).write_text((self.folder / file).read_text().replace(old, new))

    def test_each_run_ends_as_it_did_in_its_own_release(self):
        for run in RUNS:
            with self.subTest(run):
                self.begin(run)
                # The second time, the latest checkpoint is this release's own.
                for place in ("epoch 2, step 3", "the end of epoch 3"):
                    found = self.resume(place)
                    if run == "other_arrays":
                        self.assertTrue(found.pop("test_loss"))  # 0.1 did not read X_test.
                    self.assertEqual(found.keys(), FIGURES[run].keys())
                    for key, values in FIGURES[run].items():
                        np.testing.assert_allclose(found[key], values, rtol=1e-4, err_msg=key)

    def test_another_model_with_masks_is_refused(self):
        self.begin("masks")
        self.replace("masks.json", '"softmax"', '"sigmoid"')
        self.resume("activation", code=2)

    def test_a_later_checkpoint_notices_the_masks_and_the_arguments_too(self):
        self.begin("masks")
        self.resume("epoch 2, step 3")
        self.replace("masks.json", '"training": false', '"training": true')
        self.resume("call/training", code=2)
        self.replace("masks.json", '"Any"', '"All"')
        self.resume("function", code=2)

    def test_another_table_is_refused(self):
        self.begin("odd_table")
        self.replace("odd.csv", "a,2,", "b,2,")
        self.resume("another run", code=2)

    def test_sample_weights_count_from_here_on(self):
        self.begin("weights")
        losses, unweighted = self.resume("weighted by their sample_weight, which")["loss"], FIGURES["weights"]["loss"]
        self.assertEqual(losses[0], unweighted[0])
        self.assertGreater(losses[2], 50 * unweighted[2])
        self.resume("the end of epoch 3")
        arrays = dict(np.load(self.folder / "weights.npz"))
        np.savez(self.folder / "weights.npz", x=arrays["x"], y=arrays["y"])
        self.resume("data/arrays", code=2)

    def test_other_arrays_are_refused_though_they_have_weights(self):
        self.begin("weights")
        arrays = dict(np.load(self.folder / "weights.npz"))
        np.savez(self.folder / "weights.npz", **(arrays | {"x": arrays["x"][::-1]}))
        self.resume("data/arrays/0", code=2)

    def test_photos_are_upright_from_here_on(self):
        self.begin("photos")
        losses, sideways = self.resume("photos are turned upright")["loss"], FIGURES["photos"]["loss"]
        self.assertEqual(losses[0], sideways[0])
        self.assertGreater(abs(losses[2] - sideways[2]), 1e-4)
        self.resume("the end of epoch 3")
        write_photos(self.folder / "photos", np.zeros((1, 4, 4), "uint8"))
        self.resume("data/arrays/0", code=2)

    def test_other_photos_are_refused(self):
        self.begin("photos")
        write_photos(self.folder / "photos", np.zeros((28, 4, 4), "uint8"), orientation=1)
        self.resume("data/arrays/0", code=2)
        self.begin("photos")
        (self.folder / "photos/a/00.png").rename(self.folder / "photos/b/00.png")
        self.resume("data/arrays/1", code=2)


if __name__ == "__main__":
    unittest.main()

"""Compiles the everyday models' steps for an H100 in bf16, with no GPU, and reads what XLA made of them.

gpu_temporaries.json has the same compiler's figures for Keras on JAX, from bench/peers/compile_for_gpu.py.
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import hosts

HERE = Path(__file__).parent
sys.path += [str(HERE.parents[2] / "bench"), str(HERE.parents[2] / "bench/peers")]
COMPILER = os.environ.get("KERATA_TEST_GPU_COMPILER")
LARGE = 1 << 14  # Elements of an operand.
DEFINITION = re.compile(r"(%[\w.-]+) = \(?(\w+)\[([\d,]*)\]")
PRODUCT = re.compile(
    r" (?:dot|convolution)\((.*?)\)| custom-call\((.*?)\).* custom_call_target=\"__cu(?:dnn\$conv|blas)"
)


def large_operands(hlo):
    """The element type of each large operand of a product."""
    types = {
        name: (dtype, math.prod(map(int, re.findall(r"\d+", sizes)))) for name, dtype, sizes in DEFINITION.findall(hlo)
    }
    factors = [name for found in PRODUCT.findall(hlo) for name in re.findall(r"%[\w.-]+", "".join(found))[:2]]
    return [types[name][0] for name in factors if types[name][1] >= LARGE]


class H100(unittest.TestCase):
    def compile(self, *words, code=0):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        variables = {"KERATA_PJRT_PLUGIN": COMPILER, "XLA_FLAGS": f"--xla_dump_to={folder} --xla_dump_hlo_as_text"}
        command = [hosts.KERATA, "compile", "--json", *map(str, words)]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, code, done.stderr)
        return done, "".join(file.read_text() for file in folder.glob("*gpu_after_optimizations.txt"))

    def test_everyday_steps_are_bf16_and_as_lean_as_keras_on_jax(self):
        from cases import EVERYDAY
        from keras_models import make_model

        theirs = json.loads((HERE / "gpu_temporaries.json").read_text())
        for case in EVERYDAY:
            with self.subTest(case.model), tempfile.TemporaryDirectory() as folder:
                make_model(case.model).save(path := f"{folder}/model.keras")
                done, hlo = self.compile(path, "--target=gpu:h100", "--precision=bf16", "--batch-size", case.batch_size)
                ours = json.loads(done.stdout)["temporary_bytes"]
                print(f"{case.model}: {ours / 1e6:.2f} MB, and {theirs[case.model] / 1e6:.2f} MB on JAX")
                self.assertEqual(set(large_operands(hlo)), {"bf16"})
                self.assertLessEqual(ours, 1.1 * theirs[case.model])

    def test_float32_stays_float32(self):
        self.assertEqual(set(large_operands(self.compile("mlp", "--target=gpu:h100")[1])), {"f32"})

    def test_sharded_steps_compile_for_eight_cards(self):
        states = [
            json.loads(self.compile("big-mlp", "--target=gpu:h100:8", *flags)[0].stdout)["argument_bytes"]
            for flags in ([], ["--shard=weights"])
        ]
        self.assertLess(states[1], states[0] / 5)

    def test_the_advice_for_a_step_that_does_not_fit_makes_it_fit(self):
        words = "convnet", "--target=gpu:h100", "--batch-size"
        steps = int(re.search(r"gradient_accumulation_steps = (\d+)", self.compile(*words, 65536, code=2)[0].stderr)[1])
        self.compile(*words, 65536 // steps)


if __name__ == "__main__":
    if not COMPILER:
        hosts.skip("KERATA_TEST_GPU_COMPILER is not set; `make test-full` sets it")
    os.environ["KERAS_BACKEND"] = "jax"
    unittest.main()

"""Whole programs end as they do on JAX."""

import os
import subprocess
import sys

import numpy as np
import programs
import pytest

QUICK = ["shuffled_table", "epochs_that_split_a_pass", "named_inputs_and_outputs", "own_loss_from_a_generator"]
SLOW = [name for name in programs.PROGRAMS if name not in QUICK]
NEEDS = {"pandas_frames": "pandas", "tf_data_of_unknown_length": "tensorflow", "torch_loader": "torch"}
NEEDS["grain_dataset"] = "grain"


def run_on_jax(folder, names):
    command = [sys.executable, programs.__file__, str(folder), *names]
    subprocess.run(command, env=os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}, check=True)
    return folder


def expect_agreement(name, folder):
    found, expected = programs.PROGRAMS[name](), np.load(folder / f"{name}.npz")
    assert sorted(found) == sorted(expected)
    assert np.linalg.norm(expected["change"]) > 1e-3
    for key, value in found.items():
        assert np.shape(value) == expected[key].shape, key
        tolerance = 1e-3 if key == "change" else 1e-4
        assert np.linalg.norm(value - expected[key]) <= tolerance * np.linalg.norm(expected[key]), key


@pytest.fixture(scope="module")
def quick_answers(tmp_path_factory):
    return run_on_jax(tmp_path_factory.mktemp("jax"), QUICK)


@pytest.mark.parametrize("name", QUICK)
def test_program_agrees_with_jax(name, quick_answers):
    expect_agreement(name, quick_answers)


@pytest.mark.slow
@pytest.mark.parametrize("name", SLOW)
def test_slow_program_agrees_with_jax(name, tmp_path):
    if name in NEEDS:
        pytest.importorskip(NEEDS[name])
    expect_agreement(name, run_on_jax(tmp_path, [name]))

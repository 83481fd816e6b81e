"""Each class in Keras's own lists is compared with Keras, or docs/keras.md says why it is missing."""

import argparse
import inspect
import json
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from quick_keras import configure_keras

HERE = Path(__file__).resolve().parent
BASES = {
    "InputLayer",
    "InputSpec",
    "Layer",
    "Loss",
    "MeanMetricWrapper",
    "Metric",
    "Optimizer",
    "OptimizerMap",
    "Wrapper",
}
# Keras runs it only with TensorFlow, so encoding_test.cpp holds its answers.
NOT_COMPARED_HERE = {"IntegerLookup"}
LEAST_LAYERS, MOST_OTHERS_MISSING = 125, 5


def listed_as_missing():
    section = (HERE.parents[1] / "docs/keras.md").read_text().split("## What is missing")[1].split("\n## ")[0]
    rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("| `")]
    assert all(reason.strip() for _, reason in rows), "each row needs its reason"
    return {name for names, _ in rows for name in re.findall(r"`((?:layers|losses|metrics|optimizers)\.\w+)`", names)}


def classes_in_cases():
    """Those of every layer, loss, metric and optimizer that the cases make."""
    import harness
    import keras

    for file in sorted((HERE / "cases").glob("*.py")):
        if file.stem not in ("applications", "reference_models"):
            __import__(f"cases.{file.stem}")
    found = set()
    for entry in harness.entries.values():
        case = entry.build()
        if case.refused:
            continue
        found |= {f"layers.{type(layer).__name__}" for layer in case.model._flatten_layers()}
        settings = case.model._compile_config.config if case.model.compiled else {}
        for key, module in ("loss", "losses"), ("metrics", "metrics"), ("optimizer", "optimizers"):
            for part in keras.tree.flatten(settings.get(key)):
                if isinstance(part, str) and part not in ("acc", "accuracy"):
                    part = getattr(keras, module).get(part)
                found.add(f"{module}.{getattr(part, '__name__', type(part).__name__)}")
    return {name.lower().replace("_", "") for name in found}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    ours = json.loads(subprocess.check_output([parser.parse_args().build / "bin/keras_runner", "--classes"]))
    with tempfile.TemporaryDirectory() as work:
        configure_keras(Path(work))
        import keras

        warnings.simplefilter("ignore")
        compared = classes_in_cases()

    missing, problems = set(), []
    for module in "layers", "losses", "metrics", "optimizers":
        members = vars(getattr(keras, module)).values()
        names = {member.__name__ for member in members if inspect.isclass(member)} - BASES
        known = names & set(ours[f"keras.{module}"])
        missing |= {f"{module}.{name}" for name in names - known}
        untried = {name for name in known - NOT_COMPARED_HERE if f"{module}.{name}".lower() not in compared}
        problems += [f"no case has {module}.{name}" for name in sorted(untried)]
        print(f"{len(known)} of Keras's {len(names)} {module}")
        if module == "layers" and len(known) < LEAST_LAYERS:
            problems.append(f"fewer than {LEAST_LAYERS} layers")
    if sum(not name.startswith("layers.") for name in missing) > MOST_OTHERS_MISSING:
        problems.append(f"more than {MOST_OTHERS_MISSING} losses, metrics and optimizers are missing")
    problems += [f"docs/keras.md is wrong about {name}" for name in sorted(missing ^ listed_as_missing())]
    print(*problems, sep="\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())

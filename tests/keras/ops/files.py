"""Sends a functional model of one op from Keras to Kerata, and one made of Kerata's symbols to Keras.

    python tests/keras/ops/files.py [--build build] [--one-in N] [FAMILY_OR_OP...]

Each op's first case serves. Every model must give the results of the op itself, and the same for a padded batch.
A file with an absurd number in place of any of its own must work or be refused.
"""

import argparse
import inspect
import json
import re
import sys
from pathlib import Path

from keras_answers import answer, cached, call, import_keras, question
from kerata_answers import request, run
from op_case import load_cases
from verdict import result_problems
from wire import arrays_of, write_array

# How large their results are depends on the values, which a symbol does not have.
NEED_VALUES = {"bincount", "nonzero", "unique"}
GIVE_NO_TENSOR = {"convert_to_numpy", "dtype", "is_tensor", "ndim", "shape", "size"}
ABSURD = 2**31 - 1, 10**15, -(2**63)


def one_case_an_op(cases):
    chosen = {}
    for case in cases:
        arrays = arrays_of(case)
        is_plain = not (case.program or case.refusal or case.atol is not None or case.op.startswith("random."))
        if is_plain and arrays and arrays[0].ndim and all(array.size for array in arrays):
            chosen.setdefault(case.op, case)
    return [case for _, case in sorted(chosen.items())]


def keras_writes(case):
    """Which arrays are the model's inputs, and its JSON, if Keras has any way to write it."""

    def write():
        keras, arrays = import_keras(), arrays_of(case)
        with_batch = [index for index, array in enumerate(arrays) if array.shape[:1] == arrays[0].shape[:1]]
        for places in with_batch, [0]:
            for batch_size in None, len(arrays[0]):
                keras.backend.clear_session(free_memory=False)
                inputs = {i: keras.Input(arrays[i].shape[1:], batch_size, arrays[i].dtype.name) for i in places}
                try:
                    outputs = call(case, [inputs.get(index, array) for index, array in enumerate(arrays)])
                    text = keras.Model(list(inputs.values()), outputs).to_json()
                except Exception:
                    continue
                return {"inputs": places, "batch_size": batch_size, "json": text}
        return {"inputs": [0], "batch_size": None, "json": None}

    return cached([inspect.getsource(write), question(case)], write)


def keras_reads(text, arrays, batch_size):
    config = json.loads(text)
    for layer in config["config"]["layers"]:
        if layer["class_name"] == "InputLayer":
            layer["config"]["batch_shape"][0] = batch_size

    def read():
        keras = import_keras()
        try:
            model = keras.models.model_from_json(json.dumps(config))
            return {"results": list(map(write_array, keras.tree.flatten(model(arrays))))}
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"[-400:]}

    return cached([config, list(map(write_array, arrays))], read)


def model_problems(case, reply):
    if "results" not in reply:
        return [reply.get("refusal") or reply["error"]]
    return result_problems(case, reply["results"], answer(case)["results"])


def problems_from_keras(case, reply):
    yield from model_problems(case, reply)
    if "padded" in reply:
        yield from (f"in a padded batch: {line}" for line in result_problems(case, reply["padded"], reply["alone"]))
    elif "results" in reply and "error" in reply:  # It may refuse another number of rows, but not fail.
        yield f"in a padded batch: {reply['error']}"


def problems_to_keras(case, written, reply):
    yield from model_problems(case, reply)
    if "json" in reply:
        arrays = [arrays_of(case)[place] for place in written["inputs"]]
        found = model_problems(case, keras_reads(reply["json"], arrays, written["batch_size"]))
        # Keras cannot read every op that it writes.
        if (
            found
            and written["json"]
            and not model_problems(case, keras_reads(written["json"], arrays, written["batch_size"]))
        ):
            yield from (f"in Keras: {line}" for line in found)
    elif "results" in reply and (written["json"] or not re.search("no form|only a constant", reply.get("refusal", ""))):
        yield f"in saving: {reply.get('refusal') or reply['error']}"


def with_one_number_changed(value):
    if type(value) in (int, float):
        yield from ABSURD
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], changed, *value[index + 1 :]] for changed in with_one_number_changed(item))
    elif isinstance(value, dict) and value.get("class_name") not in ("__keras_tensor__", "__numpy__"):
        for key, item in value.items():
            yield from (value | {key: changed} for changed in with_one_number_changed(item))


def absurd_problems(runner, file):
    config = json.loads(file["json"])
    layers = config["config"]["layers"]
    changes = list(with_one_number_changed(layers[-1]))
    texts = [json.dumps(config | {"config": config["config"] | {"layers": [*layers[:-1], each]}}) for each in changes]
    for changed, reply in zip(
        changes, run(runner, [file | {"json": text, "absurd": True} for text in texts]), strict=True
    ):
        if "error" in reply:
            yield f"with {changed['config']} or an absurd operand: {reply['error']}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that has bin/op_files_runner")
    parser.add_argument("--one-in", type=int, default=1, metavar="N", help="take only every Nth op")
    parser.add_argument("names", nargs="*", metavar="FAMILY_OR_OP")
    options = parser.parse_args()
    cases = [case for case in one_case_an_op(load_cases(options.names)) if case.op not in NEED_VALUES | GIVE_NO_TENSOR]
    cases = cases[:: options.one_in]
    written = list(map(keras_writes, cases))
    calls = [request(case, {}) | {"inputs": each["inputs"]} for case, each in zip(cases, written, strict=True)]
    files = [each | {"json": file["json"]} for each, file in zip(calls, written, strict=True) if file["json"]]
    runner = [options.build / "bin/op_files_runner"]
    built, loaded = run(runner, calls), run(runner, files)
    padded = sum("padded" in reply for reply in loaded)
    from_keras = zip(files, loaded, strict=True)

    failed = 0
    for case, file, reply in zip(cases, written, built, strict=True):
        found = [f"from symbols: {line}" for line in problems_to_keras(case, file, reply)]
        if file["json"]:
            sent, reply = next(from_keras)
            lines = [*problems_from_keras(case, reply), *absurd_problems(runner, sent)]
            found += [f"from Keras's file: {line}" for line in lines]
        if found:
            failed += 1
            print(f"FAILED {case}", *found, sep="\n   ")
    print(f"{len(cases) - failed} of {len(cases)} ops pass; Keras writes {len(files)}; {padded} take a padded batch")
    sys.exit(bool(failed) or not files)


if __name__ == "__main__":
    main()

"""ONNX Runtime or OpenVINO as a contender. With the setting `tune`, it prints the fastest of its settings instead."""

import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from task import SERVED_ROWS, Rounds, Task

Settings = dict[str, Any]
Call = Callable[[int], list[Any]]  # Predicts that batch, and gives the outputs of its parts.
TRIAL_SECONDS = 0.3


def onnxruntime_call(settings: Settings, batches: list[list[Any]]) -> Call:
    """Inputs and outputs are bound beforehand, so nothing is copied or allocated."""
    import onnx
    import onnxruntime as ort

    source = onnx.load(settings["file"]).graph.input[0]
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1 if settings["streams"] else settings["threads"]
    options.add_free_dimension_override_by_name(source.type.tensor_type.shape.dim[0].dim_param, settings["rows"])
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = ort.InferenceSession(settings["file"], options, ["CPUExecutionProvider"])
    outputs = [session.run(None, {source.name: part})[0] for part in batches[0]]

    def bound(part: Any, output: Any) -> Any:
        binding = session.io_binding()
        binding.bind_cpu_input(source.name, part)
        binding.bind_output(session.get_outputs()[0].name, "cpu", 0, output.dtype, output.shape, output.ctypes.data)
        return binding

    bindings = [list(map(bound, batch, outputs)) for batch in batches]
    spread = ThreadPoolExecutor(settings["threads"]).map if settings["streams"] else map

    def call(batch: int) -> list[Any]:
        list(spread(session.run_with_iobinding, bindings[batch]))
        return outputs

    return call


def openvino_call(settings: Settings, batches: list[list[Any]]) -> Call:
    import openvino as ov

    core = ov.Core()
    model = core.read_model(settings["file"])
    model.reshape(list(batches[0][0].shape))
    options = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": settings["threads"],
        "NUM_STREAMS": settings["threads"] if settings["streams"] else 1,
        "CPU_DENORMALS_OPTIMIZATION": True,
    }
    compiled = core.compile_model(model, "CPU", options)
    requests = [compiled.create_infer_request() for _ in range(settings["threads"] if settings["streams"] else 1)]
    tensors = [[ov.Tensor(part, shared_memory=True) for part in batch] for batch in batches]
    outputs = [compiled(part)[0].copy() for part in batches[0]]
    targets = [ov.Tensor(output, shared_memory=True) for output in outputs]
    # The class beneath the Python wrapper, which would add its own time to each call.
    infer = ov._pyopenvino.InferRequest.infer

    def call(batch: int) -> list[Any]:
        for request, part, target in zip(itertools.cycle(requests), tensors[batch], targets):
            if settings["streams"]:
                request.wait()
            request.set_output_tensor(target)
            request.start_async(part) if settings["streams"] else infer(request, part, True, False)
        for request in requests if settings["streams"] else ():
            request.wait()
        return outputs

    return call


def make_call(task: Task, settings: Settings, x: Any) -> Call:
    batches = [np.split(batch, task.batch_size // settings["rows"]) for batch in np.split(x, len(x) // task.batch_size)]
    return {"onnxruntime": onnxruntime_call, "openvino": openvino_call}[settings["peer"]](settings, batches)


def trial(task: Task, settings: Settings, x: Any, expected: Any) -> float:
    """A file that the runtime cannot run, or gets wrong, takes forever."""
    try:
        call = make_call(task, settings, x)
        found = np.concatenate(call(0))
    except Exception as error:
        print(f"{settings}: {error}", file=sys.stderr)
        return float("inf")
    if task.variant != "int8" and np.abs(found - expected).max() > 1e-3 * np.abs(expected).max():
        return float("inf")
    marks = [time.perf_counter()]
    while len(marks) < 4 or marks[-1] - marks[0] < TRIAL_SECONDS:
        call(0)
        marks.append(time.perf_counter())
    return float(statistics.median(np.diff(marks)))


def ways_to_cut(task: Task) -> Iterator[Settings]:
    """A batch may run in parts, one after another or on a thread each."""
    share = max(task.batch_size // task.settings["threads"], 1)
    for rows in sorted({rows for rows in (1, 4, share) if rows < task.batch_size and task.batch_size % rows == 0}):
        yield {"rows": rows, "streams": True}
        if rows == 4:
            yield {"rows": rows, "streams": False}


def tune(task: Task, x: Any) -> Settings:
    whole = task.settings | {"rows": task.batch_size, "streams": False, "tune": False}
    plain = whole | {"peer": "onnxruntime", "file": task.data.removesuffix("npz") + "f32.kerata.onnx"}
    expected = make_call(task, plain, x)(0)[0]
    files = sorted(Path(task.data).parent.glob(f"{task.model}.{'int8' if task.variant == 'int8' else 'f32'}.*.onnx"))
    tried = [
        (trial(task, settings, x, expected), settings) for settings in (whole | {"file": str(file)} for file in files)
    ]
    best = min(tried, key=lambda each: each[0])[1]
    tried += [(trial(task, best | way, x, expected), best | way) for way in ways_to_cut(task)]
    seconds, best = min(tried, key=lambda each: each[0])
    if seconds == float("inf"):
        sys.exit("it runs none of the model's files rightly")
    return best


def main() -> None:
    task = Task.from_command_line()
    x = np.ascontiguousarray(task.load()[0][:SERVED_ROWS])
    if task.settings["tune"]:
        print(json.dumps(tune(task, x)))
        return
    call = make_call(task, task.settings, x)
    rounds = Rounds(f"{task.settings['peer']} {version(task.settings['peer'])}", task.settings["weights"])
    for batch in itertools.cycle(range(len(x) // task.batch_size)):
        call(batch)
        rounds.end_lap()


if __name__ == "__main__":
    main()

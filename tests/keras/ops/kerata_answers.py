"""What Kerata says: the requests to ops_runner, and its replies."""

import json
import os
import signal
import subprocess

import numpy as np
from keras_answers import signatures
from wire import projection, write_array, write_value

# Before Keras's side sets flags for its own XLA.
ENVIRONMENT = dict(os.environ)
# With these the plugin compiles 3.5 times as fast, and compiling is nearly all of its time.
QUICK_COMPILING = {
    "XLA_FLAGS": "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
    "--xla_cpu_parallel_codegen_split_count=1 --xla_cpu_use_fusion_emitters=false"
}


def named_arguments(case):
    kinds = signatures()[case.op]["kinds"]
    positional, keywords, named = list(case.args), dict(case.kwargs), {}
    for name, kind in kinds.items():
        if kind == "VAR_POSITIONAL":
            named[name], positional = positional, []
        elif positional:
            named[name] = positional.pop(0)
        elif kind == "VAR_KEYWORD" and (others := {key: keywords.pop(key) for key in case.kwargs if key not in kinds}):
            named[name] = others
    assert not positional, f"{case} has too many arguments"
    return named | keywords


def request(case, expected):
    """`expected` is Keras's answer, which tells the shapes of the results and whether they have a gradient."""
    arrays = []
    if case.program:
        made = {"program": case.program.__name__, "arguments": write_value(case.args, arrays)}
    else:
        arguments = write_value(named_arguments(case), arrays)
        made = {"op": case.op, "arguments": arguments, "defaults": signatures()[case.op]["defaults"]}
    if expected.get("gradients"):
        weights = [projection(index, result["shape"]) for index, result in enumerate(expected["results"])]
        made |= {"projection": list(map(write_array, weights)), "squared": bool(case.view)}
    return made | {"tensors": [write_array(np.asarray(array)) for array in arrays]}


def run(command, requests, optimized=False):
    """One reply for each request. After a crash or a hang, a new process goes on with the next."""
    environment = ENVIRONMENT if optimized else ENVIRONMENT | QUICK_COMPILING
    replies = []
    while len(replies) < len(requests):
        lines = "".join(json.dumps(each) + "\n" for each in requests[len(replies) :]).encode()
        done = subprocess.run(command, input=lines, capture_output=True, env=environment, check=False)
        replies += [json.loads(line) for line in done.stdout.split(b"\n")[:-1]]
        if len(replies) < len(requests):
            end = signal.strsignal(-done.returncode) if done.returncode < 0 else done.returncode
            replies.append({"error": f"the runner ended ({end}): {done.stderr.decode()[-500:]}"})
    return replies

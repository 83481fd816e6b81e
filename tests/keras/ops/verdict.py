"""What it means for an op's results to agree with Keras's."""

import re

import numpy as np
from wire import is_float, read_array

# A narrow type gets four of its roundings: Keras rounds after each step of an op, and Kerata once.
TOLERANCES = {"float32": 1e-4, "float16": 4 * 2.0**-10, "bfloat16": 4 * 2.0**-7}
# A gradient that is truly zero is a sum of terms near 1 that cancel, and their rounding is left.
GRADIENT_FLOOR = 0.02


def difference(ours, theirs, tolerance, floor=0.0):
    """Why two arrays disagree, or None. They must agree as a whole, and in each element, which a large one hides."""
    ours, theirs = np.asarray(ours, "float64"), np.asarray(theirs, "float64")
    if ours.shape != theirs.shape:
        return f"the shape is {ours.shape}, and Keras's {theirs.shape}"
    finite = np.isfinite(theirs)
    error, size = np.abs(ours[finite] - theirs[finite]), np.abs(theirs[finite])
    typical = max(1.0, np.median(size)) if size.size else 0.0
    agrees = (
        np.array_equal(ours[~finite], theirs[~finite], equal_nan=True)
        and np.all(error <= tolerance * (size + typical))
        and np.linalg.norm(error) <= tolerance * (np.linalg.norm(size) + floor)
    )
    if agrees:
        return None
    with np.printoptions(precision=6, threshold=40, linewidth=200):
        return f"off by up to {error.max(initial=0):.1e}\n      Kerata {ours.ravel()}\n      Keras  {theirs.ravel()}"


def tolerance_of(*arrays):
    return max((TOLERANCES[array.dtype.name] for array in arrays if is_float(array)), default=0.0)


def result_problems(case, ours, theirs):
    if not any(isinstance(result, dict) for result in ours):  # Sizes or a type, which need no tensor in C++.
        plain = [value for result in theirs for value in (result["values"] if isinstance(result, dict) else [result])]
        return [f"the result is {ours}, and Keras's {plain}"] if ours != plain else []
    ours, theirs = list(map(read_array, ours)), list(map(read_array, theirs))
    types = [[f"{array.dtype}{list(array.shape)}" for array in side] for side in (ours, theirs)]
    if types[0] != types[1]:
        return [f"the results are {', '.join(types[0])}, and Keras's {', '.join(types[1])}"]
    if case.view is None:
        found = [difference(a, b, tolerance_of(b)) for a, b in zip(ours, theirs, strict=True)]
        return [f"result {index}: {problem}" for index, problem in enumerate(found) if problem]

    def viewed(side):
        parts = case.view(*(array.astype("float64") if is_float(array) else array for array in side))
        return parts if isinstance(parts, list | tuple) else [parts]

    pairs = list(zip(viewed(ours), viewed(theirs), strict=True))
    if case.atol is not None:
        return [f"a statistic is {a}, and Keras's {b}" for a, b in pairs if not np.allclose(a, b, 0, case.atol)]
    found = [difference(a, b, tolerance_of(*theirs)) for a, b in pairs]
    return [f"compared value {index}: {problem}" for index, problem in enumerate(found) if problem]


def gradient_problems(ours, theirs, results):
    for index, (a, b) in enumerate(zip(map(read_array, ours), map(read_array, theirs), strict=True)):
        tolerance = tolerance_of(b, *map(read_array, results))
        if problem := difference(a, b, tolerance, GRADIENT_FLOOR * np.sqrt(b.size)):
            yield f"the gradient for float array {index}: {problem}"
        elif a.dtype != b.dtype:
            yield f"the gradient for float array {index} is {a.dtype}, and Keras's {b.dtype}"


def problems(case, ours, theirs):
    """One line for each way in which Kerata's reply is not what the case asks for."""
    if case.refusal is not None:
        if "refusal" in ours and re.search(case.refusal, ours["refusal"]):
            return []
        return [f"expected a refusal with '{case.refusal}', found {ours.get('refusal') or ours.get('error') or 'none'}"]
    if "error" in theirs:
        return [f"Keras fails: {theirs['error'][:400]}"]
    found = result_problems(case, ours["results"], theirs["results"]) if "results" in ours else []
    if failure := ours.get("refusal") or ours.get("error"):
        return found or [f"Kerata fails{' in the gradient' * ('results' in ours)}: {failure}"]
    if theirs["gradients"] and not found:
        found += gradient_problems(ours["gradients"], theirs["gradients"], theirs["results"])
    return found

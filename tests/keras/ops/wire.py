"""Python's values as the JSON that ops_runner reads and writes, and that the cache holds."""

import numpy as np
from op_case import narrowed


def is_float(array):
    return "float" in array.dtype.name


def write_array(array):
    array = narrowed(np.asarray(array))
    values = array.astype("float64") if is_float(array) else array
    return {"dtype": array.dtype.name, "shape": array.shape, "values": values.ravel().tolist()}


def read_array(written):
    return np.array(written["values"], "float64").astype(written["dtype"]).reshape(written["shape"])


def write_value(value, arrays):
    """Each array in it goes to the end of `arrays`, and leaves its place there behind."""
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(narrowed(np.asarray(value)))
        return {"__tensor__": len(arrays) - 1}
    if isinstance(value, list | tuple):
        return [write_value(item, arrays) for item in value]
    if isinstance(value, dict):
        return {key: write_value(item, arrays) for key, item in value.items()}
    if isinstance(value, slice):
        return {"class_name": "__slice__", "config": {"start": value.start, "stop": value.stop, "step": value.step}}
    return {"class_name": "__ellipsis__", "config": {}} if value is Ellipsis else value


def with_arrays(value, arrays):
    """`value`, with the next of the iterator `arrays` in place of each of its own."""
    if isinstance(value, np.ndarray | np.generic):
        return next(arrays)
    if isinstance(value, list | tuple):
        return type(value)(with_arrays(item, arrays) for item in value)
    return {key: with_arrays(item, arrays) for key, item in value.items()} if isinstance(value, dict) else value


def arrays_of(case):
    arrays = []
    write_value([case.args, case.kwargs], arrays)
    return arrays


def projection(index, shape):
    """The weights of a result's elements in the sum whose gradient is compared."""
    random = np.random.RandomState(index)
    return np.asarray(random.uniform(0.5, 1.5, shape) * random.choice([-1, 1], shape), "float32")

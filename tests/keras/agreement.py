"""What it means for Kerata's numbers to agree with Keras's."""

import numpy as np

OUTPUT_TOLERANCE = 1e-4  # Of outputs, losses and metrics.
CHANGE_TOLERANCE = 1e-3  # Of the changes that training made to the weights.
EPSILON = float(np.finfo("float32").eps)


def norm(arrays):
    return float(np.linalg.norm(np.concatenate([[], *map(np.ravel, arrays)])))


def relative_error(actual, expected, floor=0.0):
    """norm(actual - expected) over norm(expected) + floor, for lists of arrays.

    It is infinite if the shapes differ or a value is NaN.
    """
    if [np.shape(array) for array in actual] != [np.shape(array) for array in expected]:
        return np.inf
    difference = norm(np.subtract(a, b, dtype="float64") for a, b in zip(actual, expected, strict=True))
    size = norm(expected) + floor
    return 0.0 if difference == 0 else difference / size if size > 0 and np.isfinite(difference) else np.inf


def rounding(weight, steps, all_changes):
    """How far apart two right float32 computations can leave a weight, however little it moved.

    Each step rounds the weight itself. And a gradient that is truly zero, as that of a bias before a
    BatchNormalization, is a sum of terms that cancel: their rounding is left, and they are as large as other gradients.
    """
    return EPSILON * (steps * norm([weight]) + 16 * all_changes)


class Agreement:
    """Collects one line for each check that failed, and the largest errors."""

    def __init__(self):
        self.problems = []
        self.largest = {OUTPUT_TOLERANCE: 0.0, CHANGE_TOLERANCE: 0.0}

    def summary(self):
        return f"outputs {self.largest[OUTPUT_TOLERANCE]:.0e}, changes {self.largest[CHANGE_TOLERANCE]:.0e}"

    def agree(self, what, actual, expected, tolerance=OUTPUT_TOLERANCE, detail="", rounding=0.0):
        error = relative_error(list(actual), list(expected), rounding / tolerance)
        self.largest[tolerance] = max(self.largest[tolerance], error)
        if not error < tolerance:
            self.problems.append(f"{what}: off by {error:.1e}, where {tolerance:.0e} is allowed{detail}")

    def agree_each(self, what, actual, expected):
        for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
            self.agree(what, [ours], [theirs], detail=f" (output {index}: shapes {ours.shape} and {theirs.shape})")

    def agree_logs(self, what, actual, expected):
        if set(actual) != set(expected):
            self.problems.append(f"{what}: Kerata has {sorted(actual)}, and Keras {sorted(expected)}")
        for name in sorted(set(actual) & set(expected)):
            self.agree(what, [actual[name]], [expected[name]], detail=f" ({name}: {actual[name]} and {expected[name]})")

    def agree_changes(self, what, start, actual, expected, trainable, steps):
        """Moving averages are held apart from what the optimizer moves, since they could drown out a wrong gradient.

        Each group must agree as a whole, and then each weight by itself, since a large one hides a small one.
        """
        for names in sorted(trainable), sorted(set(start) - trainable):
            ours, theirs = ([end[name] - start[name] for name in names] for end in (actual, expected))
            self.agree(what, ours, theirs, CHANGE_TOLERANCE)
            all_changes = norm(theirs)
            for name, our, their in zip(names, ours, theirs, strict=True):
                allowed = rounding(expected[name], steps, all_changes)
                self.agree(f"{what} of {name}", [our], [their], CHANGE_TOLERANCE, rounding=allowed)
        if trainable and all(np.array_equal(start[name], expected[name]) for name in trainable):
            self.problems.append(f"{what}: training moved no weight in Keras, so the case shows nothing")

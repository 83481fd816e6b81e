"""Shows that the comparison of ops notices each kind of mistake."""

import unittest

import numpy as np
from op_case import array, case
from verdict import problems
from wire import write_array

CASE = case("exp", array([0.0]))
VALUES = array([1e6, 0.5, 0.25, np.nan, np.inf])


def reply(*results, gradient=(1.0, 2.0)):
    return {"results": list(map(write_array, results)), "gradients": [write_array(array(gradient))]}


def changed(index, value):
    values = VALUES.copy()
    values[index] = value
    return values


class Verdict(unittest.TestCase):
    def test_passes_rounding(self):
        self.assertEqual(problems(CASE, reply(VALUES * np.float32(1 + 1e-6)), reply(VALUES)), [])

    def test_fails_each_mistake(self):
        mistakes = {
            "a small element beside a large one": reply(changed(1, 0.501)),
            "a number for NaN": reply(changed(3, 0)),
            "NaN for a number": reply(changed(2, np.nan)),
            "the other infinity": reply(changed(4, -np.inf)),
            "the shape": reply(VALUES[None]),
            "a further result": reply(VALUES, VALUES),
            "the gradient": reply(VALUES, gradient=(1.0, 2.001)),
            "a refusal": {"refusal": "no"},
            "a failure in the gradient": {"results": reply(VALUES)["results"], "error": "no"},
        }
        for name, ours in mistakes.items():
            with self.subTest(name):
                self.assertTrue(problems(CASE, ours, reply(VALUES)))

    def test_holds_types_tiny_numbers_and_large_integers(self):
        for ours, theirs in (array([1], "uint8"), [1]), ([1e-20], [2e-20]), ([2**30], [2**30 + 1]):
            self.assertTrue(problems(CASE, reply(array(ours)), reply(array(theirs))))

    def test_wants_the_refusal_that_is_named(self):
        refused = CASE.refused("out of range")
        self.assertFalse(problems(refused, {"refusal": "7 is out of range"}, {}))
        for ours in {"refusal": "other"}, {"error": "out of range"}, reply(VALUES):
            self.assertTrue(problems(refused, ours, {}))


if __name__ == "__main__":
    unittest.main()

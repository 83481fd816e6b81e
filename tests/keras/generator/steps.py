"""The kinds of step that a model is made of, and a random walk through them."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from keras import layers

from generator.graph import Value

LARGE = 60  # The elements of a sample, above which no step adds more.


@dataclass
class Step:
    make: Callable
    weight: int
    ranks: Container[int] = (1, 2, 3)  # Of a sample.
    any_length: bool = False  # It works on an axis whose length the model leaves open, and keeps or drops that axis.
    grows: bool = False

    def suits(self, v):
        return v.rank in self.ranks and (self.any_length or None not in v.shape) and not (self.grows and v.size > LARGE)


steps: list[Step] = []


def step(weight, **options):
    def add(make):
        steps.append(Step(make, weight, **options))

    return add


def walk(g, v, count):
    for _ in range(count):
        g.values.append(v)
        suited = [candidate for candidate in steps if candidate.suits(v)]
        [chosen] = g.random.choices(suited, [candidate.weight for candidate in suited])
        twin = g.partner(v.shape, v) if g.chance(0.15) else None
        apply = chosen.make(g, Value(v.tensor, v.masked or bool(twin and twin.masked)))
        v = apply(v)
        if twin:
            twin = apply(twin)
            v = Value(layers.Add()([v.tensor, layers.Rescaling(0.5)(twin.tensor)]), v.masked or twin.masked)
    return v

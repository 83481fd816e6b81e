"""The place that a run has reached in its data, and the way back there."""

from types import GeneratorType
from typing import Any, NamedTuple

from keras_kerata.backup.plain import global_randomness, set_global_randomness
from keras_kerata.src.trainer.feed import Feed
from keras_kerata.src.trainer.streams import StreamPass
from keras_kerata.src.trainer.windows import checksum


class Event(NamedTuple):
    """A call of the feed's, and what stood before it."""

    name: str
    step: int
    passes: int
    has_pass: bool
    randomness: str | None  # Streams shuffle and augment with the global generators.


class Position:
    """A stream cannot be saved. So what it has been asked for is noted, and asked for again."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._events: list[Event] = []
        feed.before_event = lambda name: self._events.append(self._event(name))

    def _event(self, name: str) -> Event:
        feed = self._feed
        is_random = isinstance(feed.source, GeneratorType) or not feed.tables
        return Event(name, feed.step, feed.passes, feed.current is not None, global_randomness() if is_random else None)

    def _last_read(self) -> tuple[int | None, bool]:
        current = self._feed.current
        if not isinstance(current, StreamPass) or current.last is None:
            return None, False
        return checksum(current.last.arrays), current.is_ahead

    def save(self) -> dict[str, Any]:
        last_batch, is_ahead = self._last_read()
        return {"events": [*self._events, self._event("")], "last_batch": last_batch, "is_ahead": is_ahead}

    def restore(self, state: dict[str, Any]) -> bool:
        """Gives whether the last batch is as it was."""
        feed = self._feed
        *events, now = (Event(*event) for event in state["events"])
        calls = {call.__name__: call for call in (feed.first_batch, feed.rewind, feed.begin_epoch, feed.end_epoch)}
        note, feed.before_event = feed.before_event, lambda name: None
        for event in events[len(self._events) :]:
            self._read_up_to(event, now)
            if event.randomness:
                set_global_randomness(event.randomness)
            calls[event.name]()
        self._read_up_to(now, now)
        if state["is_ahead"] and isinstance(feed.current, StreamPass):
            feed.current.peek()
        self._events, feed.before_event = events, note
        return bool(self._last_read()[0] == state["last_batch"])

    def _read_up_to(self, event: Event, now: Event) -> None:
        feed = self._feed
        if feed.passes < event.passes or feed.step < event.step:
            current, steps = feed.open_pass(), event.step - feed.step
            # A pass that is over need only be begun, for the shuffling of the next. A generator has just one.
            is_needed = (now.has_pass and event.passes == now.passes) or isinstance(feed.source, GeneratorType)
            read = steps if is_needed else min(steps, 1)
            current.skip(read)
            current.position += steps - read
            feed.step = event.step
        if not event.has_pass:
            feed.end_pass()

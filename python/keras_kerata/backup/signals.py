"""Puts off the signals that would end a run, until it can be saved."""

import os
import signal
import threading
from types import FrameType
from typing import Any, NoReturn

TRY_AGAIN = 75  # EX_TEMPFAIL, on which `kerata job` runs the command again.


class Signals:
    def __init__(self) -> None:
        self.received: int | None = None
        self._handlers: dict[int, Any] = {}
        self._process = os.getpid()

    def __enter__(self) -> None:
        if threading.current_thread() is not threading.main_thread():  # Python lets no other handle signals.
            return
        hangs_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL else []
        for number in (signal.SIGTERM, signal.SIGINT, *hangs_up):
            self._handlers[number] = signal.signal(number, self._note)

    def __exit__(self, *error: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() != self._process:  # A forked reader of data, which its pool must be able to end.
            self.__exit__()
            signal.raise_signal(number)
        if number == signal.SIGINT and self.received is not None:
            raise KeyboardInterrupt
        self.received = self.received or number

    def leave(self) -> NoReturn:
        raise KeyboardInterrupt if self.received == signal.SIGINT else SystemExit(TRY_AGAIN)

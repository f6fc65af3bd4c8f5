"""Holds back the end of a wait on a replay, so that the job's own timeouts take it down the same path as before.

An answer that came after a timeout would otherwise be there at once, and a refund that was denied would be paid too.
"""

import asyncio
import threading
from concurrent.futures import Future

from ._calls import is_on_a_loop

Place = tuple[str, str]
"""A task, and the name of one of its steps or questions."""


class Holds:
    """The waits of one job that are held back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reached: set[Place] = set()
        self._held: dict[Future[None], Place | None] = {}

    def __bool__(self) -> bool:
        return bool(self._held)

    def add(self, until: Place | None) -> Future[None]:
        """A future that is done once the job's code has come to that place, or else at `release_all`."""
        hold: Future[None] = Future()
        hold.set_running_or_notify_cancel()
        with self._lock:
            if until in self._reached:
                hold.set_result(None)
            else:
                self._held[hold] = until
        return hold

    def discard(self, hold: Future[None]) -> None:
        with self._lock:
            self._held.pop(hold, None)

    def reach(self, place: Place) -> None:
        with self._lock:
            self._reached.add(place)
            self._release([hold for hold, until in self._held.items() if until == place])

    def release_all(self) -> None:
        with self._lock:
            self._release(list(self._held))

    def _release(self, holds: list[Future[None]]) -> None:
        for hold in holds:
            del self._held[hold]
            hold.set_result(None)


def wait_for(hold: Future[None]) -> asyncio.Future[None] | None:
    """Gives something to await, or on a thread with no event loop blocks."""
    return asyncio.wrap_future(hold) if is_on_a_loop() else hold.result()

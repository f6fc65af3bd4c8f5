"""Notes the timers that a served job's code sets. Parking would drop them, so a timeout around a question would never come.

asyncio has no way to list a loop's timers. So a worker wraps the two methods of its loop that set one.
"""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakSet

from ._block import active

_watched: WeakSet[asyncio.AbstractEventLoop] = WeakSet()


def watch(loop: asyncio.AbstractEventLoop) -> None:
    """Outside a served job, the loop's methods do only what they did before."""
    if loop not in _watched:
        _watched.add(loop)
        for name in ("call_at", "call_later"):
            setattr(loop, name, _noting(getattr(loop, name)))


def _noting(set_timer: Callable[..., Any]) -> Callable[..., Any]:
    def set_and_note(*arguments: Any, **options: Any) -> Any:
        timer, block = set_timer(*arguments, **options), active.get()
        # For a delay of zero, uvloop gives a plain handle.
        if block and block._job.is_served and hasattr(timer, "when"):
            block._job.timers.add(timer)
        return timer

    return set_and_note


def due_after(time: float, timers: Iterable[asyncio.TimerHandle]) -> list[asyncio.TimerHandle]:
    return [timer for timer in timers if not timer.cancelled() and timer.when() > time]

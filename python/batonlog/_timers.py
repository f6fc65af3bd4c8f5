"""Notes the timers that a served job's code sets. Parking would drop them, so a timeout around a question would never come.

asyncio has no way to list a loop's timers. So a worker wraps the two methods of its loop that set one.
"""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from weakref import WeakSet

from ._block import active
from ._job import Job, enclosing
from ._records import strand

_watched: WeakSet[asyncio.AbstractEventLoop] = WeakSet()


def watch(loop: asyncio.AbstractEventLoop) -> None:
    """Outside a served job, the loop's methods do only what they did before."""
    if loop not in _watched:
        _watched.add(loop)
        for name in ("call_at", "call_later"):
            setattr(loop, name, partial(_set_timer, getattr(loop, name)))


def _set_timer(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    block = active.get()
    if not (block and block._job.is_served):
        return original(*arguments, **options)
    if enclosing.get() is None and len(arguments) > 1:
        arguments = (arguments[0], _fire, block._job, *arguments[1:])
    timer = original(*arguments, **options)
    # For a delay of zero, uvloop gives a plain handle.
    if hasattr(timer, "when"):
        block._job.timers.add(timer)
        if strand() in block._job.strands:
            block._job.own_timers.add(timer)
    return timer


def _fire(job: Job, callback: Callable[..., object], *arguments: object) -> None:
    job.timers_fired += 1
    callback(*arguments)


def due_after(time: float, timers: Iterable[asyncio.TimerHandle]) -> list[asyncio.TimerHandle]:
    return [timer for timer in timers if not timer.cancelled() and timer.when() > time]

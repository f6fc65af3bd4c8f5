"""Replays steps that run at once in the order in which they first ended, so that a race has the same winner again."""

import asyncio
import heapq
import itertools
from dataclasses import dataclass
from weakref import WeakKeyDictionary

_TICKS = 6
"""How many rounds of the loop pass before each turn. In those, a step's rivals begin, and its result is acted on."""

_ties = itertools.count()
_waiting: WeakKeyDictionary[asyncio.AbstractEventLoop, list[tuple[int, int, asyncio.Future[None]]]] = (
    WeakKeyDictionary()
)


@dataclass
class Turn:
    """A recorded step's place among its task's steps. Blocking code has no rivals on its thread, and does not wait."""

    place: int

    def wait(self) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        queue, turn = _waiting.setdefault(loop, []), loop.create_future()
        if not queue:
            loop.call_soon(_tick, loop, _TICKS)
        heapq.heappush(queue, (self.place, next(_ties), turn))
        return turn


def _tick(loop: asyncio.AbstractEventLoop, left: int) -> None:
    queue = _waiting[loop]
    if not left:
        _, _, turn = heapq.heappop(queue)
        if not turn.done():
            turn.set_result(None)
    if queue:
        loop.call_soon(_tick, loop, left - 1 if left else _TICKS)

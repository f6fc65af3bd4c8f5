"""Each event loop's inbox: the ledger's threads leave replies there, and the loop takes all that have come at once."""

import asyncio
from contextvars import Context
from typing import Any
from weakref import WeakKeyDictionary

from . import _fork, _native


class Inbox:
    def __init__(self) -> None:
        self.native: _native.Inbox = _fork.native().Inbox()
        self.replies: dict[int, asyncio.Future[Any]] = {}
        """The future of each call that is waiting, by the call's number."""

    def drain(self) -> None:
        for message in self.native.take():
            reply = self.replies.get(message["call"])
            if reply and not reply.done():
                reply.set_result(message)


_inboxes: WeakKeyDictionary[asyncio.AbstractEventLoop, Inbox | None] = WeakKeyDictionary()


def of(loop: asyncio.AbstractEventLoop) -> Inbox | None:
    """None for a loop that cannot watch a pipe, as on Windows."""
    try:
        return _inboxes[loop]
    except KeyError:
        inbox = Inbox()
    try:
        # The reader lasts as long as the loop, so it must not hold on to its first caller's context.
        Context().run(loop.add_reader, inbox.native.fileno(), inbox.drain)
    except (AttributeError, NotImplementedError):
        return _inboxes.setdefault(loop, None)
    return _inboxes.setdefault(loop, inbox)


def forget_all() -> None:
    """A forked child shares the pipes with its parent, and makes its own."""
    _inboxes.clear()

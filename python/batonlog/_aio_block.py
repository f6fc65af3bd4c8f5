"""A task as an `async with` block, which the ledger can cancel."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextvars import Context
from typing import TYPE_CHECKING, Any

from . import _awaiting, _block, _records
from ._calls import Calls, arun, finish
from ._channel import Fields
from ._errors import STOPS, LedgerError, stopped
from .types import ChildFields

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_RETRY_S = 1
_WATCH_AFTER_S = 0.02
"""A block that ends sooner than this learns of a stop from its own commands, and is spared the wait."""


class Block(_block.BaseBlock):
    """A task that runs for as long as an `async with` block does.

    If the ledger takes the task away, the block is cancelled, and raises `Stopped`.
    """

    _cancel: Callable[[], object] | None = None
    """A framework's own way to stop the work, in place of cancelling the asyncio task that enters."""
    _stop: LedgerError | None = None
    _claimed: Fields | None = None
    _reopen: Callable[[LedgerError], Awaitable[Any]] | None = None
    """Gives a root another channel if its own has ended, or else raises the error."""
    _watcher: asyncio.TimerHandle | asyncio.Task[None]

    def delegate(self, **fields: Unpack[ChildFields]) -> Block:
        """A child as a block. If an earlier run made this child, the block takes that task up again."""
        return Block(self._channel, self, fields)

    def step(
        self,
        name: str,
        function: Callable[[], Any],
        *,
        once: bool = False,
        check: Callable[[], Any] | None = None,
    ) -> Any:
        """Runs `function` and records its result as JSON, or gives what the step of this name gave before.

        Await this. On a thread with no event loop, as in a tool that is not async, it blocks instead.

        Args:
            function: Takes no arguments. What it returns is awaited if it can be.
            once: Never runs it a second time unasked, even after a crash in its middle.
            check: Settles such a crash. It returns the step's result if the step happened, and None if not.
        """
        return _awaiting.do(self, self._step(name, function, once, check), f"the step {name}")

    def ask(self, question: str, text: str | None = None, *, data: Any = None) -> Any:
        """Gives the answer to the question of this name. A served job is parked until there is one. Await this as `step`."""
        return _awaiting.do(
            self, self._ask_as_before(self._scoped(question), text, data), f"the question {question}"
        )

    async def __aenter__(self) -> Self:
        body = asyncio.current_task()
        assert body
        try:
            try:
                await self._finish(self._begin(_records.strand(), self._claimed))
            except LedgerError as error:
                if self._is_running or not self._reopen:
                    raise
                self._channel = await self._reopen(error)
                await self._finish(self._begin(_records.strand()))
        except BaseException as error:
            if self._is_running:
                await self._finish(self._end(error))
            raise
        self._body = body
        self._cancelling = body.cancelling() if sys.version_info >= (3, 11) else 0
        # In a context of its own, this timer is not taken for one of the job's.
        self._watcher = Context().run(body.get_loop().call_later, _WATCH_AFTER_S, self._start_watching)
        self._outer = _block.active.get()
        _block.active.set(self)
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._watcher.cancel()
        _block.active.set(self._outer)
        if self._stop is None:
            return await self._finish(self._end(error))
        self._lose(self._stop)
        # As `asyncio.timeout` does, it passes on a cancellation that someone else asked for too.
        is_ours = not self._cancel and (
            sys.version_info < (3, 11) or self._body.uncancel() <= self._cancelling
        )
        if error is None or (is_ours and isinstance(error, asyncio.CancelledError)):
            raise self._stop from error

    async def _finish(self, calls: Calls[None]) -> None:
        """Makes the calls to their end even if it is cancelled meanwhile, so that no task is left half begun."""
        await finish(arun(self._channel.acall, calls))

    def _start_watching(self) -> None:
        if not self._is_replay:
            self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while not self._stop:
            try:
                woken = await self._channel.acall(*self._own("wait", on=[]))
                self._stop = stopped(self.task, woken["wake"]) if woken["wake"] in STOPS else None
            except LedgerError as error:
                if error.code == "storage":
                    await asyncio.sleep(_RETRY_S)
                else:
                    self._stop = error
        (self._cancel or self._body.cancel)()

"""A task as an `async with` block, which the ledger can cancel."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _block
from ._errors import LedgerError
from .types import ChildFields

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_HOUR_MS = 3_600_000
_RETRY_S = 1


class Block(_block.BaseBlock):
    """A task that runs for as long as an `async with` block does.

    If the ledger takes the task away, the block is cancelled, and raises `Stopped`.
    """

    _cancel: Callable[[], object] | None = None
    """A framework's own way to stop the work, in place of cancelling the asyncio task that enters."""
    _stop: LedgerError | None = None

    def delegate(self, **fields: Unpack[ChildFields]) -> Block:
        """A child as a block. If its `child` or `key` is known, the block takes that task up again."""
        return Block(self._channel, self, fields)

    async def __aenter__(self) -> Self:
        try:
            await self._finish(self._begin())
        except asyncio.CancelledError as cancellation:
            if self._is_running:
                await self._finish(self._end(cancellation))
            raise
        body = asyncio.current_task()
        assert body
        self._body = body
        self._cancelling = body.cancelling() if sys.version_info >= (3, 11) else 0
        self._watcher = asyncio.create_task(self._watch(self._cancel or body.cancel))
        self._outer = _block.active.get()
        _block.active.set(self)
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._watcher.cancel()
        _block.active.set(self._outer)
        if self._stop is None:
            return await self._finish(self._end(error))
        self._leave()
        # As `asyncio.timeout` does, it passes on a cancellation that someone else asked for too.
        is_ours = not self._cancel and (
            sys.version_info < (3, 11) or self._body.uncancel() <= self._cancelling
        )
        if error is None or (is_ours and isinstance(error, asyncio.CancelledError)):
            raise self._stop from error

    async def _finish(self, steps: _block.Steps[None]) -> None:
        """Runs the steps to their end even if it is cancelled meanwhile, so that no task is left half begun."""
        work, cancellation = asyncio.create_task(_block.arun(self._channel, steps)), None
        while not work.done():
            try:
                await asyncio.wait([work])
            except asyncio.CancelledError as error:
                cancellation = error
        if cancellation:
            raise cancellation from (None if work.cancelled() else work.exception())
        work.result()

    async def _watch(self, cancel: Callable[[], object]) -> None:
        # `wait` alone would not do, since it keeps ending for as long as the inbox has anything.
        while not self._stop:
            try:
                look = await self._channel.acall(*self._own("wait", timeout_ms=0))
                if look["wake"] in _block.STOPS:
                    self._stop = _block.stopped(self.task, look["wake"])
                else:
                    news = {"task": self.task, "after": look["position"], "limit": 1, "wait_ms": _HOUR_MS}
                    await self._channel.acall("events", news)
            except LedgerError as error:
                if error.code == "storage":
                    await asyncio.sleep(_RETRY_S)
                else:
                    self._stop = error
        cancel()

"""The API for asyncio. No call blocks the event loop, and calls run in the order in which they begin."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from . import _json, _queue
from ._aio_block import Block
from ._aio_methods import Methods
from ._calls import arun
from ._channel import Channel, Fields
from ._connection import Connection
from ._errors import LedgerError
from ._serve import Worker
from ._store import AsyncHostStore as HostStore
from ._store import Functions
from .types import Commit, HandedOff, HandOffFields, Host, Recovery, RootFields, StartReply, Wake, WakeOn

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = ["Block", "HostStore", "Ledger", "Opening", "in_memory", "open"]

T = TypeVar("T")


def open(
    place: str | os.PathLike[str],
    *,
    name: str | None = None,
    create: bool = True,
    timeout_ms: int | None = None,
) -> Opening:
    """Opens the ledger in a folder or at a `postgres://` URL, as a new host.

    `timeout_ms` is how long to wait for a keeper or a database that does not answer: 10 s by default.
    """
    return Opening(
        "open", {"place": os.fspath(place), "name": name, "create": create, "timeout_ms": timeout_ms}
    )


def in_memory(*, name: str | None = None) -> Opening:
    """Makes a ledger that is never written to disk, for a host's own tests."""
    return Opening("in_memory", {"name": name})


class Opening:
    """Gives a ledger to `await`, or to `async with`, which also closes it."""

    def __init__(self, op: str, fields: Fields, beside: Channel | None = None) -> None:
        self._op, self._fields, self._beside = op, fields, beside

    def __await__(self) -> Generator[Any, None, Ledger]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Ledger:
        # It may read certificates, and after a fork it loads a module.
        channel = await asyncio.to_thread(Channel, self._fields.get("place"), self._beside)
        try:
            self._ledger = Ledger(channel, _json.read(Host, await channel.acall(self._op, self._fields)))
        except BaseException:
            channel.end()
            raise
        return self._ledger

    async def __aexit__(self, *_: object) -> None:
        await self._ledger.close()


class Ledger(Methods):
    """One host's handle on a ledger. A command whose caller is cancelled may still happen."""

    def __init__(self, channel: Channel, host: Host) -> None:
        self._connection = Connection(channel, host)

    @property
    def _channel(self) -> Channel:
        return self._connection.channel

    @property
    def host(self) -> Host:
        """This host's name and id."""
        return self._connection.host

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, reply: type[T], op: str, fields: Fields) -> T:
        return _json.read(reply, await self._connection.acall(op, fields))

    async def call(self, op: str, /, **fields: object) -> dict[str, Any]:
        """Runs an op by its name in the protocol, and gives its reply as JSON."""
        return dict(await self._connection.acall(op, fields))

    def run(self, **fields: Unpack[RootFields]) -> Block:
        """A root task as a block. If its `task` or `key` is known, the block takes that task up again."""
        block = Block(self._channel, None, fields)
        block._reopen = partial(self._connection.areopen_after, self._channel)
        return block

    async def enqueue(self, **fields: Unpack[RootFields]) -> StartReply:
        """Queues a job for a worker. Queueing the same `task` with the same fields again changes nothing."""
        return await arun(self._connection.acall, _queue.enqueue(fields))

    async def result(self, task: str, *, timeout_ms: int | None = None) -> Any:
        """Waits for a job to end, and gives what it returned. Raises `Failed`, or `TimeoutError`."""
        return await arun(self._connection.acall, _queue.result(task, timeout_ms, asyncio.sleep))

    async def serve(
        self,
        job: Callable[[Block], Awaitable[Any]],
        *,
        concurrency: int = 8,
        labels: Mapping[str, str] | None = None,
        grace_ms: int = 20_000,
        max_crashes: int = 5,
    ) -> None:
        """Claims jobs and runs `job` on each, until it is cancelled or the process gets SIGTERM.

        Args:
            job: Gets the job's block. What it returns is the job's result.
            concurrency: How many jobs may run at once. A parked job does not count.
            labels: Claims only jobs that have these labels.
            grace_ms: How long the steps in flight may go on once the worker is to stop.
            max_crashes: Fails a job whose worker has died this many times in a row with no step done in between.
        """
        await Worker(self._connection, job, labels, grace_ms, max_crashes).serve(concurrency)

    def another_host(self, *, name: str | None = None) -> Opening:
        """Opens the same ledger again, as a new host."""
        return Opening("open", {"name": name}, self._channel)

    async def hand_off(self, store: HostStore, parent: str, **fields: Unpack[HandOffFields]) -> HandedOff:
        """Delegates in the host's own store and in the ledger, so that the two agree even after a crash."""
        with Functions(store) as functions:
            done = await self._channel.acall("hand_off", {"parent": parent, **fields}, functions.acall)
        self._connection.owned.add(done["task"])
        return _json.read(HandedOff, done)

    async def recover(self, store: HostStore, *, dry_run: bool = False) -> Recovery:
        """Settles every handoff in doubt against the store, and says what is left to do. It starts no work."""
        with Functions(store) as functions:
            left = await self._channel.acall("recover", {"dry_run": dry_run}, functions.acall)
        return _json.read(Recovery, left)

    async def wait(
        self,
        task: str,
        run: int,
        *,
        timeout_ms: int | None = None,
        blocked: bool = False,
        questions: Sequence[str] | None = None,
        on: Sequence[WakeOn] | None = None,
    ) -> Wake | None:
        """Waits until this run of a task wakes, is interrupted or ends. None if the time is up first.

        Args:
            blocked: Adds `blocked` to `on`.
            questions: Also wakes when one of these questions has an answer.
            on: What else wakes it. The default is `message` and `woken`.
        """
        reasons = {"blocked": blocked, "questions": questions, "on": on}
        fields = {"task": task, "run": run, "timeout_ms": timeout_ms, **reasons}
        return _json.wake(await self._channel.acall("wait", fields))

    async def subscribe(self, *, after: int | None = None) -> AsyncIterator[Commit]:
        """Follows whole commits with no gap, after a position or from its first step on.

        It ends when this host closes.
        """
        after = (await self.hello()).position if after is None else after
        while True:
            try:
                commits = _json.commits(await self._channel.acall("commits", {"after": after}))
            except LedgerError as error:
                if self._channel.has_left(error):
                    return
                raise
            for commit in commits:
                after = commit.position
                yield commit

    async def close(self) -> None:
        """Leaves, once handoffs have ended. This host's tasks are interrupted."""
        if self._channel.begin_leaving():
            await asyncio.shield(self._leave())

    async def _leave(self) -> None:
        try:
            await self._channel.acall("leave", {})
        finally:
            self._channel.end()

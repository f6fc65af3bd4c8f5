"""The blocking API."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from . import _block, _json, _queue, _records
from ._calls import run
from ._channel import Channel, Fields
from ._connection import Connection
from ._errors import LedgerError
from ._methods import Methods
from ._store import Functions, HostStore
from .types import (
    ChildFields,
    Commit,
    HandedOff,
    HandOffFields,
    Host,
    Recovery,
    RootFields,
    StartReply,
    Wake,
    WakeOn,
)

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

T = TypeVar("T")


def open(
    place: str | os.PathLike[str],
    *,
    name: str | None = None,
    create: bool = True,
    timeout_ms: int | None = None,
) -> Ledger:
    """Opens the ledger in a folder or at a `postgres://` URL, as a new host.

    `timeout_ms` is how long to wait for a keeper or a database that does not answer: 10 s by default.
    """
    fields = {"place": os.fspath(place), "name": name, "create": create, "timeout_ms": timeout_ms}
    return _enter(Channel(os.fspath(place)), "open", fields)


def in_memory(*, name: str | None = None) -> Ledger:
    """Makes a ledger that is never written to disk, for a host's own tests."""
    return _enter(Channel(None), "in_memory", {"name": name})


def _enter(channel: Channel, op: str, fields: Fields) -> Ledger:
    try:
        return Ledger(channel, _json.read(Host, channel.call(op, fields)))
    except BaseException:
        channel.end()
        raise


class Ledger(Methods):
    """One host's handle on a ledger. Any thread may use it."""

    def __init__(self, channel: Channel, host: Host) -> None:
        self._connection = Connection(channel, host)

    @property
    def _channel(self) -> Channel:
        return self._connection.channel

    @property
    def host(self) -> Host:
        """This host's name and id."""
        return self._connection.host

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, reply: type[T], op: str, fields: Fields) -> T:
        return _json.read(reply, self._connection.call(op, fields))

    def call(self, op: str, /, **fields: object) -> dict[str, Any]:
        """Runs an op by its name in the protocol, and gives its reply as JSON."""
        return dict(self._connection.call(op, fields))

    def run(self, **fields: Unpack[RootFields]) -> Block:
        """A root task as a block. If its `task` or `key` is known, the block takes that task up again."""
        block = Block(self._channel, None, fields)
        block._reopen = partial(self._connection.reopen_after, self._channel)
        return block

    def enqueue(self, **fields: Unpack[RootFields]) -> StartReply:
        """Queues a job for a worker. Queueing the same `task` with the same fields again changes nothing."""
        return run(self._connection.call, _queue.enqueue(fields))

    def result(self, task: str, *, timeout_ms: int | None = None) -> Any:
        """Waits for a job to end, and gives what it returned. Raises `Failed`, or `TimeoutError`."""
        return run(self._connection.call, _queue.result(task, timeout_ms, time.sleep))

    def another_host(self, *, name: str | None = None) -> Ledger:
        """Opens the same ledger again, as a new host."""
        return _enter(Channel(None, self._channel), "open", {"name": name})

    def hand_off(self, store: HostStore, parent: str, **fields: Unpack[HandOffFields]) -> HandedOff:
        """Delegates in the host's own store and in the ledger, so that the two agree even after a crash."""
        with Functions(store) as functions:
            done = self._channel.call("hand_off", {"parent": parent, **fields}, functions.call)
        self._connection.owned.add(done["task"])
        return _json.read(HandedOff, done)

    def recover(self, store: HostStore, *, dry_run: bool = False) -> Recovery:
        """Settles every handoff in doubt against the store, and says what is left to do. It starts no work."""
        with Functions(store) as functions:
            return _json.read(Recovery, self._channel.call("recover", {"dry_run": dry_run}, functions.call))

    def wait(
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
        return _json.wake(self._channel.call("wait", fields))

    def subscribe(self, *, after: int | None = None) -> Iterator[Commit]:
        """Follows whole commits with no gap, from now or after a position. It ends when this host closes."""
        return self._follow(self.hello().position if after is None else after)

    def _follow(self, after: int) -> Iterator[Commit]:
        while True:
            try:
                commits = _json.commits(self._channel.call("commits", {"after": after}))
            except LedgerError as error:
                if self._channel.has_left(error):
                    return
                raise
            yield from commits
            after = commits[-1].position

    def close(self) -> None:
        """Leaves, once handoffs have ended. This host's tasks are interrupted."""
        if self._channel.begin_leaving():
            try:
                self._channel.call("leave", {})
            finally:
                self._channel.end()


class Block(_block.BaseBlock):
    """A task that runs for as long as a `with` block does."""

    _reopen: Callable[[LedgerError], Channel] | None = None
    """Gives a root another channel if its own has ended, or else raises the error."""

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

        Args:
            function: Takes no arguments.
            once: Never runs it a second time unasked, even after a crash in its middle.
            check: Settles such a crash. It returns the step's result if the step happened, and None if not.
        """
        return run(self._channel.call, self._step(name, function, once, check))

    def ask(self, question: str, text: str | None = None, *, data: Any = None) -> Any:
        """Gives the answer to the question of this name, and waits until there is one."""
        return run(self._channel.call, self._ask_as_before(self._scoped(question), text, data))

    def __enter__(self) -> Self:
        try:
            try:
                run(self._channel.call, self._begin(_records.strand()))
            except LedgerError as error:
                if self._is_running or not self._reopen:
                    raise
                self._channel = self._reopen(error)
                run(self._channel.call, self._begin(_records.strand()))
        except BaseException as error:
            if self._is_running:
                run(self._channel.call, self._end(error))
            raise
        self._outer = _block.active.get()
        _block.active.set(self)
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        _block.active.set(self._outer)
        run(self._channel.call, self._end(error))

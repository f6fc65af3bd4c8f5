"""One host's port, which both the blocking and the asyncio API call through."""

import asyncio
import atexit
import contextlib
import itertools
import json
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any

from . import _fork, _inbox, _json, _native
from ._errors import LedgerError
from .types import HandoffInfo

Message = dict[str, Any]
Fields = Mapping[str, Any]

_answering: ContextVar[tuple[tuple["Channel", int], ...]] = ContextVar("answering", default=())
"""The questions that the running code is answering, outermost first. Its calls share their parent's turn."""
_ids = itertools.count(1)
"""Numbers the calls of every channel, since channels share an inbox."""
_open: set["Channel"] = set()
_inherited: list["Channel"] = []
"""Kept for good in a forked child, where nothing native of theirs may run."""


class Channel:
    def __init__(self, place: str | None, beside: "Channel | None" = None) -> None:
        self.entered: set[str] = set()
        """The tasks that blocks are running."""
        self._pending: dict[int, Callable[[Message], None]] = {}
        self._unanswered: set[int] = set()
        self._ended: str | None = None
        self._is_leaving = False
        self._lock = threading.RLock()
        if beside:
            beside._expect_open()
        self._folder: str | None = beside._folder if beside else place and os.path.realpath(place)
        """Where a forked child looks for the ledger's files. It finds none under a database's URL."""
        self._port: _native.Port = _fork.new_port(self._receive, beside._port if beside else None)
        _open.add(self)

    @property
    def is_open(self) -> bool:
        return self._ended is None

    def call(self, op: str, fields: Fields, functions: Callable[[str, Any], Any] | None = None) -> Any:
        """Blocks. What may take long runs on the port's threads, so that Ctrl-C can end the wait for it."""
        if not (functions or op in _SLOW or fields.get("wait_ms") or self._unanswered):
            self._expect_open()
            return _value(self._port.run(op, self._port.write_plain(fields) or _write(op, fields)))
        messages: SimpleQueue[Message] = SimpleQueue()
        call, is_answered = next(_ids), False
        try:
            self._send(call, op, fields, messages.put)
            while "question" in (message := messages.get()):
                assert functions
                with self._answer(message["question"]) as give:
                    give(functions(message["name"], message["input"]))
            is_answered = True
            return _value(message)
        finally:
            self._forget(call, op, is_answered)
            while not messages.empty():
                self._refuse(messages.get())

    async def acall(
        self, op: str, fields: Fields, functions: Callable[[str, Any], Awaitable[Any]] | None = None
    ) -> Any:
        self._expect_open()
        loop = asyncio.get_running_loop()
        inbox = None if functions else _inbox.of(loop)
        if not inbox:
            return await self._converse(op, fields, functions)
        call, is_answered = next(_ids), False
        reply = inbox.replies[call] = loop.create_future()
        try:
            self._send(call, op, fields, reply.set_result, inbox.native)
            message = await reply
            is_answered = True
            return _value(message)
        finally:
            del inbox.replies[call]
            self._forget(call, op, is_answered)

    async def _converse(
        self, op: str, fields: Fields, functions: Callable[[str, Any], Awaitable[Any]] | None
    ) -> Any:
        """Makes a call that may ask questions before it replies."""
        loop, messages = asyncio.get_running_loop(), asyncio.Queue[Message]()

        def take(message: Message) -> None:
            if is_over:
                self._refuse(message)
            else:
                messages.put_nowait(message)

        def deliver(message: Message) -> None:
            try:
                loop.call_soon_threadsafe(take, message)
            except RuntimeError:  # The loop has closed.
                self._refuse(message)

        call, is_over, is_answered = next(_ids), False, False
        try:
            self._send(call, op, fields, deliver)
            while "question" in (message := await messages.get()):
                assert functions
                with self._answer(message["question"]) as give:
                    give(await functions(message["name"], message["input"]))
            is_answered = True
            return _value(message)
        finally:
            is_over = True
            self._forget(call, op, is_answered)
            while not messages.empty():
                self._refuse(messages.get_nowait())

    def begin_leaving(self) -> bool:
        """True only for the first who asks."""
        with self._lock:
            is_first, self._is_leaving = self.is_open and not self._is_leaving, True
        return is_first

    def has_left(self, error: LedgerError) -> bool:
        """Whether a call failed only because this host closed."""
        return self._is_leaving and error.code == "host-ended"

    def end(self) -> None:
        """Refuses new calls, and lets the port go once the last has been answered."""
        self._ended = self._ended or "it closed the ledger"
        self._release_if_idle()

    def _expect_open(self) -> None:
        if self._ended:
            raise LedgerError("host-ended", f"this host has ended: {self._ended}", "Open the ledger again.")

    def _send(
        self,
        call: int,
        op: str,
        fields: Fields,
        deliver: Callable[[Message], None],
        inbox: _native.Inbox | None = None,
    ) -> None:
        self._expect_open()
        request = self._port.write_plain(fields) or _write(op, fields)
        with self._lock:
            self._expect_open()
            self._pending[call] = deliver
        within = self._turn() if self._unanswered else None
        if inbox:
            self._port.send_for(inbox, call, op, request, within)
        else:
            self._port.send(call, op, request, within)

    def _turn(self) -> int | None:
        """The innermost of this channel's questions that the running code is answering."""
        turns = [question for on, question in _answering.get() if on is self and question in self._unanswered]
        return turns[-1] if turns else None

    def _receive(self, message: Message) -> None:
        """Runs on the port's threads."""
        find = self._pending.get if "question" in message else self._pending.pop
        find(message["call"], self._refuse)(message)

    def _forget(self, call: int, op: str, is_answered: bool) -> None:
        """A `claim` is cancelled even if its reply is on the way, so that the port gives back what it took."""
        if (self._pending.pop(call, None) or op == "claim") and self in _open:
            (self._port.confirm if is_answered else self._port.cancel)(call)
        if self._ended:
            self._release_if_idle()

    def _release_if_idle(self) -> None:
        with self._lock:
            if self._ended and not self._pending and self in _open:
                self._release()

    def _release(self) -> None:
        self._port.release()
        _open.discard(self)

    def _refuse(self, message: Message) -> None:
        """A handoff whose caller has gone is left in doubt, for `recover`."""
        if "question" in message:
            self._port.answer(message["question"], json.dumps({"Err": _native.GONE}))

    @contextlib.contextmanager
    def _answer(self, question: int) -> Iterator[Callable[[object], None]]:
        answer = json.dumps({"Err": _native.GONE})

        def give(value: object) -> None:
            nonlocal answer
            answer = _json.write("the store's answer", {"Ok": value})

        self._unanswered.add(question)
        token = _answering.set((*_answering.get(), (self, question)))
        try:
            yield give
        except Exception as error:  # noqa: BLE001 - whatever a store raises is its answer
            answer = json.dumps({"Err": str(error) or type(error).__name__})
        finally:
            _answering.reset(token)
            self._unanswered.discard(question)
            self._port.answer(question, answer)


_SLOW = frozenset(["open", "in_memory", "wait", "commits", "claim"])
"""The ops that run on the port's threads, where they can be cancelled."""


def _write(op: str, fields: Fields) -> str:
    """The JSON of a request that is not plain enough for the port's own, quicker writer."""
    return _json.write(op, {name: value for name, value in fields.items() if value is not None})


def _value(message: Message) -> Any:
    if "value" in message:
        return message["value"]
    error = message["error"]
    if "handoff" in error:
        error["handoff"] = _json.read(HandoffInfo, error["handoff"])
    raise LedgerError(**error)


@atexit.register
def _leave() -> None:
    """A program that ends with an uncaught exception has crashed, and the others find its hosts dead."""
    has_crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    for channel in list(_open):
        if channel.is_open and not has_crashed and not channel._unanswered:
            with contextlib.suppress(LedgerError):
                channel.call("leave", {})
        channel._ended = "its program is ending"
        channel._release()


def _disown() -> None:
    channels = list(_open)
    _open.clear()
    _inherited.extend(channels)
    _inbox.forget_all()
    for channel in channels:
        channel._ended = "it belongs to the process that this one was forked from"
        channel._lock = threading.RLock()
    if folders := {channel._folder for channel in channels if channel._folder}:
        _fork.let_go(folders)
    _fork.forget_native()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)

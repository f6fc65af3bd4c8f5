"""A task as a block: how it begins and ends. The steps yield their calls, so either API can run them."""

from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from . import _json
from ._channel import Channel, Fields
from ._errors import Finished, LedgerError, Stopped

T = TypeVar("T")
Steps = Generator[tuple[str, Fields], Any, T]

STOPS = {
    "cancelled": "was cancelled",
    "timed-out": "timed out",
    "interrupted": "was interrupted",
    "completed": "was completed outside its block",
}
_LOST = ("completed", "not-owner", "stale-run")
_ERROR_CHARS_MAX = 10_000

active: ContextVar["BaseBlock | None"] = ContextVar("batonlog", default=None)


def current() -> "BaseBlock | None":
    """The innermost block around the running code. asyncio's tasks inherit it."""
    block = active.get()
    while block and not block.is_running:
        block = block.parent
    return block


class BaseBlock:
    """What blocking and asyncio blocks share."""

    task: str
    """The task's id."""
    run: int
    """Which run of the task this is: more than 1 if it was resumed."""
    result: Any = None
    """What the task ends with. Anything but a string is recorded as JSON."""

    def __init__(self, channel: Channel, parent: "BaseBlock | None", fields: Fields) -> None:
        self.parent = parent
        self._channel, self._fields = channel, fields
        self._is_running = False
        self._suspension: Fields | None = None
        self._children: set[str] = set()
        self._paused: dict[str, set[str]] = {}
        """Its children that wait for something outside, each with the tool calls that an adapter holds up."""
        self._calls: Counter[str] = Counter()
        """How many sub-agents an adapter has begun with each identity."""
        self._is_agent = False
        """An agent hears from its children through its framework, and an answer of its own ends them."""
        self._holds: set[str] = set()
        self._is_paused = False

    @property
    def is_running(self) -> bool:
        """Whether it has been entered and not left, in this process."""
        return self._is_running and self._channel.is_open

    def suspend(self, reason: str | None = None) -> None:
        """Makes leaving the block suspend its task instead of completing it."""
        self._suspension = {"reason": reason}

    def _begin(self) -> Steps[None]:
        """Makes the task, or takes it up again if its id or its key is known."""
        parent, fields = self.parent, self._fields
        task, known = fields.get("child" if parent else "task"), None
        if task is not None:
            with suppress(LedgerError):
                known = yield "task", {"task": task}
        if not known or known["parent"] != (parent and parent.task):
            above = {"parent": parent.task, "run": parent.run} if parent else {}
            made = yield "delegate" if parent else "start", {**fields, **above}
            self.task, self.run = made["task"], made["run"]
            known = (yield "task", {"task": self.task}) if made["replayed"] else None
        if known:
            self.task = known["task"]
        if parent:
            parent._children.add(self.task)
            parent._paused.pop(self.task, None)
        if known:
            yield from self._take_up(known)
        self._channel.entered.add(self.task)
        self._is_running = True

    def _take_up(self, known: Fields) -> Steps[None]:
        task = self.task
        if known["status"] == "completed":
            message = f"task {task} has ended, with the outcome {known['outcome']}"
            hint = "Use its `result`, give the block another id, or `resume` it with `reopen`."
            ending = {name: known[name] for name in ("task", "status", "outcome", "result", "data")}
            raise Finished("completed", message, hint, **ending)
        if task in self._channel.entered:
            message = f"task {task} is running in another block"
            raise LedgerError("already-owned", message, "Give each block an id of its own.", task=task)
        self.run = (yield "resume", {"task": task})["run"]

    def _leave(self) -> None:
        self._is_running = False
        self._channel.entered.discard(self.task)

    def _end(self, error: BaseException | None) -> Steps[None]:
        """A refusal is raised only if the block itself raised nothing."""
        self._leave()
        try:
            if error is None:
                yield from self._succeed()
            elif isinstance(error, Exception):
                yield from self._fail(error)
            else:
                yield self._own("interrupt")
        except LedgerError as refusal:
            if error is None and refusal.code in _LOST:
                raise stopped(self.task, (yield self._own("wait", timeout_ms=0))["wake"]) from None
            if error is None:
                raise

    def _succeed(self) -> Steps[None]:
        try:
            yield from self._read_inbox()
            if self._suspension is not None or self._paused:
                yield from self._pause()
                return
            is_text = self.result is None or isinstance(self.result, str)
            result = self.result if is_text else _json.write("result", self.result)
            yield from self._complete(self._is_agent, result=result)
        except LedgerError as refusal:
            # The block is over, so its task must not stay active.
            if refusal.code == "bad-request":
                yield from self._fail(refusal)
            elif refusal.code not in _LOST:
                yield self._own("release")
            raise

    def _pause(self) -> Steps[None]:
        """A task that only waits on a suspended child is released, so that a claim of the child brings it too."""
        try:
            yield (
                self._own("release") if self._suspension is None else self._own("suspend", **self._suspension)
            )
        except LedgerError as refusal:
            if refusal.code != "unread":
                raise
            # The answer has come already, so the task is ready to be claimed.
            yield self._own("release")
        self._is_paused = True
        if self.parent and self._fields.get("join") != "background":
            self.parent._paused[self.task] = self._holds

    def _fail(self, error: Exception) -> Steps[None]:
        yield from self._read_inbox()
        text = f"{type(error).__name__}: {error}".removesuffix(": ")[:_ERROR_CHARS_MAX]
        yield from self._complete(True, outcome="failure", result=text)

    def _complete(self, ends_children: bool, **ending: str | None) -> Steps[None]:
        try:
            yield self._own("complete", **ending)
        except LedgerError as refusal:
            if not ends_children or refusal.code not in ("child-running", "child-suspended"):
                raise
            for child in (yield "task", {"task": self.task})["awaiting"]:
                yield "cancel", {"task": child}
            yield from self._read_inbox()
            yield self._own("complete", **ending)

    def _read_inbox(self) -> Steps[None]:
        """Acknowledges the results that the program has had from blocks, up to the first that it has not."""
        if not (self._children or self._is_agent):
            return
        through = None
        for delivery in (yield "task", {"task": self.task})["inbox"]:
            if not (self._is_agent or delivery["child"] in self._children):
                break
            through = delivery["n"]
        if through:
            yield self._own("ack", through=through)

    def _own(self, op: str, **fields: object) -> tuple[str, Fields]:
        return op, {"task": self.task, "run": self.run, **fields}


def stopped(task: str, wake: str | None) -> Stopped:
    code = wake if wake in STOPS else "interrupted"
    hint = f"`batonlog log --task {task}` shows who stopped it."
    return Stopped(code, f"task {task} {STOPS[code]}", hint, task=task)


def run(channel: Channel, steps: Steps[T]) -> T:
    try:
        call = next(steps)
        while True:
            try:
                reply = channel.call(*call)
            except LedgerError as error:
                call = steps.throw(error)
            else:
                call = steps.send(reply)
    except StopIteration as end:
        result: T = end.value
        return result


async def arun(channel: Channel, steps: Steps[T]) -> T:
    try:
        call = next(steps)
        while True:
            try:
                reply = await channel.acall(*call)
            except LedgerError as error:
                call = steps.throw(error)
            else:
                call = steps.send(reply)
    except StopIteration as end:
        result: T = end.value
        return result

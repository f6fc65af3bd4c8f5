"""What the blocks of one tree share while it runs in this process."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from shlex import quote
from typing import Literal
from weakref import WeakSet

from ._calls import Calls
from ._channel import Channel, Fields
from ._errors import LOST, OUTAGES, LedgerError, stopped
from ._holds import Holds

# The reasons for which a block cancels its own children.
PARENT_WENT_ON = "its parent went on without it"
PARENT_ENDED = "its parent has ended"


@dataclass(eq=False)
class Work:
    """A step that is under way, or a block's beginning or ending."""

    task: "Task"
    name: str = ""
    once: bool = False
    first_name: str = ""
    """The step's name at its first attempt."""
    inner: int = 0
    """How many steps, questions and blocks are under way inside this step."""
    has_had_inner: bool = False
    is_tool: bool = False
    """Whether it is an agent's tool call, which may be parked while its sub-agent waits."""

    @property
    def is_in_flight(self) -> bool:
        """Whether a worker that is stopping should wait for it. A step that only waits on inner work would not end."""
        return self.once or not self.inner


@dataclass(eq=False)
class Wait:
    """A question that a block is waiting on."""

    record: Callable[[str, object], Calls[Fields]]
    """Records a step of that block."""
    question: str
    timers_fired: int
    """The job's `timers_fired` when the wait began, or when it was last overtaken."""
    overtaken: int = 0
    """How many times a timer has let the job go on to other work without the answer."""


enclosing: ContextVar[Work | None] = ContextVar("step", default=None)
"""The step whose function is running."""


class Job:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.is_served = False
        self.is_draining = False
        """Whether the worker is stopping, so that no new step may begin."""
        self.ending: Literal["park", "release"] | None = None
        """How the job is given up, once that is decided. Its blocks then record no ending of their own."""
        self.has_let_go = False
        self.owned: dict[Task, None] = {}
        """The tasks that this host has for the job, in the order in which they were entered."""
        self.interrupted: list[Task] = []
        """The children whose blocks were cancelled."""
        self.work: set[Work] = set()
        self.waits: list[Wait] = []
        self.holds = Holds()
        self.timers: WeakSet[asyncio.TimerHandle] = WeakSet()
        """The timers that the job's code has set."""
        self.own_timers: WeakSet[asyncio.TimerHandle] = WeakSet()
        """Those that one of `strands` has set, and not a heartbeat or a library in the background."""
        self.strands: set[int] = set()
        """The asyncio tasks that have entered the job's blocks, or called `step` or `ask`."""
        self.timers_fired = 0
        """How many of the timers that were set outside any step have fired."""
        self.on_change: Callable[[], object] = lambda: None
        """Called, on any thread, when a job that is waiting or draining may have come to rest or left it."""
        self.on_progress: Callable[[], object] = lambda: None
        """Called, on any thread, when a step is newly done."""

    def begin(self, work: Work) -> None:
        with self.lock:
            self.work.add(work)
        self.tell()

    def end(self, work: Work) -> None:
        with self.lock:
            self.work.discard(work)
        self.tell()

    @contextmanager
    def inside(self, outer: Work | None) -> Iterator[None]:
        """Marks the outer step as waiting on what happens meanwhile."""
        self.count_inner(outer, 1)
        try:
            yield
        finally:
            self.count_inner(outer, -1)

    def count_inner(self, outer: Work | None, change: int) -> None:
        if outer:
            with self.lock:
                outer.inner += change
                outer.has_had_inner = True
            self.tell()

    def tell(self) -> None:
        if self.waits or self.holds or self.is_draining:
            self.on_change()

    def rest(self) -> Literal["park", "release", "held"] | None:
        """How the job could be given up now at no loss, if it should be. One that is `held` is still replaying."""
        with self.lock:
            if any(work.is_in_flight for work in self.work):
                return None
            if self.is_draining:
                return "release"
            if self.holds:
                return "held"
            around_children = {task._outer_step for task in self.owned}
            if not all(work.is_tool and work in around_children for work in self.work):
                return None
            # A task that neither asks nor waits for a child would be ready, so the job would be claimed again at once.
            parents = {task.parent for task in self.owned if task.is_awaited}
            is_waiting = all(task.questions or task in parents for task in self.owned)
            return "park" if self.waits and is_waiting else None

    def give_up(self, ending: Literal["park", "release"]) -> None:
        with self.lock:
            self.ending = self.ending or ending

    def let_go(self) -> Calls[None]:
        """Gives up every task, children first. After a failure, calling this again goes on with the rest."""
        self.has_let_go = True
        while self.owned or self.interrupted:
            task = self.interrupted[-1] if self.interrupted else next(reversed(self.owned))
            try:
                if self.interrupted:
                    # Only a person's `interrupt` may keep a claim from taking a task.
                    task.run = (yield "resume", {"task": task.task})["run"]
                yield from task.let_go(self.ending == "park" and not self.interrupted)
            except LedgerError as error:
                if error.code not in (*LOST, "already-owned", "too-many"):
                    raise
            self.owned.pop(task, None)
            self.interrupted = [other for other in self.interrupted if other is not task]


class Task:
    """One run of a task in this process."""

    task: str
    """The task's id."""
    run: int
    """Which run of the task this is: more than 1 if it was resumed."""

    def __init__(self, channel: Channel, parent: "Task | None", is_awaited: bool) -> None:
        self.parent, self.is_awaited = parent, is_awaited
        self.questions: list[str] = []
        """The questions that the block is waiting on."""
        self._channel = channel
        self._job: Job = parent._job if parent else Job()
        self._is_running = False
        self._is_replay = False
        """Whether the task succeeded in an earlier run, so that its block only reads what was recorded."""
        self._children: set[str] = set()
        """The children that this run has entered."""
        self._earlier_children: list[str] = []
        self._passed_over: set[str] = set()
        """The children that may be unfinished though this run has not entered them, or has gone past their failure."""
        self._endings_seen: set[tuple[str, int]] = set()
        """The id and the run of each child whose failure or stop the block's code has been given."""
        self._outer_step: Work | None = None
        self._error: LedgerError | None = None
        """An error that the block ends with, whatever catches it on the way."""

    def let_go(self, is_parking: bool) -> Calls[None]:
        if is_parking:
            yield from self._cancel_children(only_passed_over=True)
        if is_parking and self.questions:
            yield self._own("suspend", questions=sorted(set(self.questions)))
        else:
            yield self._own("release")

    def _cancel_children(self, only_passed_over: bool = False, only_awaited: bool = False) -> Calls[None]:
        """A cancelled child keeps its steps for a later run. One that is severed instead would hide them."""
        if only_passed_over and not self._passed_over:
            return
        passed_over = set(self._passed_over)
        awaited = (yield "task", {"task": self.task})["awaiting"]
        background = (yield "why", {"task": self.task})["background"] if self._job.is_served else []
        # Forgetting those that have ended spares each later child these queries.
        self._passed_over -= passed_over.difference(awaited, background)
        reason = PARENT_WENT_ON if only_passed_over else PARENT_ENDED
        for child in awaited if only_awaited else awaited + background:
            if not only_passed_over or child in self._passed_over:
                yield "cancel", {"task": child, "all": self._job.is_served, "reason": reason}

    def _own(self, op: str, **fields: object) -> tuple[str, Fields]:
        return op, {"task": self.task, "run": self.run, **fields}

    def _ask_ledger(self, call: tuple[str, Fields], tries: int = 1) -> Calls[Fields]:
        """Makes a call whose failure the block must not go on from."""
        while True:
            try:
                reply: Fields = yield call
                return reply
            except LedgerError as error:
                tries -= 1
                if error.code in LOST:
                    wake = (yield self._own("wait", timeout_ms=0, on=[]))["wake"]
                    raise self._stick(stopped(self.task, wake), self.task) from None
                if not (tries and error.code in OUTAGES):
                    raise self._stick(error) from error.__cause__

    def _stick(self, error: LedgerError, up_to: str | None = None) -> LedgerError:
        """Frameworks turn exceptions into text for the model. So this block, and those above it, remember the error."""
        block: Task | None = self
        while block:
            block._error = block._error or error
            block = None if block.task == up_to else block.parent
        return error

    def _expect_sound(self) -> None:
        if self._error:
            raise self._error
        if self._job.ending:
            raise stopped(self.task, "interrupted")
        if not self._is_running:
            hint = "Await all of a block's work before leaving it."
            raise LedgerError("not-owner", f"the block of task {self.task} has ended", hint, task=self.task)

    def _unfit(self, why: str) -> LedgerError:
        hint = (
            "Run it with the code that recorded it, or start a new job. Whatever can differ between runs, such as the "
            f"time, belongs in a step. `batonlog show {quote(self.task)} --steps` lists its steps."
        )
        message = f"task {self.task} no longer fits the code: {why}"
        return self._stick(LedgerError("step-unfit", message, hint, task=self.task))

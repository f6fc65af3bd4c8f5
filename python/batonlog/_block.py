"""A task as a block: how it begins, how it is taken up again, and how it ends."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from . import _json, _matching
from ._calls import Calls
from ._channel import Channel, Fields
from ._errors import LOST, OUTAGES, Finished, LedgerError, stopped
from ._job import Work, enclosing
from ._matching import Series
from ._records import short_name
from ._steps import SteppedTask
from ._stops import missed_stop

_ERROR_CHARS_MAX = 10_000
_HAS_STEPS_BENEATH = "batonlog:has steps beneath"
_LIMITS_THAT_END = ("timeout_ms", "idle_ms")

active: ContextVar["BaseBlock | None"] = ContextVar("batonlog", default=None)


def current() -> "BaseBlock | None":
    """The innermost block around the running code. asyncio's tasks inherit it."""
    block = active.get()
    while block and not block.is_running and not block._job.is_served:
        block = block.parent
    return block


views: list[Callable[["BaseBlock"], Any]] = []
"""An adapter that cannot enter blocks around the code of a program adds a function that finds the block of that code."""


def current_for_program() -> "BaseBlock | None":
    """The innermost block around the running code. An asyncio task inherits it, and so does a node of a graph."""
    block = current()
    for view in views:
        block = block and view(block)
    return block


def json_result_step(run: int) -> str:
    """A result is text, so a job whose result was JSON says so with a step of this name."""
    return f"batonlog:the result of run {run} is JSON"


class BaseBlock(SteppedTask):
    """What blocking and asyncio blocks share."""

    parent: "BaseBlock | None"
    result: Any = None
    """What the task ends with. Anything but a string is recorded as JSON."""

    def __init__(self, channel: Channel, parent: "BaseBlock | None", fields: Fields) -> None:
        super().__init__(channel, parent, fields.get("join") != "background")
        self._fields = fields
        self._data = fields.get("data")
        self._is_data_erased = False
        self._kind: str | None = None
        """The name of the agent that this child was made for."""
        self._mode: str | None = fields.get("mode")
        self._suspension: Fields | None = None
        self._paused: set[str] = set()
        """The awaited children that have suspended themselves."""
        self._series: dict[str, Series] = {}
        self._named: list[str] = []
        """The ids and the names that `_series` has given out in this run."""
        self._anonymous: dict[str, BaseBlock] = {}
        """The last child with no id that was given each set of fields."""
        self._agent_inputs: set[str] = set()
        """The scope, the agent and the input of each run of an agent that is under way in this block."""
        self._agent: str | None = None
        """The agent that works as this task. It hears from its children through its framework."""
        self._unfinished: list[LedgerError] = []
        """An error for each stream that has not reached its end. The block cannot succeed while there is one."""
        self._is_ambiguous = False
        self._is_paused = False

    @property
    def data(self) -> Any:
        """The task's data. Raises `step-erased` if that was erased."""
        if self._is_data_erased:
            raise self._erased("the data")
        return self._data

    @property
    def is_running(self) -> bool:
        """Whether the block has been entered and not left, in this process."""
        return self._is_running and self._channel.is_open

    def suspend(self, reason: str | None = None) -> None:
        """Makes leaving the block suspend its task instead of completing it."""
        self._suspension = {"reason": reason}

    def _expect_sound(self) -> None:
        if self._is_ambiguous:
            message = (
                f"task {self.task} and another child that runs beside it cannot be told apart after a crash"
            )
            hint = "Give each its own `title`, `data` or `key`."
            raise self._stick(LedgerError("bad-request", message, hint, task=self.task))
        super()._expect_sound()

    def _begin(self, strand: int, claimed: Fields | None = None) -> Calls[None]:
        """Makes the task, or takes it up again. `claimed` is a root that a worker has taken."""
        parent, job, work = self.parent, self._job, Work(self)
        self._body_strand, self._outer_step = strand, enclosing.get() if parent else None
        job.strands.add(strand)
        job.begin(work)
        job.count_inner(self._outer_step, 1)
        try:
            if parent:
                parent._expect_sound()
            known = claimed or (yield from self._find_or_make())
            if known:
                self._know(known)
            if parent:
                parent._children.add(self.task)
                parent._paused.discard(self.task)
            if claimed:
                self.run = claimed["run"]
            elif known:
                yield from self._take_up(known)
            if parent:
                parent._passed_over.discard(self.task)
            self._is_running = True
            if not self._is_replay:
                self._channel.entered.add(self.task)
                with job.lock:
                    job.owned[self] = None
                    job.interrupted = [other for other in job.interrupted if other.task != self.task]
            if known and known["steps"]:
                yield from self._load_steps()
        finally:
            job.end(work)
            if not self._is_running:
                job.count_inner(self._outer_step, -1)

    def _know(self, known: Fields) -> None:
        """Takes in the reply to `task` for a task that was there before."""
        self.task, self._mode = known["task"], known["context"]["mode"]
        self._earlier_children = known["children"]
        self._passed_over = set(self._earlier_children)
        if known["erased"] and known["data"] is None:
            self._is_data_erased = self._data is None
        else:
            self._data = known["data"]

    def _find_or_make(self) -> Calls[Fields | None]:
        """Returns the task if it was there before."""
        parent, fields = self.parent, dict(self._fields)
        task, known = fields.get("child" if parent else "task"), None
        if parent and task is None and fields.get("key") is None:
            task, is_new = yield from parent._identify(self)
            fields["child"] = task
            task = None if is_new else task
        if task is not None:
            try:
                known = yield "task", {"task": task}
            except LedgerError as error:
                if error.code in OUTAGES:
                    raise self._stick_above(error) from error.__cause__
        if known and known["parent"] == (parent and parent.task):
            return dict(known)
        if parent:
            yield from parent._record_failures(parent._passed_failures(self._body_strand))
            yield from self._make_way()
        above = {"parent": parent.task, "run": parent.run} if parent else {}
        try:
            made = yield "delegate" if parent else "start", {**fields, **above}
        except LedgerError as error:
            if parent and parent._is_replay:
                raise parent._unfit("it succeeded without a child that the code makes now") from None
            raise self._stick_above(error) from error.__cause__
        self.task, self.run = made["task"], made["run"]
        return (yield "task", {"task": self.task}) if made["replayed"] else None

    def _make_way(self) -> Calls[None]:
        """An exclusive child would sever the ones that its parent went past, and a job cannot enter those again."""
        if self.parent and self._job.is_served and self._fields.get("join") in (None, "exclusive"):
            yield from self.parent._cancel_children(only_passed_over=True, only_awaited=True)

    def _stick_above(self, error: LedgerError) -> LedgerError:
        return self.parent._stick(error) if self.parent and error.code in OUTAGES else error

    def _identify(self, child: "BaseBlock") -> Calls[tuple[str, bool]]:
        """Gives a child that has no id the one that it had in an earlier run, or else a new one."""
        fields = child._fields
        prefix = _matching.child_prefix(self.task, self._scope(), child._kind)
        given = _identity(fields.get("title"), fields.get("data"))
        twin = self._anonymous.get(f"{prefix}{given}")
        # Twins that run at once may come in another order next time.
        if twin and twin._body_strand != child._body_strand:
            child._is_ambiguous = twin in self._job.owned or not hasattr(twin, "run")
        self._anonymous[f"{prefix}{given}"] = child
        if prefix not in self._series:
            series = yield from self._read_children(prefix)
            self._series.setdefault(prefix, series)
        matched = self._series[prefix].match(given)
        what = f"the agent {child._kind}" if child._kind else "a child"
        task = matched or (yield from self._series[prefix].add(self, what))
        self._named.append(task)
        return task, not matched

    def _read_children(self, prefix: str) -> Calls[Series]:
        series, is_durable = Series(prefix), self._job.is_served
        for child in self._earlier_children:
            if number := _matching.number_in(prefix, child):
                known = yield from self._ask_ledger(("task", {"task": child}))
                series.count = max(series.count, number)
                series.unmatched[child] = _identity(known["title"], known["data"])
                is_durable = is_durable or known["steps"] > 0 or known["status"] != "completed"
                if known["steps"] or (known["children"] and known["outcome"] != "success"):
                    series.required.add(child)
                if known["erased"]:
                    series.erased.add(child)
        series.required -= yield from _matching.of_earlier_turns(self)
        # A program that records no step gets a new child each time, whose result is recorded.
        return series if is_durable else Series(prefix, series.count)

    def _take_up(self, known: Fields) -> Calls[None]:
        task, parent, outcome = self.task, self.parent, known["outcome"]
        if task in self._channel.entered:
            message = f"task {task} is running in another block"
            raise LedgerError("already-owned", message, "Give each block an id of its own.", task=task)
        if parent and (failure := (yield from parent._find_step(parent._attempt(self._failure_step())))):
            parent._failed[self._failure_step()] += 1
            if not failure["erased"]:
                parent._endings_seen.add((task, failure["value"]["run"]))
            parent._unpack(failure)
        is_anonymous = self._fields.get("child") is None and self._fields.get("key") is None
        if parent and outcome == "success" and (known["steps"] or is_anonymous):
            self._is_replay, self.run = True, known["run"]
            return
        is_retried = (
            parent and outcome != "success" and (known["steps"] or is_anonymous or self._job.is_served)
        )
        if outcome and not is_retried:
            message = f"task {task} has ended, with the outcome {outcome}"
            hint = "Use its `result`, give the block another id, or `resume` it with `reopen`."
            ending = {name: known[name] for name in ("task", "status", "outcome", "result", "data")}
            raise Finished("completed", message, hint, **ending)
        if parent and (stop := (yield from missed_stop(parent, known))):
            self.run, self._has_steps_beneath = known["run"], known["steps"] > 0
            self._lose(stop)
            raise stop
        join = (self._fields.get("join") or "exclusive") if outcome and known["link"] != "detached" else None
        if join:
            yield from self._make_way()
        try:
            self.run = (yield "resume", {"task": task, "reopen": bool(outcome), "join": join})["run"]
        except LedgerError as error:
            raise self._stick_above(error) from error.__cause__
        limits = {name: self._fields.get(name) for name in _LIMITS_THAT_END}
        if outcome and any(limit is not None for limit in limits.values()):
            yield "limit", {"task": task, **limits}

    def _failure_step(self) -> str:
        return short_name(f"batonlog:failure of {self.task}")

    def _leave(self) -> None:
        if self._is_running:
            self._is_running = False
            self._job.count_inner(self._outer_step, -1)
            if not self._is_replay:
                self._channel.entered.discard(self.task)
        if self.parent and (self._recorded or self._has_steps_beneath):
            self.parent._has_steps_beneath = True

    def _lose(self, stop: LedgerError) -> None:
        """Ends a block whose task the ledger has taken away."""
        self._leave()
        if stop.code not in OUTAGES:
            with self._job.lock:
                self._job.owned.pop(self, None)
        self._tell_parent(self._stick_above(stop))

    def _tell_parent(self, error: BaseException) -> None:
        # A job that is being given up takes its own children away, and those have not failed.
        if self.parent and not self._job.ending:
            self.parent._endings_seen.add((self.task, self.run))
            self.parent._passed_over.add(self.task)
            self._note_failure_in(self.parent, error)

    def _note_failure_in(self, parent: "BaseBlock", error: BaseException) -> None:
        """If the parent goes on past this child's failure, its later runs must get the same failure."""
        if self._recorded or self._has_steps_beneath or self._job.is_served:
            parent._note_failure(self._failure_step(), error, self._body_strand, self.run)
            parent._failed[self._failure_step()] += isinstance(error, Exception)

    def _end(self, error: BaseException | None) -> Calls[None]:
        """Records how the block ended. Raises the error that it ends with, if that is not `error`."""
        job, work = self._job, Work(self)
        stuck = self._error if error is None or isinstance(error, Exception) else None
        if error is None and self._unfinished:
            stuck = stuck or self._unfinished[0]
        job.begin(work)
        self._leave()
        try:
            if not self._is_replay:
                yield from self._record_ending(stuck or error)
        except LedgerError as refusal:
            if refusal.code in LOST:
                refusal = stopped(self.task, (yield self._own("wait", timeout_ms=0, on=[]))["wake"])
                self._lose(refusal)
            if error is None and stuck is None:
                raise self._stick_above(refusal) from refusal.__cause__
        finally:
            job.end(work)
        if stuck and stuck is not error:
            raise stuck

    def _record_ending(self, error: BaseException | None) -> Calls[None]:
        job = self._job
        is_outage = error is self._error and self._error is not None and self._error.code in OUTAGES
        is_cancelled = error is not None and not isinstance(error, Exception)
        if not self.parent and (is_outage or is_cancelled):
            job.give_up("release")
        if job.ending or is_outage:
            if job.has_let_go or not (self.parent or job.is_served):
                yield from job.let_go()
            return
        if error is not None and is_cancelled:
            self._tell_parent(error)
            job.interrupted.append(self)
            yield self._own("interrupt")
        elif isinstance(error, Exception):
            yield from self._fail(error)
        else:
            yield from self._succeed()
        with job.lock:
            job.owned.pop(self, None)

    def _succeed(self) -> Calls[None]:
        try:
            yield from self._read_inbox()
            if self._recorded or self._has_steps_beneath or self._job.is_served:
                yield from self._record_failures(self._failures)
            if self._suspension is not None or self._paused:
                yield from self._pause()
                return
            is_text = self.result is None or isinstance(self.result, str)
            result = self.result if is_text else _json.write("result", self.result)
            if self.parent and self._has_steps_beneath and not self._recorded:
                yield from self._record(_HAS_STEPS_BENEATH, None)
            if not (self.parent or is_text) and self._job.is_served:
                yield from self._record(json_result_step(self.run), None)
            if self._job.is_served:
                yield from self._cancel_children(only_passed_over=True)
            yield from self._complete(result)
        except LedgerError as refusal:
            # The block is over, so its task must not stay active. A job that is released would only run again.
            if refusal.code in (*LOST, *OUTAGES):
                raise
            if refusal.code == "bad-request" or self._job.is_served:
                yield from self._fail(refusal)
            else:
                yield self._own("release")
            with self._job.lock:
                self._job.owned.pop(self, None)
            raise

    def _pause(self) -> Calls[None]:
        """A task that only waits on a suspended child is released, so that a claim of the child brings it too."""
        if self._named and (self._recorded or self._has_steps_beneath):
            yield from _matching.end_turn(self, self._named)
        if self._job.is_served:
            yield from self._cancel_children(only_passed_over=True)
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
        if self.parent and self.is_awaited:
            self.parent._paused.add(self.task)

    def _fail(self, error: Exception) -> Calls[None]:
        if self._children or self._earlier_children:
            yield from self._cancel_children()
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
        text += "".join(f"\n{type(each).__name__}: {each}" for each in getattr(error, "exceptions", ()))
        yield from self._read_inbox()
        yield from self._complete(text[:_ERROR_CHARS_MAX], "failure")
        self._tell_parent(error)

    def _complete(self, result: str | None, outcome: str = "success") -> Calls[None]:
        complete = self._own("complete", result=result, outcome=outcome, leave_unread=True)
        try:
            yield complete
        except LedgerError as refusal:
            ends_children = outcome == "failure" or self._agent is not None
            if not ends_children or refusal.code not in ("child-running", "child-suspended"):
                raise
            yield from self._cancel_children()
            yield from self._read_inbox()
            yield complete

    def _read_inbox(self) -> Calls[None]:
        """Acknowledges the results that the program has had from blocks, up to the first that it has not."""
        if not (self._children or self._earlier_children):
            return
        through, has_had_all = None, self._agent is not None or self._job.is_served
        for delivery in (yield "task", {"task": self.task})["inbox"]:
            if not (has_had_all or delivery["child"] in self._children):
                break
            through = delivery["n"]
        if through:
            yield self._own("ack", through=through)


def _identity(title: str | None, data: object) -> str:
    return _json.write_sorted("data", [title, data])

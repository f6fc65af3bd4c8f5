"""A block's steps and questions: how each is recorded, and how a later run gets it back."""

import asyncio
import hashlib
import inspect
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from . import _values
from ._calls import Calls
from ._channel import Channel, Fields
from ._errors import OUTAGES, LedgerError, stopped
from ._job import Task, Work, enclosing
from ._turns import Turn

_NAME_BYTES_MAX = 256
_PAGE_STEPS = 10_000
_RECORD_TRIES = 3


@dataclass(eq=False)
class Failure:
    """A failure that is recorded only if the job goes on past it. Until then, a retry runs the step again."""

    name: str
    first_name: str
    error: Exception
    siblings: frozenset[int]
    """The asyncio tasks and threads that were at work beside the step. Their going on says nothing of its failure."""
    is_cancellation: bool = False
    """Whether the work was cancelled, as by a timeout. A later run gets a `TimeoutError` in its place."""

    def is_passed(self, by: int) -> bool:
        handled = sys.exc_info()[1]
        if self.is_cancellation and handled is not None:
            return isinstance(handled, Exception)
        return by not in self.siblings or handled is self.error


def strand() -> int:
    """The asyncio task or the thread that is running."""
    try:
        return hash(asyncio.current_task())
    except RuntimeError:
        return threading.get_ident()


def short_name(name: str, bytes_max: int = _NAME_BYTES_MAX) -> str:
    """A name made from others, as one that the ledger takes."""
    encoded = name.encode(errors="replace")
    if len(encoded) <= bytes_max and name.isprintable():
        return name
    start = "".join(filter(str.isprintable, encoded[: bytes_max - 17].decode(errors="ignore")))
    return f"{start}~{hashlib.sha256(encoded).hexdigest()[:16]}"


class SteppedTask(Task):
    """A task with the steps and the questions of its earlier runs."""

    def __init__(self, channel: Channel, parent: Task | None, is_awaited: bool) -> None:
        super().__init__(channel, parent, is_awaited)
        self._recorded: dict[str, Fields | None] = {}
        """The task's steps by name. None stands for one whose value is not kept in memory."""
        self._has_steps_beneath = False
        self._under_way: set[str] = set()
        self._places: dict[str, int] = {}
        """The order of the steps of earlier runs."""
        self._failed: Counter[str] = Counter()
        self._failed_once: dict[str, Exception] = {}
        self._failures: list[Failure] = []
        self._strands: set[int] = set()
        self._body_strand = 0

    def _load_steps(self) -> Calls[None]:
        after = 0
        while after is not None:
            page = yield "steps", {"task": self.task, "after": after, "limit": _PAGE_STEPS}
            self._recorded.update((step["name"], step) for step in page["steps"])
            after = page["next"]
        self._places = {name: place for place, name in enumerate(self._recorded)}

    def _scope(self) -> str:
        """Names inside a step belong to that step, so that two calls of one tool share none."""
        outer = enclosing.get()
        return f"{outer.name}/" if outer and outer.task is self else ""

    def _scoped(self, name: str) -> str:
        """A step's attempts share the steps inside it, as they do after a crash, so none of those is done twice."""
        outer = enclosing.get()
        return short_name(f"{outer.first_name}/{name}") if outer and outer.task is self else name

    def _attempt(self, name: str) -> str:
        """Work that is tried again after a failure has a new name, since the failure may be on record."""
        self._failures = [
            each for each in self._failures if not (each.is_cancellation and each.first_name == name)
        ]
        return short_name(f"{name}#{failed + 1}") if (failed := self._failed[name]) else name

    def _step(
        self, name: str, function: Callable[[], Any], once: bool, check: Callable[[], Any] | None
    ) -> Calls[Any]:
        if not callable(function):
            if inspect.iscoroutine(function):
                function.close()
            raise TypeError(f"the step {name} needs a function to call, such as `lambda: work()`")
        return self._run_step(Step(self, self._scoped(name), once or check is not None), function, check)

    def _run_step(
        self, step: "Step", function: Callable[[], Any], check: Callable[[], Any] | None
    ) -> Calls[Any]:
        if (yield from step.begin(check)):
            try:
                with step.inside():
                    value = yield function
            except GeneratorExit:
                raise
            except BaseException as error:
                yield from step.fail(error)
                raise
            yield from step.finish(value)
        return step.value

    def _ask(self, question: str, text: str | None, data: Any) -> Calls[Any]:
        # Only a task's owner can read an answer back, so a child keeps a copy for when it is replayed.
        copy = short_name(f"batonlog:answer to {question}")
        if self._is_replay or copy in self._recorded:
            return (yield from self._step_value(copy))
        self._expect_sound()
        yield from self._record_failures(self._passed_failures())
        with self._job.inside(enclosing.get()):
            asked = yield from self._ask_ledger(self._own("ask", question=question, text=text, data=data))
            answer = asked["answer"] or (yield from self._wait_for_answer(question))
        if answer["erased"]:
            raise self._erased(f"the answer to {question}")
        if self.parent:
            yield from self._record(copy, _values.pack(question, answer["value"])[1])
        return answer["value"]

    def _wait_for_answer(self, question: str) -> Calls[Any]:
        job = self._job
        with job.lock:
            self.questions.append(question)
            job.waits += 1
        job.tell()
        try:
            woken = yield from self._ask_ledger(self._own("wait", on=[], questions=[question]))
        finally:
            with job.lock:
                job.waits -= 1
                # A job that parks cancels this wait, and is then suspended for the question.
                if not job.ending:
                    self.questions.remove(question)
        if woken["wake"] != "answered":
            raise self._stick(stopped(self.task, woken["wake"]), self.task)
        return woken["answer"]

    def _find_step(self, name: str) -> Calls[Fields | None]:
        if name not in self._recorded:
            return None
        found = self._recorded[name]
        if found is None:
            found = (yield from self._ask_ledger(("steps", {"task": self.task, "name": name})))["steps"][0]
        self._recorded[name] = None
        return found

    def _step_value(self, name: str) -> Calls[Any]:
        """What a step that must be done gave. Raises what it raised."""
        found = yield from self._find_step(name)
        if not found or found["state"] != "done":
            raise self._unfit(f"it succeeded without the step {name}")
        return self._unpack(found)

    def _unpack(self, found: Fields) -> Any:
        if found["erased"]:
            raise self._erased(f"the step {found['name']}")
        if not _values.is_error(found["value"]):
            return _values.unpack(found["value"])
        try:
            error = _values.unpack_error(found["value"])
        except LookupError as why:
            raise self._unfit(f"its step {found['name']} failed, and {why}") from None
        raise error

    def _erased(self, what: str) -> LedgerError:
        message = f"{what} of task {self.task} was erased, so the job cannot go on from it"
        return self._stick(LedgerError("step-erased", message, "Start a new job.", task=self.task))

    def _record(self, name: str, stored: Any, charges: Sequence[Fields] = ()) -> Calls[Fields]:
        """Records a step as done. A repeat is harmless, and the work has been paid for, so a failed write is retried."""
        call = self._own("step", name=name, value=stored, charges=charges or None)
        reply = yield from self._ask_ledger(call, _RECORD_TRIES)
        self._recorded[name] = None
        self._job.on_progress()
        return reply

    def _charge(self, charges: Sequence[Fields]) -> Calls[None]:
        for charge in charges:
            yield from self._ask_ledger(("charge", {"task": self.task, **charge}))

    def _note_failure(self, first_name: str, error: BaseException, failed: int) -> None:
        """Notes the failure of the current attempt. A cancellation uses the attempt up only if it is recorded."""
        name, siblings = self._attempt(first_name), frozenset(self._strands - {failed, self._body_strand})
        if isinstance(error, Exception):
            failure = Failure(name, first_name, error, siblings)
        elif isinstance(error, asyncio.CancelledError):
            failure = Failure(name, first_name, asyncio.TimeoutError(), siblings, is_cancellation=True)
        else:
            return
        if not (self._error or self._job.ending or self._is_replay):
            self._failures.append(failure)

    def _forget_failures_in(self, first_name: str) -> None:
        """The next attempt of a step comes to the steps inside it as a later run would."""
        self._failures = [each for each in self._failures if not each.first_name.startswith(f"{first_name}/")]
        for name in [name for name in self._failed if name.startswith(f"{first_name}/")]:
            del self._failed[name]

    def _passed_failures(self, by: int | None = None) -> list[Failure]:
        """The failures that the running code has gone past, by beginning other work."""
        by = by or strand()
        self._strands.add(by)
        return [failure for failure in self._failures if failure.is_passed(by)]

    def _record_failures(self, failures: Sequence[Failure]) -> Calls[None]:
        for failure in list(failures):
            if failure in self._failures:
                self._failures.remove(failure)
                self._failed[failure.first_name] += failure.is_cancellation
                yield from self._record(failure.name, _values.pack_error(failure.error))

    def let_go(self, is_parking: bool) -> Calls[None]:
        if is_parking:
            yield from self._record_failures(self._failures)
        yield from super().let_go(is_parking)


class Step:
    """One step. After `begin` has returned true, the caller must call `finish` or `fail`."""

    value: Any

    def __init__(self, block: SteppedTask, name: str, once: bool = False) -> None:
        self._block, self._first_name, self._once = block, name, once
        self.name = block._attempt(name)
        self.charges: list[Fields] = []
        """What the step has cost so far, each with the fields of `charge`."""
        self._work, self._outer = Work(block, self.name, once, name), enclosing.get()

    def begin(self, check: Callable[[], Any] | None = None) -> Calls[bool]:
        """Whether the step is to run. If it is done already, this sets `value` or raises the recorded failure."""
        block, name = self._block, self.name
        block._expect_sound()
        if name in block._failed_once:
            raise block._failed_once[name]
        if name in block._under_way:
            message = f"the step {name} of task {block.task} is running already"
            raise LedgerError("bad-request", message, "Give each step a name of its own.", task=block.task)
        block._under_way.add(name)
        block._job.count_inner(self._outer, 1)
        is_to_run = False
        try:
            is_to_run = yield from self._decide(check)
        finally:
            if not is_to_run:
                self._leave()
        return is_to_run

    def _decide(self, check: Callable[[], Any] | None) -> Calls[bool]:
        block, job = self._block, self._block._job
        self._passed = block._passed_failures()
        found = yield from block._find_step(self.name)
        if found and found["state"] == "done":
            yield Turn(block._places.get(self.name, len(block._places)))
            try:
                self.value = block._unpack(found)
            except Exception as error:
                self._count_failure(error)
                raise
            return False
        if block._is_replay:
            raise block._unfit(f"it succeeded without the step {self.name}")
        if found and not (yield from self._settle(found, check)):
            return False
        if job.is_draining and not (self._outer and self._outer.once):
            raise stopped(block.task, (yield block._own("wait", on=[]))["wake"])
        self._once = self._work.once = self._once or bool(found)
        job.begin(self._work)
        if self._once:
            yield from block._record_failures(self._passed)
            block._recorded[self.name] = None
            begun = block._own("step", name=self.name, begun=True, again=bool(found))
            if not (yield from block._ask_ledger(begun))["applied"]:
                raise block._unfit(f"something else has begun its step {self.name}")
        return True

    def _settle(self, found: Fields, check: Callable[[], Any] | None) -> Calls[bool]:
        """Finds out what became of a step that was begun. Returns true if it is to run again."""
        block, name = self._block, self.name
        outcome = (yield check) if check else None
        if not outcome:
            if found["state"] == "begun":
                message = (
                    f"the step {name} of task {block.task} was cancelled part way, and may have happened"
                )
                hint = "Let the job fail, and retry it: the next run checks or asks."
                raise LedgerError("step-in-doubt", message, hint, task=block.task)
            # An empty list or a zero from `check` could mean either, so a person decides.
            if check and (outcome is None or outcome is False):
                return True
            answer = yield from self._ask_whether_to_repeat(found["run"])
            if answer is True:
                return True
            outcome = answer["value"] if isinstance(answer, dict) else None
        self.value, stored = _values.pack(name, outcome)
        yield from block._record(name, stored)
        return False

    def _ask_whether_to_repeat(self, run: int) -> Calls[Any]:
        """The question is named after the run that began the step, so that one answer allows one repeat."""
        text = (
            f"The step {self.name} was cut short, and may have happened. Run it again? Answer true if it did not "
            'happen. If it did, answer false, or give its result as {"value": ...}.'
        )
        question, tries = f"repeat {self.name} of run {run}", 1
        while True:
            name = short_name(question if tries == 1 else f"{question}#{tries}")
            answer = yield from self._block._ask(name, text, {"step": self.name, "run": run})
            if isinstance(answer, bool) or (isinstance(answer, dict) and list(answer) == ["value"]):
                return answer
            tries += 1

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Makes the steps, questions and blocks that begin meanwhile part of this step."""
        token = enclosing.set(self._work)
        try:
            yield
        finally:
            # The garbage collector may close a generator from another context.
            with suppress(ValueError):
                enclosing.reset(token)

    def finish(self, value: object) -> Calls[None]:
        block, unpaid = self._block, self.charges
        try:
            # The value may be a framework's words for an error of the inner work, which a retry must not be given.
            if self._work.has_had_inner:
                block._expect_sound()
            try:
                self.value, stored = _values.pack(self.name, value)
            except LedgerError as error:
                raise block._stick(error) from None
            yield from block._record_failures(self._passed)
            unpaid = []
            try:
                yield from block._record(self.name, stored, self.charges)
            except LedgerError as error:
                unpaid = [] if error.code in OUTAGES else self.charges
                raise
        except LedgerError:
            yield from block._charge(unpaid)
            raise
        finally:
            self._leave()
        block._expect_sound()

    def fail(self, error: BaseException) -> Calls[None]:
        """Ends a step that raised or was cancelled. The caller raises the error again."""
        block = self._block
        try:
            with suppress(LedgerError):
                yield from block._charge(self.charges)
            is_failure = isinstance(error, Exception)
            if is_failure and not block._error:
                yield from block._record_failures(self._passed)
            if self._work.has_had_inner:
                block._forget_failures_in(self._first_name)
            # A `once` step that was cancelled stays in doubt.
            if is_failure or not self._once:
                block._note_failure(self._first_name, error, strand())
            if isinstance(error, Exception):
                self._count_failure(error)
        finally:
            self._leave()

    def _count_failure(self, error: Exception) -> None:
        if self._once:
            # A timeout may have come after the effect, so a loop that tries again must not run the step again.
            self._block._failed_once[self.name] = error
        else:
            self._block._failed[self._first_name] += 1

    def _leave(self) -> None:
        self._block._under_way.discard(self.name)
        self._block._job.count_inner(self._outer, -1)
        self._block._job.end(self._work)

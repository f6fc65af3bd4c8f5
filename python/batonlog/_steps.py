"""A block's steps: whether each is to run, and what is recorded when it ends."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from . import _values
from ._calls import Calls
from ._channel import Fields
from ._errors import OUTAGES, LedgerError, stopped
from ._job import Work, enclosing
from ._questions import AskingTask
from ._records import short_name, strand


class SteppedTask(AskingTask):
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


class Step:
    """One step. After `begin` has returned true, the caller must call `finish` or `fail`."""

    value: Any

    def __init__(self, block: SteppedTask, name: str, once: bool = False, *, is_tool: bool = False) -> None:
        self._block, self._first_name, self._once = block, name, once
        self.name = block._attempt(name)
        self.charges: list[Fields] = []
        """What the step has cost so far, each with the fields of `charge`."""
        self._work, self._outer = Work(block, self.name, once, name, is_tool=is_tool), enclosing.get()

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
        passed = block._passed_failures()
        if not self._outer:
            job.holds.reach((block.task, self._first_name))
        found = yield from block._find_step(self.name)
        if found and found["state"] == "done":
            if self._work.is_tool and block._is_cancellation(found):
                # A framework would turn a `TimeoutError` from a tool into an error of its own.
                yield from block._hold_back(None)
            try:
                self.value = yield from block._replay(found)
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
        yield from block._go_on_to(self._first_name, passed)
        if self._once:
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

"""A block's questions: how it waits for an answer, and how a later run gets the same one at the same point."""

import asyncio
from contextlib import suppress
from typing import Any

from . import _json, _values
from ._calls import Calls
from ._errors import Stopped, stopped
from ._job import Wait, enclosing
from ._records import Failure, RecordedTask, short_name, strand


def _overtaken_step(question: str, number: int) -> str:
    """The step that names the work to which a timer let the job go on, without the answer to this question."""
    return short_name(f"{question}/batonlog:overtaken {number}")


class AskingTask(RecordedTask):
    def _ask_as_before(self, question: str, text: str | None, data: Any) -> Calls[Any]:
        """The ledger matches an answer by the question's name alone, so "yes" to $10 could pay $1,000 on a replay."""
        name = short_name(f"{question}/batonlog:asked")
        wording = _json.digest("data", [text, data])
        if not (self._is_replay or name in self._recorded):
            self._expect_sound()
            yield from self._record(name, wording)
        elif wording != (yield from self._step_value(name)):
            raise self._unfit(
                f"its question {question} had another text or other data when it was first asked"
            )
        return (yield from self._ask(question, text, data))

    def _ask(self, question: str, text: str | None, data: Any) -> Calls[Any]:
        """How the wait ended is a step: a replay gets the same answer, or the same timeout though an answer came later."""
        first_name = short_name(f"{question}/batonlog:answer")
        name, wait = self._attempt(first_name), Wait(self._record, question, self._job.timers_fired)
        self._job.holds.reach((self.task, first_name))
        if found := (yield from self._find_step(name)):
            if self._is_cancellation(found):
                self._failed[first_name] += 1
                yield from self._hold_back(None)
            else:
                yield from self._catch_up(wait)
            return (yield from self._replay(found))
        if self._is_replay:
            # The task may have succeeded without the answer, and left this wait behind.
            yield from self._hold_back(None)
            raise self._unfit(f"it succeeded without an answer to {question}")
        self._expect_sound()
        yield from self._go_on_to(first_name, self._passed_failures())
        try:
            yield from self._catch_up(wait)
            with self._job.inside(enclosing.get()):
                asked = yield from self._ask_ledger(self._own("ask", question=question, text=text, data=data))
                answer = asked["answer"] or (yield from self._wait_for_answer(wait))
        except asyncio.CancelledError as error:
            self._note_failure(first_name, error, strand())
            raise
        if answer["erased"]:
            raise self._erased(f"the answer to {question}")
        yield from self._record(name, _values.pack(question, answer["value"])[1])
        return answer["value"]

    def _wait_for_answer(self, wait: Wait) -> Calls[Any]:
        job = self._job
        with job.lock:
            self.questions.append(wait.question)
            job.waits.append(wait)
        job.tell()
        try:
            woken = yield from self._ask_ledger(self._own("wait", on=[], questions=[wait.question]))
        finally:
            with job.lock:
                job.waits.remove(wait)
                # A job that parks cancels this wait, and is then suspended for the question.
                if not job.ending:
                    self.questions.remove(wait.question)
        if woken["wake"] != "answered":
            raise self._stick(stopped(self.task, woken["wake"]), self.task)
        return woken["answer"]

    def _catch_up(self, wait: Wait) -> Calls[None]:
        """Waits until this run has got as far as an earlier one did without the answer."""
        while _overtaken_step(wait.question, wait.overtaken + 1) in self._recorded:
            wait.overtaken += 1
        if wait.overtaken:
            task, name = yield from self._step_value(_overtaken_step(wait.question, wait.overtaken))
            yield from self._hold_back((task, name))
            wait.timers_fired = self._job.timers_fired

    def _go_on_to(self, name: str, passed: list[Failure]) -> Calls[None]:
        """Records what a replay needs in order to come to this new step or question too, before it has any effect."""
        job = self._job
        yield from self._record_failures(passed)
        # A replay skips the work inside a step that is done.
        for wait in () if enclosing.get() else list(job.waits):
            if wait.timers_fired < job.timers_fired:
                wait.timers_fired, wait.overtaken = job.timers_fired, wait.overtaken + 1
                with suppress(Stopped):
                    yield from wait.record(_overtaken_step(wait.question, wait.overtaken), [self.task, name])

"""A block's questions: how it waits for an answer, and how a later run gets the same one."""

import asyncio
import hashlib
from typing import Any

from . import _json, _values
from ._calls import Calls
from ._errors import stopped
from ._job import enclosing
from ._records import RecordedTask, short_name, strand
from ._turns import Turn


class AskingTask(RecordedTask):
    def _ask_as_before(self, question: str, text: str | None, data: Any) -> Calls[Any]:
        """The ledger matches an answer by the question's name alone, so "yes" to $10 could pay $1,000 on a replay."""
        name = short_name(f"{question}/batonlog:asked")
        wording = hashlib.sha256(_json.write_sorted("data", [text, data]).encode()).hexdigest()[:32]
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
        name = self._attempt(first_name)
        if self._is_replay or name in self._recorded:
            yield Turn(self._places.get(name, len(self._places)))
            try:
                return (yield from self._step_value(name))
            except asyncio.TimeoutError:
                self._failed[first_name] += 1
                raise
        self._expect_sound()
        yield from self._record_failures(self._passed_failures())
        try:
            with self._job.inside(enclosing.get()):
                asked = yield from self._ask_ledger(self._own("ask", question=question, text=text, data=data))
                answer = asked["answer"] or (yield from self._wait_for_answer(question))
        except asyncio.CancelledError as error:
            self._note_failure(first_name, error, strand())
            raise
        if answer["erased"]:
            raise self._erased(f"the answer to {question}")
        yield from self._record(name, _values.pack(question, answer["value"])[1])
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

"""A block's questions: how it waits for an answer, and how a later run gets the same one."""

from typing import Any

from . import _values
from ._calls import Calls
from ._errors import stopped
from ._job import enclosing
from ._records import RecordedTask, short_name


class AskingTask(RecordedTask):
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

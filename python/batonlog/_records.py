"""What a task has on record from its earlier runs, and how results and failures are added to that."""

import asyncio
import hashlib
import sys
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _values
from ._calls import Calls
from ._channel import Channel, Fields
from ._errors import LedgerError
from ._holds import Place, wait_for
from ._job import Task, enclosing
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
    child_run: int | None = None
    """Which run of a child ended so, if the failure is a child's."""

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


class RecordedTask(Task):
    """A task with the steps of its earlier runs."""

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

    def _replay(self, found: Fields) -> Calls[Any]:
        """What a step that is done gave, in its turn."""
        yield Turn(self._places.get(found["name"], len(self._places)))
        return self._unpack(found)

    @staticmethod
    def _is_cancellation(found: Fields) -> bool:
        return _values.is_error(found["value"]) and bool(found["value"]["cancelled"])

    def _hold_back(self, until: Place | None) -> Calls[None]:
        """Under `serve`, waits until the job has come to that place, or has no timer left that could take it further."""
        job = self._job
        if job.is_served:
            hold = job.holds.add(until)
            try:
                with job.inside(enclosing.get()):
                    job.tell()
                    yield lambda: wait_for(hold)
            finally:
                job.holds.discard(hold)
                job.tell()
            self._expect_sound()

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

    def _note_failure(
        self, first_name: str, error: BaseException, failed: int, child_run: int | None = None
    ) -> None:
        """Notes the failure of the current attempt. A cancellation uses the attempt up only if it is recorded."""
        name, siblings = self._attempt(first_name), frozenset(self._strands - {failed, self._body_strand})
        if isinstance(error, Exception):
            failure = Failure(name, first_name, error, siblings, child_run=child_run)
        elif isinstance(error, asyncio.CancelledError):
            failure = Failure(
                name, first_name, asyncio.TimeoutError(), siblings, is_cancellation=True, child_run=child_run
            )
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
                facts = {"cancelled": failure.is_cancellation, "run": failure.child_run}
                yield from self._record(failure.name, {**_values.pack_error(failure.error), **facts})

    def let_go(self, is_parking: bool) -> Calls[None]:
        if is_parking:
            yield from self._record_failures(self._failures)
        yield from super().let_go(is_parking)

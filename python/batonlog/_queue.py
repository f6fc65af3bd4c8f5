"""A caller's side of a job: queueing it, and waiting for its result."""

import hashlib
import json
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from shlex import quote
from typing import Any

from . import _json
from ._block import json_result_step
from ._calls import Calls
from ._channel import Fields
from ._errors import Failed, LedgerError
from .types import StartReply

_WAIT_MS_MAX = 3_600_000
_RETRY_S = 0.5


def enqueue(fields: Fields) -> Calls[StartReply]:
    """The key makes it safe to send the command again, and to queue one job twice."""
    task = fields.get("task")
    key = uuid.uuid4().hex if task is None else hashlib.sha256(str(task).encode(errors="replace")).hexdigest()
    try:
        reply = yield "start", {**fields, "own": False, "key": fields.get("key") or f"enqueue:{key[:32]}"}
    except LedgerError as error:
        if error.code != "key-reused" or fields.get("key"):
            raise
        message = f"the job {task} was queued before, with other fields"
        raise LedgerError("task-exists", message, "Give this job an id of its own.", task=task) from None
    return _json.read(StartReply, reply)


def result(task: str, timeout_ms: int | None, sleep: Callable[[float], object]) -> Calls[Any]:
    deadline = float("inf") if timeout_ms is None else time.monotonic() + timeout_ms / 1000
    while True:
        try:
            known = yield "task", {"task": task}
            if known["outcome"]:
                return (yield from _read_result(known))
            left_ms = (deadline - time.monotonic()) * 1000
            if left_ms <= 0:
                raise TimeoutError(
                    f"task {task} is still {known['status']}; `batonlog why {quote(task)}` says why"
                )
            wait = {"after": known["position"], "limit": 1, "wait_ms": int(min(left_ms, _WAIT_MS_MAX)) + 1}
            yield "events", {"task": task, "kind": "completed", **wait}
        except LedgerError as error:
            # A database that restarts, or a trim, is no reason to stop waiting.
            if error.code not in ("storage", "trimmed") or time.monotonic() >= deadline:
                raise
            yield lambda: sleep(_RETRY_S)


def _read_result(known: Fields) -> Calls[Any]:
    task, outcome, text = known["task"], known["outcome"], known["result"]
    if outcome != "success":
        why = text or known["reason"]
        message = f"task {task} has ended with the outcome {outcome}{f': {why}' if why else ''}"
        hint = (
            "Start a new job."
            if known["erased"]
            else f"`batonlog retry {quote(task)}` goes on from its steps."
        )
        ending = {name: known[name] for name in ("task", "status", "outcome", "result", "data")}
        raise Failed("failed", message, hint, **ending)
    if text is None:
        if (yield "events", {"task": task, "kind": "erased", "limit": 1})["events"]:
            raise LedgerError(
                "erased", f"the result of task {task} was erased", "Start a new job.", task=task
            )
        return None
    with suppress(ValueError):
        value = json.loads(text)
        if (yield "steps", {"task": task, "name": json_result_step(known["run"])})["steps"]:
            return value
    return text

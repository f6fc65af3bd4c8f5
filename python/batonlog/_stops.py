"""Finds out whether a child was stopped while no process ran its parent, as when its job was parked.

The parent must then get `Stopped`, as it would have at once. Taking the child up again would undo the stop.
"""

from typing import Any

from ._calls import Calls
from ._channel import Fields
from ._errors import Stopped, stopped
from ._job import PARENT_ENDED, PARENT_WENT_ON, Task


def missed_stop(parent: Task, child: Fields) -> Calls[Stopped | None]:
    """`child` is the reply to `task`. A stop that came before or with the parent's own ending is one to retry."""
    task, outcome = child["task"], child["outcome"]
    if child["link"] == "detached" and parent._job.is_served:
        hint = "That is for good, so start a new job. A child that is cancelled instead can be tried again."
        return Stopped("abandoned", f"task {task} was abandoned", hint, task=task)
    is_stopped = outcome in ("cancelled", "timed-out") and child["reason"] not in (
        PARENT_ENDED,
        PARENT_WENT_ON,
    )
    if not is_stopped or (task, child["run"]) in parent._endings_seen:
        return None
    parent_ended = yield from _last_ending(parent, parent.task)
    if parent_ended and parent_ended >= (yield from _last_ending(parent, task)):
        return None
    return stopped(task, outcome)


def _last_ending(block: Task, task: str) -> Calls[int]:
    """The position at which a task last ended, or 0 if the log has no such event."""
    query: dict[str, Any] = {"task": task, "kind": "completed"}
    while events := (yield from block._ask_ledger(("events", query)))["events"]:
        query["after"] = events[-1]["position"]
    return int(query.get("after", 0))

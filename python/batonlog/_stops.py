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
    if outcome in ("cancelled", "timed-out") and child["reason"] not in (PARENT_ENDED, PARENT_WENT_ON):
        code, kind = outcome, "completed"
    elif child["link"] == "detached" and parent._job.is_served:
        code, kind = "abandoned", "severed"
    else:
        return None
    if (task, child["run"]) in parent._endings_seen:
        return None
    ended = max(
        (yield from _last_position(parent, parent.task, "completed")),
        (yield from _last_position(parent, parent.task, "severed")),
    )
    if ended and ended >= (yield from _last_position(parent, task, kind)):
        return None
    return stopped(task, code)


def _last_position(block: Task, task: str, kind: str) -> Calls[int]:
    """The position of a task's last event of this kind, or 0 if the log has none."""
    query: dict[str, Any] = {"task": task, "kind": kind}
    while events := (yield from block._ask_ledger(("events", query)))["events"]:
        query["after"] = events[-1]["position"]
    return int(query.get("after", 0))

"""What calls raise."""

from shlex import quote
from typing import Any

from .types import HandoffInfo, HandoffState, Outcome, Status

STOPS = {
    "cancelled": "was cancelled",
    "timed-out": "timed out",
    "interrupted": "was interrupted",
    "completed": "was completed outside its block",
}
LOST = ("completed", "not-owner", "stale-run")
"""The refusals that tell a block that its task has been taken away."""
OUTAGES = ("storage", "outcome-unknown", "host-ended")
"""The failures that are the ledger's, and not the job's."""


class LedgerError(Exception):
    """A rule's refusal, or a failure of the ledger or a handoff. `__cause__` is what a store raised."""

    code: str
    """What went wrong, for a program."""
    hint: str
    """What to do next, for a person."""
    task: str | None = None
    """The task that is in the way."""
    status: Status | None = None
    """That task's status."""
    state: HandoffState | None = None
    """The state of the handoff that is in the way."""
    child: str | None = None
    """The child of a handoff that failed."""
    handoff: HandoffInfo | None = None
    """The verdict and evidence of a degraded handoff."""

    def __init__(self, code: str, message: str, hint: str, **details: Any) -> None:
        super().__init__(code, message, hint)
        self.code, self.message, self.hint = code, message, hint
        vars(self).update(details)

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]. {self.hint}"


class Stopped(LedgerError):
    """The ledger took a block's task away: `code` is `cancelled`, `timed-out`, `interrupted`, `abandoned` or `completed`."""


class Finished(LedgerError):
    """A block was not entered, since its task has ended already."""

    outcome: Outcome
    result: str | None
    data: Any


class Failed(Finished):
    """A job whose result was asked for has failed, was cancelled or timed out."""


def stopped(task: str, wake: str | None) -> Stopped:
    code = wake if wake in STOPS else "interrupted"
    hint = f"`batonlog log --task {quote(task)}` shows who stopped it."
    return Stopped(code, f"task {task} {STOPS[code]}", hint, task=task)

# Generated from schema/protocol.json. To change it, change the Rust types and run schema/update.
# fmt: off
"""The types of replies, and of the records in requests."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypedDict


@dataclass(frozen=True, kw_only=True)
class Accepted:
    """The reply of a command that has nothing more to say."""


@dataclass(frozen=True, kw_only=True)
class Applied:
    """A report on a mirror, or an answer."""

    applied: bool
    """Whether the command changed anything."""


@dataclass(frozen=True, kw_only=True)
class Asked:
    """A question that has been asked."""

    answer: QuestionAnswer | None
    """The question's answer, if it has one."""


@dataclass(frozen=True, kw_only=True)
class AskedBy:
    """An open question, and the task that asks it."""

    task: str
    """The task that asks."""
    question: str
    """The question's name within its task."""
    text: str | None
    """The question, for a person."""
    data: Any
    """The question's data."""
    local: bool
    """Whether the question is a prompt on its owner's own screen, which only that owner can answer."""
    asked: datetime
    """When the question was asked."""


By = str
"""What charges can be grouped by. In JSON it is `model`, `mode`, `profile`, `root`, `day` or `label:NAME`."""


@dataclass(frozen=True, kw_only=True)
class Cancelled:
    """Tasks that were cancelled."""

    cancelled: list[str]
    """The tasks' ids, parent first."""
    background: list[str]
    """The unfinished background tasks beneath, which go on."""


Cause = Literal["interrupted", "killed", "host-died", "host-left", "chain-dead", "not-started", "degraded", "imported", "released", "suspended", "stalled"]
"""Why an unfinished task has no owner."""


@dataclass(frozen=True, kw_only=True)
class Charged:
    """A task's budgets after a charge."""

    remaining_usd: float | None
    """The least that is left of the `max_usd` of the task or any ancestor, if any has one."""
    over_budget: str | None
    """The highest task at or above this one whose budget is spent."""


@dataclass(frozen=True, kw_only=True)
class ChildRecord:
    """A child's record in the host's store."""

    parent: str | None = None
    """The parent that the record names."""


@dataclass(frozen=True, kw_only=True)
class Choice:
    """A context, and how it was chosen."""

    context: Context
    """The context that was chosen."""
    source: Source
    """Why the context has its profile."""
    intent: Intent
    """What the host may copy into its global settings."""


@dataclass(frozen=True, kw_only=True)
class Claimed:
    """Work that the caller has taken over."""

    tasks: list[ClaimedTask]
    """Tasks of one tree, in order of creation; none if nothing is ready."""


@dataclass(frozen=True, kw_only=True)
class ClaimedTask:
    """A task that the caller now owns, by a claim."""

    task: str
    """The task's id."""
    run: int
    """The task's run."""
    handoff: str | None
    """The child of the task's handoff in doubt, which the caller must reconcile first."""


Code = Literal["unknown-task", "unknown-handoff", "task-exists", "completed", "not-owner", "stale-run", "already-owned", "child-running", "no-parent", "too-deep", "too-many", "unknown-profile", "handoff-open", "handoff-state", "key-reused", "bad-request", "child-suspended", "unread", "over-budget", "trimmed", "answered", "question-closed", "unknown-question"]
"""Which rule refused."""


@dataclass(frozen=True, kw_only=True)
class Completed:
    """A task that has ended."""

    delivered: bool
    """Whether the task's result reached a parent's inbox."""
    severed: list[str]
    """The dead chain that the task left behind."""


@dataclass(frozen=True, kw_only=True)
class Context:
    """The mode and profile that a task runs under. All of it is fixed when the task is created, and only the task's own `switch` changes it."""

    mode: str | None
    """The host's mode, such as `code`."""
    profile: str | None
    """The name of the model profile."""
    config: str | None
    """The digest of that profile's configuration."""


@dataclass(frozen=True, kw_only=True)
class Cost:
    """One charge of a `Step`, with the fields of `Charge`."""

    model: str | None = None
    """The model that was paid for."""
    tokens_cached: int | None = None
    """How many of `tokens_in` were read from the provider's cache."""
    tokens_in: int | None = None
    """Tokens sent to the model, including those read from the provider's cache."""
    tokens_out: int | None = None
    """Tokens that the model wrote."""
    unpriced: bool | None = None
    """Counts the charge as unpriced whatever else it gives, as for a response that was cut off."""
    usd: float | None = None
    """Dollars. Tokens with no dollars count as unpriced."""


@dataclass(frozen=True, kw_only=True)
class DeadChain:
    """The highest task that waits on a dead chain."""

    task: str
    """The task that waits."""
    chain: list[str]
    """The tasks that the task waits on, at any depth."""


@dataclass(frozen=True, kw_only=True)
class Delegated:
    """A new child."""

    task: str
    """The task's id."""
    run: int
    """The task's run."""
    severed: list[str]
    """The dead chain that the child replaced."""
    context: Context
    """The mode and profile that the task runs under."""
    source: Source
    """Why the task has that profile."""
    intent: Intent
    """What the host may mirror."""


@dataclass(frozen=True, kw_only=True)
class Delegation:
    """What a host's store is to record."""

    parent: str
    """The task that delegates."""
    child: str
    """The new child."""
    title: str | None
    """The child's title."""
    data: Any
    """The child's data."""
    context: Context
    """The child's mode and profile."""
    before: TaskRecord
    """The parent's record as it was read a moment ago. A store that others write to should fail if it differs."""
    severs: list[str]
    """The dead chain that the child replaces, parent first. The ledger spares any that is resumed meanwhile."""


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """A child's outcome and result, kept until its parent acknowledges the delivery."""

    n: int
    """The delivery's number, counting from 1 for each parent."""
    child: str
    """The child that ended or was severed."""
    outcome: Outcome
    """The child's outcome."""
    result: str | None
    """The child's result."""
    note: str | None
    """The last note of a child that was cancelled, timed out or was abandoned. Only an inbox gives this."""
    reason: str | None
    """Why the child was cancelled. Only an inbox gives this: in the log it is in the child's `completed` event."""
    unread: int
    """How many messages the child left unread, if it completed with `leave_unread`."""


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """Children that `Evidence` does not list."""

    count: int
    """How many children are not listed."""
    digest: str
    """The digest of their ids, in order."""


Ending = Literal["success", "failure"]
"""The outcomes that a task may give itself."""


@dataclass(frozen=True, kw_only=True)
class Erased:
    """Tasks whose texts are gone."""

    erased: list[str]
    """The tasks' ids, parent first."""


@dataclass(frozen=True, kw_only=True)
class HostJoinedEvent:
    """The commit's host changed something for the first time."""

    kind: Literal["host-joined"]
    name: str
    pid: int
    machine: str | None
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class HostLeftEvent:
    """The commit's host closed the ledger."""

    kind: Literal["host-left"]
    name: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class HostDiedEvent:
    """The commit's host was found dead."""

    kind: Literal["host-died"]
    name: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class StartedEvent:
    """A root was made. The commit's host owns it, unless it is `queued`."""

    kind: Literal["started"]
    task: str
    title: str | None
    data: Any
    context: Context
    """The context that was chosen."""
    source: Source
    """Why the context has its profile."""
    intent: Intent
    """What the host may copy into its global settings."""
    labels: dict[str, str | None]
    timeout_ms: int | None
    """The task times out this long after the commit that creates it, or that sets this limit."""
    idle_ms: int | None
    """The task stalls once it has been active for this long with no sign of life."""
    max_usd: float | None
    """Nothing new starts at or beneath the task once it and its descendants have spent this much."""
    max_tokens: int | None
    """Nothing new starts at or beneath the task once it and its descendants have used this many tokens."""
    queued: bool
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class DelegatedEvent:
    """An attached child was made. If `owned`, the commit's host has it."""

    kind: Literal["delegated"]
    task: str
    parent: str
    link: Link
    owned: bool
    title: str | None
    data: Any
    context: Context
    """The context that was chosen."""
    source: Source
    """Why the context has its profile."""
    intent: Intent
    """What the host may copy into its global settings."""
    labels: dict[str, str | None]
    timeout_ms: int | None
    """The task times out this long after the commit that creates it, or that sets this limit."""
    idle_ms: int | None
    """The task stalls once it has been active for this long with no sign of life."""
    max_usd: float | None
    """Nothing new starts at or beneath the task once it and its descendants have spent this much."""
    max_tokens: int | None
    """Nothing new starts at or beneath the task once it and its descendants have used this many tokens."""
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class KeptEvent:
    """The child of a degraded handoff was made, detached."""

    kind: Literal["kept"]
    task: str
    parent: str
    title: str | None
    data: Any
    context: Context
    """The context that was chosen."""
    source: Source
    """Why the context has its profile."""
    intent: Intent
    """What the host may copy into its global settings."""
    labels: dict[str, str | None]
    timeout_ms: int | None
    """The task times out this long after the commit that creates it, or that sets this limit."""
    idle_ms: int | None
    """The task stalls once it has been active for this long with no sign of life."""
    max_usd: float | None
    """Nothing new starts at or beneath the task once it and its descendants have spent this much."""
    max_tokens: int | None
    """Nothing new starts at or beneath the task once it and its descendants have used this many tokens."""
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class ImportedEvent:
    """A task from another tool was made, or brought up to date."""

    kind: Literal["imported"]
    task: str
    parent: str | None
    link: Link | None
    title: str | None
    context: Context
    completed: bool
    result: str | None
    spent: Spent
    created: datetime | None
    changed: datetime | None
    data: Any
    tokens_cached: int
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class ResumedEvent:
    """The commit's host took a task. If `awaited`, it was reopened and its parent waits for it again."""

    kind: Literal["resumed"]
    task: str
    run: int
    reopened: bool
    awaited: bool
    by: TakenBy | None
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class CompletedEvent:
    """A task ended, was cancelled or timed out."""

    kind: Literal["completed"]
    task: str
    outcome: Outcome
    result: str | None
    reason: str | None
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class SeveredEvent:
    """A task was detached. With a `cause`, it also lost any owner."""

    kind: Literal["severed"]
    task: str
    cause: Cause | None
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class InterruptedEvent:
    """A task lost its owner to `interrupt` or `decline`, or to a host that left."""

    kind: Literal["interrupted"]
    task: str
    cause: Cause
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class KilledEvent:
    """A task lost its owner to `kill` or to a host that died, or it stalled."""

    kind: Literal["killed"]
    task: str
    cause: Cause
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class ReleasedEvent:
    """A task's owner let go of it."""

    kind: Literal["released"]
    task: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class SuspendedEvent:
    """A task's owner let go of it, to wait for something outside."""

    kind: Literal["suspended"]
    task: str
    reason: str | None
    questions: list[str]
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class StoppedEvent:
    """A task that was left is not to restart unasked."""

    kind: Literal["stopped"]
    task: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class SentEvent:
    """A task got a message."""

    kind: Literal["sent"]
    task: str
    n: int
    """The message's number, counting from 1 for each task."""
    from_: str | None
    """The name that the sender gave, which the ledger does not check."""
    text: str | None
    """The message's text, unless it was erased."""
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class DeliveredEvent:
    """A parent's inbox got an entry."""

    kind: Literal["delivered"]
    task: str
    n: int
    """The delivery's number, counting from 1 for each parent."""
    child: str
    """The child that ended or was severed."""
    outcome: Outcome
    """The child's outcome."""
    result: str | None
    """The child's result."""
    note: str | None
    """The last note of a child that was cancelled, timed out or was abandoned. Only an inbox gives this."""
    reason: str | None
    """Why the child was cancelled. Only an inbox gives this: in the log it is in the child's `completed` event."""
    unread: int
    """How many messages the child left unread, if it completed with `leave_unread`."""
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class AcknowledgedEvent:
    """A task dropped inbox entries or messages."""

    kind: Literal["acknowledged"]
    task: str
    through: int
    messages: int | None
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class AnnotatedEvent:
    """A task's title, data or labels changed."""

    kind: Literal["annotated"]
    task: str
    title: str | None
    data: Any
    labels: dict[str, str | None]
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class ChargedEvent:
    """A task spent something."""

    kind: Literal["charged"]
    task: str
    usd: float
    """Dollars."""
    tokens_in: int
    """Tokens sent to the model, including those read from the provider's cache."""
    tokens_out: int
    """Tokens that the model wrote."""
    tokens_cached: int
    model: str | None
    unpriced: int
    """How many charges had no price. With any, `usd` is only the part that is known."""
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class LimitedEvent:
    """A task's limits changed."""

    kind: Literal["limited"]
    task: str
    timeout_ms: int | None
    """The task times out this long after the commit that creates it, or that sets this limit."""
    idle_ms: int | None
    """The task stalls once it has been active for this long with no sign of life."""
    max_usd: float | None
    """Nothing new starts at or beneath the task once it and its descendants have spent this much."""
    max_tokens: int | None
    """Nothing new starts at or beneath the task once it and its descendants have used this many tokens."""
    lift: list[LimitName]
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class ProgressedEvent:
    """A task showed life."""

    kind: Literal["progressed"]
    task: str
    note: str | None
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class RetriedEvent:
    """An ownerless root was queued again, with these limits."""

    kind: Literal["retried"]
    task: str
    timeout_ms: int | None
    """The task times out this long after the commit that creates it, or that sets this limit."""
    idle_ms: int | None
    """The task stalls once it has been active for this long with no sign of life."""
    max_usd: float | None
    """Nothing new starts at or beneath the task once it and its descendants have spent this much."""
    max_tokens: int | None
    """Nothing new starts at or beneath the task once it and its descendants have used this many tokens."""
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class AskedEvent:
    """A task opened a question."""

    kind: Literal["asked"]
    task: str
    question: str
    text: str | None
    data: Any
    local: bool
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class AnsweredEvent:
    """A task's question got its answer."""

    kind: Literal["answered"]
    task: str
    question: str
    value: Any
    by: str | None
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class StepBegunEvent:
    """A task began a step that must not happen twice."""

    kind: Literal["step-begun"]
    task: str
    name: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class StepDoneEvent:
    """A task finished a step. The step's charges follow in the same commit."""

    kind: Literal["step-done"]
    task: str
    name: str
    value: Any
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class SwitchedEvent:
    """A task's context was replaced."""

    kind: Literal["switched"]
    task: str
    context: Context
    """The context that was chosen."""
    source: Source
    """Why the context has its profile."""
    intent: Intent
    """What the host may copy into its global settings."""
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class MappedEvent:
    """A mode that had no profile got one."""

    kind: Literal["mapped"]
    mode: str
    profile: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class MirroredEvent:
    """A task's owner reported on its mirror."""

    kind: Literal["mirrored"]
    task: str
    state: MirrorReport
    intent: Intent
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class ConfiguredEvent:
    """The shared settings changed."""

    kind: Literal["configured"]
    current: Intent | None
    locked: bool | None
    modes: dict[str, str | None]
    max_depth: int | None
    max_tree: int | None
    max_children: int | None
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class PreparedEvent:
    """A handoff began."""

    kind: Literal["prepared"]
    task: str
    parent: str
    title: str | None
    data: Any
    before: Evidence
    context: Context
    """The context that was chosen."""
    source: Source
    """Why the context has its profile."""
    intent: Intent
    """What the host may copy into its global settings."""
    labels: dict[str, str | None]
    timeout_ms: int | None
    """The task times out this long after the commit that creates it, or that sets this limit."""
    idle_ms: int | None
    """The task stalls once it has been active for this long with no sign of life."""
    max_usd: float | None
    """Nothing new starts at or beneath the task once it and its descendants have spent this much."""
    max_tokens: int | None
    """Nothing new starts at or beneath the task once it and its descendants have used this many tokens."""
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class CommittedEvent:
    """The host's write landed."""

    kind: Literal["committed"]
    task: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class CommitFailedEvent:
    """The host's write reported failure."""

    kind: Literal["commit-failed"]
    task: str
    error: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class DoubtedEvent:
    """A handoff fell in doubt, because its parent lost or changed its owner."""

    kind: Literal["doubted"]
    task: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class AbortedEvent:
    """A handoff was given up."""

    kind: Literal["aborted"]
    task: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class ReconciledEvent:
    """A handoff in doubt was classified and settled."""

    kind: Literal["reconciled"]
    task: str
    verdict: Verdict
    state: HandoffState
    observed: Literal["missing", "unreadable"] | Evidence
    """The parent's record."""
    observed_child: ChildRecord | None
    """The child's record, where it has one."""
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class DiscardedEvent:
    """The host removed a rolled-back child from its store."""

    kind: Literal["discarded"]
    task: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class ErasedEvent:
    """The texts that a task or a handoff had had so far were erased."""

    kind: Literal["erased"]
    task: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class PurgedEvent:
    """The texts of every erasure up to this position are gone from the ledger's files or rows."""

    kind: Literal["purged"]
    through: int
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class TrimmedEvent:
    """The commits before a position were dropped, with that many `tasks`. `base` is the digest of what was left."""

    kind: Literal["trimmed"]
    before: int
    tasks: int
    base: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class RemnantEvent:
    """Ends what a trim left of the commit that was `made` at that position. Only an export shows it."""

    kind: Literal["remnant"]
    made: int
    base: int
    planned: int
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class RefusedEvent:
    """A command was refused. `content` is the digest of the request, from format 3 on without its texts."""

    kind: Literal["refused"]
    task: str | None
    op: str
    code: Code
    content: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class AppendFailedEvent:
    """The ledger could not tell whether the host's `request` had been committed."""

    kind: Literal["append-failed"]
    request: int
    error: str
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


@dataclass(frozen=True, kw_only=True)
class AppendClassifiedEvent:
    """The log was searched for that request, after the position `seen`. If it was there, `found` says where."""

    kind: Literal["append-classified"]
    request: int
    verdict: Verdict
    seen: int
    found: int | None
    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""


Event = HostJoinedEvent | HostLeftEvent | HostDiedEvent | StartedEvent | DelegatedEvent | KeptEvent | ImportedEvent | ResumedEvent | CompletedEvent | SeveredEvent | InterruptedEvent | KilledEvent | ReleasedEvent | SuspendedEvent | StoppedEvent | SentEvent | DeliveredEvent | AcknowledgedEvent | AnnotatedEvent | ChargedEvent | LimitedEvent | ProgressedEvent | RetriedEvent | AskedEvent | AnsweredEvent | StepBegunEvent | StepDoneEvent | SwitchedEvent | MappedEvent | MirroredEvent | ConfiguredEvent | PreparedEvent | CommittedEvent | CommitFailedEvent | DoubtedEvent | AbortedEvent | ReconciledEvent | DiscardedEvent | ErasedEvent | PurgedEvent | TrimmedEvent | RemnantEvent | RefusedEvent | AppendFailedEvent | AppendClassifiedEvent
"""Something that happened. `task` is the one affected, and `docs/events.md` describes each field."""


@dataclass(frozen=True, kw_only=True)
class EventPage:
    """Some events, and the way to the rest."""

    events: list[Event]
    """In the order of the log."""
    next: int
    """The `after` that continues them, and skips nothing."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A `ParentRecord` as the log keeps it."""

    status: str | None
    """The record's status."""
    awaiting: str | None
    """The child that the parent waits on."""
    children: list[str]
    """The parent's last 16 children, in order."""
    earlier: Earlier | None
    """The children before the last 16."""
    action: str | None
    """The parent's pending action."""


@dataclass(frozen=True, kw_only=True)
class ExecutionContext:
    """All that a child needs to run, copied at preparation. `Debug` leaves the configuration out."""

    mode: str | None
    """The child's mode."""
    profile: str
    """The name of the child's profile."""
    configuration: Any
    """The profile's configuration. `Context::was_given` recognises it after a restart."""


@dataclass(frozen=True, kw_only=True)
class Found:
    """A page of tasks."""

    tasks: list[TaskSummary]
    """The page's tasks, in order of creation or newest first."""
    next: int | None
    """The `after` of the next page, if there is one."""


@dataclass(frozen=True, kw_only=True)
class Greeting:
    """A host, and the ledger's versions."""

    protocol: int
    format: int
    name: str
    host: str


@dataclass(frozen=True, kw_only=True)
class HandedOff:
    """A delegation that is in both the host's store and the ledger."""

    task: str
    """The child."""
    run: int | None
    """The child's run, if this host owns it. Otherwise this host has lost the parent meanwhile: do not start the child."""
    severed: list[str]
    """The dead chain that this call severed, parent first."""
    context: Context
    """The mode and profile that the child runs under."""
    source: Source
    """Why the child has that profile."""
    intent: Intent
    """What the host may mirror."""
    execution: ExecutionContext | None
    """The child's copy of its configuration. Absent if the child has no profile, or the catalog lacks the configuration that it was given."""
    verdict: Verdict | None
    """`exact` if the classifier had to find that the write landed."""
    replayed: bool
    """Whether an earlier call with the same key did it."""


@dataclass(frozen=True, kw_only=True)
class HandoffIds:
    """The children of handoffs, in order of preparation."""

    handoffs: list[str]


@dataclass(frozen=True, kw_only=True)
class HandoffInfo:
    """Everything that the ledger knows about a handoff."""

    child: str
    """The child's id, which also identifies the handoff."""
    parent: str
    """The task that delegates."""
    state: HandoffState
    """The handoff's state."""
    verdict: Verdict | None
    """The verdict of `reconcile`, if the handoff was ever reconciled."""
    error: str | None
    """The error that the write to the host's store reported."""
    prepared: Moment
    """When the handoff was prepared."""
    title: str | None
    """The child's title."""
    context: Context
    """The child's context."""
    before: Evidence
    """The parent's record before the write."""
    observed: Literal["missing", "unreadable"] | Evidence | None
    """The parent's record as the classifier saw it."""
    observed_child: ChildRecord | None
    """The child's record as the classifier saw it."""
    needs_discarding: bool
    """Whether a rolled-back child may still be in the host's store."""
    write_ended: bool
    """Whether the host that prepared the handoff has reported failure or has ended. Pass this on to `reconcile`."""


HandoffState = Literal["prepared", "in-doubt", "committed", "aborted", "rolled-back", "degraded"]
"""The state of a handoff. Every state but `prepared` and `in-doubt` is final."""


@dataclass(frozen=True, kw_only=True)
class Host:
    """A host: one open handle on a ledger, normally one process."""

    id: str
    """The host's id, which is never reused."""
    name: str
    """The host's name, for people to read. Several hosts may have the same name."""
    pid: int
    """The id of the host's process, on its own machine."""
    machine: str | None
    """The hostname of the host's machine, if it is known."""
    joined: datetime | None
    """The time of the host's first commit, once it has made one."""


@dataclass(frozen=True, kw_only=True)
class HostInfo:
    """A live host that has joined."""

    id: str
    """The host's id, which is never reused."""
    name: str
    """The host's name, for people to read. Several hosts may have the same name."""
    pid: int
    """The id of the host's process, on its own machine."""
    machine: str | None
    """The hostname of the host's machine, if it is known."""
    joined: datetime
    """The time of the host's first commit."""
    tasks: int
    """How many tasks the host owns."""


@dataclass(frozen=True, kw_only=True)
class Hosts:
    """The live hosts that have joined."""

    hosts: list[HostInfo]


ImportChange = Literal["created", "updated", "unchanged", "left-alone"]
"""What an import did about a task."""


@dataclass(frozen=True, kw_only=True)
class Imported:
    """A task that another tool knows."""

    change: ImportChange
    """What the import did about the task."""


class SetIntent(TypedDict):
    set: str


Intent = Literal["preserve", "clear"] | SetIntent
"""What to do about a profile."""


Join = Literal["exclusive", "parallel", "background"]
"""How a new child relates to its parent's other children."""


LimitName = Literal["timeout_ms", "idle_ms", "max_usd", "max_tokens"]
"""The name of one of a task's limits."""


Link = Literal["awaited", "background", "detached"]
"""How a child is linked to its parent."""


@dataclass(frozen=True, kw_only=True)
class Message:
    """A message that was sent to a task, kept until the task acknowledges it."""

    n: int
    """The message's number, counting from 1 for each task."""
    from_: str | None
    """The name that the sender gave, which the ledger does not check."""
    text: str | None
    """The message's text, unless it was erased."""


Mirror = Literal["pending", "stale", "synchronized"]
"""How far a host has come in copying a task's intent into its global settings."""


MirrorReport = Literal["synchronized", "stale"]
"""What a host reports of a mirror."""


@dataclass(frozen=True, kw_only=True)
class Mirroring:
    """What a host is to copy into its global settings."""

    task: str
    """The task."""
    intent: Intent
    """Which profile to select, or to select none."""
    context: Context
    """The task's mode and profile."""


@dataclass(frozen=True, kw_only=True)
class Moment:
    """When something happened, by the log and by the clock."""

    position: int
    """The position of the commit that recorded the event."""
    time: datetime
    """The time of that commit, or the time that an import gave."""


@dataclass(frozen=True, kw_only=True)
class Observation:
    """All that was read from the host's store to settle a handoff."""

    observed: Literal["missing", "unreadable"] | Evidence
    """The parent's record."""
    observed_child: ChildRecord | None
    """The child's record, where it has one."""


Outcome = Literal["success", "failure", "cancelled", "unknown", "abandoned", "timed-out"]
"""How a task, or a delegation to it, ended."""


@dataclass(frozen=True, kw_only=True)
class ParentRecord:
    """A parent's record in the host's store. Every field is in the host's own words."""

    status: str | None = None
    """The record's status. Only `delegated` has a meaning to the ledger."""
    awaiting: str | None = None
    """The child that the parent waits on."""
    children: list[str] = field(default_factory=list)
    """The parent's children, in order."""
    action: str | None = None
    """The id of the parent's pending action."""


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """A handoff that waits for the host's write."""

    task: str
    """The id reserved for the child."""
    severs: list[str]
    """The dead chain that a commit will sever, parent first. It spares what has come back to life by then."""
    context: Context
    """What the child will run under."""
    source: Source
    """Why the child will have that profile."""
    intent: Intent
    """What the host may mirror."""


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Work that may not move until somebody acts. `why` gives its task's remedies."""

    kind: ProblemKind
    """The way in which the task is stuck."""
    task: str
    """The task to start from."""
    since: datetime
    """When the problem began."""
    text: str
    """A description in one line, for a person."""


ProblemKind = Literal["in-doubt", "step-in-doubt", "crashing", "over-budget", "dead-chain", "asking", "suspended", "silent", "unread", "left", "unpurged"]
"""The ways to be stuck, worst first."""


@dataclass(frozen=True, kw_only=True)
class Problems:
    """What needs attention, by kind and then oldest first."""

    problems: list[Problem]


@dataclass(frozen=True, kw_only=True)
class Question:
    """A question that is open."""

    question: str
    """The question's name within its task."""
    text: str | None
    """The question, for a person."""
    data: Any
    """The question's data."""
    local: bool
    """Whether the question is a prompt on its owner's own screen, which only that owner can answer."""
    asked: datetime
    """When the question was asked."""


@dataclass(frozen=True, kw_only=True)
class QuestionAnswer:
    """The answer to a question."""

    value: Any
    """The answer's value, which is any JSON. It is null once it is erased."""
    by: str | None
    """The name that the answerer gave, which the ledger does not check."""
    erased: bool
    """Whether the value has been erased. An erased answer must not be taken for a null one."""


@dataclass(frozen=True, kw_only=True)
class Reconciled:
    """A settled handoff."""

    verdict: Verdict | None
    """The verdict, unless the handoff was settled without being classified."""
    state: HandoffState
    """The handoff's final state."""
    severed: list[str]
    """The dead chain that this command severed."""


@dataclass(frozen=True, kw_only=True)
class Recovery:
    """What a host needs to know at start-up. The report follows from the state alone, so asking again is harmless."""

    dead_hosts: list[Host]
    """Hosts that died, and left tasks that nobody has taken since."""
    handoffs: list[HandoffInfo]
    """Handoffs that were in doubt, each with its verdict if it has one now, and those with a child to discard."""
    steps: list[StepInDoubt]
    """Steps that were begun by a run which has lost its task. The next owner must find out whether they happened."""
    resumable: list[str]
    """Roots and attached children that are interrupted, or suspended and have what they waited for. Resume them."""
    dead_chains: list[DeadChain]
    """Tasks that wait on chains in which nothing is running or suspended."""
    unacknowledged: list[Unacknowledged]
    """Results that their parents have not acknowledged."""


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """A rule rejected the request, and no task changed."""

    code: Code
    """Which rule refused."""
    message: str
    """What is in the way, for a person."""
    hint: str
    """What to do next."""
    task: str | None
    """The task that is in the way."""
    status: Status | None
    """The status of the task that is in the way."""
    state: HandoffState | None
    """The state of the handoff that is in the way."""


class ResumeRemedy(TypedDict):
    resume: str


class AbandonRemedy(TypedDict):
    abandon: str


class ReconcileRemedy(TypedDict):
    reconcile: str


class SendRemedy(TypedDict):
    send: str


class LimitRemedy(TypedDict):
    limit: str


class AnswerRemedyFields(TypedDict):
    task: str
    question: str


class AnswerRemedy(TypedDict):
    answer: AnswerRemedyFields


class CancelRemedy(TypedDict):
    cancel: str


class RetryRemedy(TypedDict):
    retry: str


Remedy = ResumeRemedy | AbandonRemedy | ReconcileRemedy | SendRemedy | LimitRemedy | AnswerRemedy | CancelRemedy | RetryRemedy
"""A command that would move a task on."""


@dataclass(frozen=True, kw_only=True)
class Resumed:
    """A task that the caller now owns."""

    run: int
    """The task's run."""
    severed: list[str]
    """The dead chain that the task replaced, if its parent waits for it again."""


@dataclass(frozen=True, kw_only=True)
class Sent:
    """A message that waits for its task."""

    n: int
    """The message's number, which counts from 1 for each task."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings that all hosts share."""

    current: str | None
    """The profile that a new root starts from."""
    cleared: bool
    """Whether `current` is none because it was cleared, rather than never chosen."""
    locked: bool
    """Whether tasks keep their profile across modes."""
    modes: dict[str, str]
    """The profile that each mode maps to."""
    max_depth: int
    """The greatest depth of a task. A root has depth 0."""
    max_tree: int
    """The most tasks under one root, itself included."""
    max_children: int | None
    """The most unfinished attached children of one task."""


@dataclass(frozen=True, kw_only=True)
class Severed:
    """Tasks that were detached."""

    severed: list[str]
    """The tasks' ids, parent first."""


Source = Literal["requested", "locked", "inherited", "saved", "missing", "unsaved"]
"""Why a task has its profile."""


@dataclass(frozen=True, kw_only=True)
class SpendRow:
    """The total of one group of charges."""

    usd: float
    """Dollars."""
    tokens_in: int
    """Tokens sent to the model, including `tokens_cached`."""
    tokens_out: int
    """Tokens that the model wrote."""
    tokens_cached: int
    """Tokens read from the provider's cache."""
    day: str | None
    mode: str | None
    model: str | None
    profile: str | None
    root: str | None
    unpriced: int
    """How many charges had no price. With any, `usd` is only the part that is known."""
    by_label: dict[str, str | None]
    """Each label that it is grouped by."""


@dataclass(frozen=True, kw_only=True)
class SpendRows:
    """Spending, dearest first."""

    rows: list[SpendRow]


@dataclass(frozen=True, kw_only=True)
class Spent:
    """Money and tokens."""

    usd: float
    """Dollars."""
    tokens_in: int
    """Tokens sent to the model, including those read from the provider's cache."""
    tokens_out: int
    """Tokens that the model wrote."""
    unpriced: int
    """How many charges had no price. With any, `usd` is only the part that is known."""


@dataclass(frozen=True, kw_only=True)
class Started:
    """A new root."""

    task: str
    """The task's id."""
    run: int
    """The task's run."""
    context: Context
    """The mode and profile that the task runs under."""
    source: Source
    """Why the task has that profile."""
    intent: Intent
    """What the host may mirror."""


Status = Literal["completed", "delegated", "active", "suspended", "interrupted"]
"""A task's status."""


@dataclass(frozen=True, kw_only=True)
class StepInDoubt:
    """A step that may or may not have happened."""

    task: str
    """The step's task."""
    name: str
    """The step's name."""
    run: int
    """The run that began the step."""
    begun: datetime
    """When that run began it."""


@dataclass(frozen=True, kw_only=True)
class StepInfo:
    """One step of a task."""

    name: str
    """The step's name within its task."""
    state: StepState
    """Whether the step is done, under way or in doubt."""
    value: Any
    """The value of a step that is done."""
    run: int
    """The run that finished the step or, until then, the run that last began it."""
    erased: bool
    """Whether the value has been erased. An erased value must not be taken for a null one."""


@dataclass(frozen=True, kw_only=True)
class StepPage:
    """A page of a task's steps."""

    steps: list[StepInfo]
    """The steps, in the order in which they were first recorded."""
    next: int | None
    """The `after` of the next page, if there is one."""


StepState = Literal["new", "begun", "in-doubt", "done"]
"""How far a step has come."""


@dataclass(frozen=True, kw_only=True)
class Stepped:
    """A step, as the command found it."""

    applied: bool
    """Whether the command changed the step. After `begun`, only true allows the work to go ahead."""
    state: StepState
    """The step's state before the command."""
    value: Any
    """The value of a step that was already done."""
    erased: bool
    """Whether that value has been erased."""
    over_budget: str | None
    """The highest task at or above this one whose budget is spent."""


TakenBy = Literal["resume", "claim", "root-claim"]
"""The command by which a host took a task."""


@dataclass(frozen=True, kw_only=True)
class TaskIds:
    """Tasks, in order of creation."""

    tasks: list[str]


@dataclass(frozen=True, kw_only=True)
class TaskInfo:
    """Everything that the ledger knows about a task."""

    task: str
    """The task's id."""
    title: str | None
    """The task's title."""
    data: Any
    """The host's own data."""
    created: datetime
    """When the task was created."""
    changed: datetime
    """When the task last changed."""
    status: Status
    """The task's status."""
    outcome: Outcome | None
    """The task's outcome, once it has ended."""
    cause: Cause | None
    """Why the task has no owner, if it is unfinished."""
    owner: str | None
    """The name of the host that owns the task."""
    owner_id: str | None
    """The id of the host that owns the task."""
    run: int
    """How many times a host has taken the task."""
    parent: str | None
    """The task's parent. A root has none."""
    link: Link | None
    """How the task is linked to its parent."""
    depth: int
    """The task's depth in its tree. A root has 0."""
    context: Context
    """The mode and profile that the task runs under."""
    source: Source | None
    """How the task's profile was chosen. An imported task has no source."""
    intent: Intent | None
    """The intent with which the task's profile was chosen."""
    mirror: Mirror | None
    """How far the task's owner has come in copying the intent into its global settings."""
    handoff: str | None
    """The child of the task's open handoff."""
    spent: Spent
    """What the task itself has spent."""
    spent_tree: Spent
    """What the task and all its descendants have spent."""
    reason: str | None
    """What the task waits for while it is suspended, or why it was cancelled."""
    stopped: bool
    """Whether the task was interrupted after it had lost its owner, so that no claim takes it."""
    labels: dict[str, str]
    """The task's labels."""
    deadline: datetime | None
    """When the task times out."""
    idle_ms: int | None
    """How long the task may be active with no sign of life."""
    max_usd: float | None
    """The budget for the task and all its descendants."""
    max_tokens: int | None
    """The budget in tokens for the task and all its descendants."""
    over_budget: str | None
    """The highest task at or above this one whose budget is spent."""
    steps: int
    """How many steps the task has."""
    crashes: int
    """How many runs in a row lost their owner with no step, success or answer in the task's tree between them."""
    note: str | None
    """The task's last note of progress."""
    seen: datetime | None
    """The time of the task's last sign of life, if it ever had an owner."""
    erased: bool
    """Whether the task's texts have ever been erased."""
    result: str | None
    """The result that the task gave when it ended."""
    children: list[str]
    """The task's children, in order of creation."""
    awaiting: list[str]
    """The task's unfinished awaited children."""
    inbox: list[Delivery]
    """The deliveries that the task has not acknowledged."""
    questions: list[Question]
    """The task's open questions, in the order in which they were asked."""
    messages: list[Message]
    """The messages that the task has not acknowledged."""


@dataclass(frozen=True, kw_only=True)
class TaskRecord:
    """The part of a task's record that says whether a delegation landed. Every field is in the host's own words."""

    status: str | None = None
    """Only `delegated` has a meaning to the ledger."""
    awaiting: str | None = None
    """The child that the task waits on."""
    children: list[str] = field(default_factory=list)
    """The task's children, in order."""
    action: str | None = None
    """The id of the task's pending action."""
    parent: str | None = None
    """The task's own parent. A child whose record names another, or none, degrades its handoff."""


@dataclass(frozen=True, kw_only=True)
class TaskSummary:
    """A `TaskInfo` without its lists and its result, which can be long."""

    task: str
    """The task's id."""
    title: str | None
    """The task's title."""
    data: Any
    """The host's own data."""
    created: datetime
    """When the task was created."""
    changed: datetime
    """When the task last changed."""
    status: Status
    """The task's status."""
    outcome: Outcome | None
    """The task's outcome, once it has ended."""
    cause: Cause | None
    """Why the task has no owner, if it is unfinished."""
    owner: str | None
    """The name of the host that owns the task."""
    owner_id: str | None
    """The id of the host that owns the task."""
    run: int
    """How many times a host has taken the task."""
    parent: str | None
    """The task's parent. A root has none."""
    link: Link | None
    """How the task is linked to its parent."""
    depth: int
    """The task's depth in its tree. A root has 0."""
    context: Context
    """The mode and profile that the task runs under."""
    source: Source | None
    """How the task's profile was chosen. An imported task has no source."""
    intent: Intent | None
    """The intent with which the task's profile was chosen."""
    mirror: Mirror | None
    """How far the task's owner has come in copying the intent into its global settings."""
    handoff: str | None
    """The child of the task's open handoff."""
    spent: Spent
    """What the task itself has spent."""
    spent_tree: Spent
    """What the task and all its descendants have spent."""
    reason: str | None
    """What the task waits for while it is suspended, or why it was cancelled."""
    stopped: bool
    """Whether the task was interrupted after it had lost its owner, so that no claim takes it."""
    labels: dict[str, str]
    """The task's labels."""
    deadline: datetime | None
    """When the task times out."""
    idle_ms: int | None
    """How long the task may be active with no sign of life."""
    max_usd: float | None
    """The budget for the task and all its descendants."""
    max_tokens: int | None
    """The budget in tokens for the task and all its descendants."""
    over_budget: str | None
    """The highest task at or above this one whose budget is spent."""
    steps: int
    """How many steps the task has."""
    crashes: int
    """How many runs in a row lost their owner with no step, success or answer in the task's tree between them."""
    note: str | None
    """The task's last note of progress."""
    seen: datetime | None
    """The time of the task's last sign of life, if it ever had an owner."""
    erased: bool
    """Whether the task's texts have ever been erased."""


@dataclass(frozen=True, kw_only=True)
class Trimmed:
    """History that is gone."""

    tasks: int
    """How many tasks were dropped."""


@dataclass(frozen=True, kw_only=True)
class Unacknowledged:
    """A task's inbox."""

    task: str
    """The parent."""
    inbox: list[Delivery]
    """The deliveries that the parent has not acknowledged."""


Verdict = Literal["exact", "unchanged", "drifted", "missing", "unreadable", "other-child", "contradictory-child"]
"""What became of a commit whose outcome was unknown."""


@dataclass(frozen=True, kw_only=True)
class WokenWake:
    """The task is active, and has deliveries that it has not acknowledged."""

    wake: Literal["woken"]
    inbox: list[Delivery]
    """The unacknowledged deliveries."""


@dataclass(frozen=True, kw_only=True)
class InterruptedWake:
    """The run that was waiting is over: stop its work."""

    wake: Literal["interrupted"]
    cause: Cause | None
    """Why the task has no owner. There is no cause if a host has taken the task again."""


@dataclass(frozen=True, kw_only=True)
class CancelledWake:
    """The task was cancelled."""

    wake: Literal["cancelled"]


@dataclass(frozen=True, kw_only=True)
class CompletedWake:
    """The task ended, and was neither cancelled nor timed out."""

    wake: Literal["completed"]


@dataclass(frozen=True, kw_only=True)
class BlockedWake:
    """The task waits on a chain in which nothing is running. A wait ends for this reason only if it asked to."""

    wake: Literal["blocked"]


@dataclass(frozen=True, kw_only=True)
class TimedOutWake:
    """The task's deadline passed."""

    wake: Literal["timed-out"]


@dataclass(frozen=True, kw_only=True)
class MessageWake:
    """The task has messages that it has not acknowledged."""

    wake: Literal["message"]
    messages: list[Message]
    """The unacknowledged messages."""


@dataclass(frozen=True, kw_only=True)
class AnsweredWake:
    """One of the questions that the wait names has an answer."""

    wake: Literal["answered"]
    question: str
    """The first such question."""
    answer: QuestionAnswer
    """That question's answer."""


@dataclass(frozen=True, kw_only=True)
class OverBudgetWake:
    """A budget is spent. A wait ends for this reason only if it asked to."""

    wake: Literal["over-budget"]
    over_budget: str
    """The highest task at or above the waiting one whose budget is spent."""


Wake = WokenWake | InterruptedWake | CancelledWake | CompletedWake | BlockedWake | TimedOutWake | MessageWake | AnsweredWake | OverBudgetWake
"""Why a wait on a task ended."""


WakeOn = Literal["message", "woken", "blocked", "over-budget"]
"""What may wake a wait, beside the task's end, its loss and the answers that the wait names."""


@dataclass(frozen=True, kw_only=True)
class Why:
    """What a task waits on."""

    running: list[str]
    """The tasks in the chain that are running."""
    dead: list[str]
    """The whole chain, if no task in it is running or suspended."""
    suspended: list[str]
    """The tasks in the chain that are suspended."""
    background: list[str]
    """The task's unfinished background children."""
    questions: list[AskedBy]
    """The open questions of the task and of every attached task beneath it."""
    handoff: str | None
    """The child of the task's open handoff."""
    remedies: list[Remedy]
    """Commands that would each get the task moving."""
    text: str
    """The explanation and the advice, written for a person."""


@dataclass(frozen=True, kw_only=True)
class Commit:
    """All that one command did."""

    position: int
    """The commit's position."""
    time: datetime
    """The commit's time."""
    host: str
    """The host that made the commit."""
    events: list[Event]


@dataclass(frozen=True, kw_only=True)
class StartReply(Started):
    """The reply to `start`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class DelegateReply(Delegated):
    """The reply to `delegate`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class CompleteReply(Completed):
    """The reply to `complete`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class AckReply(Accepted):
    """The reply to `ack`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class SwitchReply(Choice):
    """The reply to `switch`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class InterruptReply(Accepted):
    """The reply to `interrupt`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class KillReply(Accepted):
    """The reply to `kill`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class ResumeReply(Resumed):
    """The reply to `resume`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class AbandonReply(Severed):
    """The reply to `abandon`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class CancelReply(Cancelled):
    """The reply to `cancel`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class AnnotateReply(Accepted):
    """The reply to `annotate`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class ChargeReply(Charged):
    """The reply to `charge`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class ConfigureReply(Accepted):
    """The reply to `configure`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class MirroredReply(Applied):
    """The reply to `mirrored`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class PrepareReply(Prepared):
    """The reply to `prepare`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class CommitReply(Severed):
    """The reply to `commit`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class CommitFailedReply(Accepted):
    """The reply to `commit_failed`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class AbortReply(Accepted):
    """The reply to `abort`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class ReconcileReply(Reconciled):
    """The reply to `reconcile`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class DiscardedReply(Accepted):
    """The reply to `discarded`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class ImportReply(Imported):
    """The reply to `import`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class DeclineReply(Accepted):
    """The reply to `decline`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class ReleaseReply(Accepted):
    """The reply to `release`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class SuspendReply(Accepted):
    """The reply to `suspend`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class SendReply(Sent):
    """The reply to `send`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class LimitReply(Accepted):
    """The reply to `limit`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class ProgressReply(Accepted):
    """The reply to `progress`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class ClaimReply(Claimed):
    """The reply to `claim`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class EraseReply(Erased):
    """The reply to `erase`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class TrimReply(Trimmed):
    """The reply to `trim`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class AskReply(Asked):
    """The reply to `ask`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class AnswerReply(Applied):
    """The reply to `answer`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class StepReply(Stepped):
    """The reply to `step`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class RetryReply(Accepted):
    """The reply to `retry`."""

    position: int
    """Its commit, or the one that it is as of."""
    replayed: bool
    """Whether this is the first reply again, to a key that was used before."""


@dataclass(frozen=True, kw_only=True)
class HelloReply(Greeting):
    """The reply to `hello`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class TaskReply(TaskInfo):
    """The reply to `task`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class TasksReply(TaskIds):
    """The reply to `tasks`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class WhyReply(Why):
    """The reply to `why`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class HandoffReply(HandoffInfo):
    """The reply to `handoff`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class HandoffsReply(HandoffIds):
    """The reply to `handoffs`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class ResolveReply(Choice):
    """The reply to `resolve`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class ProfilesReply(Settings):
    """The reply to `profiles`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class EventsReply(EventPage):
    """The reply to `events`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class RecoveryReply(Recovery):
    """The reply to `recovery`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class FindReply(Found):
    """The reply to `find`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class SpendReply(SpendRows):
    """The reply to `spend`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class HostsReply(Hosts):
    """The reply to `hosts`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class StuckReply(Problems):
    """The reply to `stuck`."""

    position: int
    """Its commit, or the one that it is as of."""


@dataclass(frozen=True, kw_only=True)
class StepsReply(StepPage):
    """The reply to `steps`."""

    position: int
    """Its commit, or the one that it is as of."""


class RootFields(TypedDict, total=False):
    catalog: Mapping[str, Any] | None
    data: Any
    idle_ms: int | None
    key: str | None
    labels: Mapping[str, str | None] | None
    max_tokens: int | None
    max_usd: float | None
    mode: str | None
    own: bool | None
    profile: Intent | None
    task: str | None
    timeout_ms: int | None
    title: str | None


class ChildFields(TypedDict, total=False):
    catalog: Mapping[str, Any] | None
    child: str | None
    data: Any
    idle_ms: int | None
    join: Join | None
    key: str | None
    labels: Mapping[str, str | None] | None
    max_tokens: int | None
    max_usd: float | None
    mode: str | None
    profile: Intent | None
    timeout_ms: int | None
    title: str | None


class HandOffFields(TypedDict, total=False):
    catalog: Mapping[str, Any] | None
    child: str | None
    data: Any
    idle_ms: int | None
    key: str | None
    labels: Mapping[str, str | None] | None
    max_tokens: int | None
    max_usd: float | None
    mode: str | None
    profile: Intent | None
    run: int | None
    timeout_ms: int | None
    title: str | None

"""The features that the matrix times, as requests of the protocol, and the history that each ledger starts with."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

COMMITS_IN_A_TREE = 5
TREES_IN_A_TRIM = 10


@dataclass
class Feature:
    name: str
    request: Json
    """What is timed."""
    reply: Json = field(default_factory=dict)
    """A part of the right reply."""
    shows: Json | None = None
    """A part of what `task` must say about the request's task afterwards."""
    before: list[Json] = field(default_factory=list)
    """What the same host sends first."""
    command: list[str] | None = None
    """The same request on the command line."""
    woken_by: Json | None = None
    """What another process sends while the request waits. The time counts from then."""
    is_slow: bool = False
    """Whether to repeat it only a few times."""


def op(op: str, /, **fields: object) -> Json:
    return {"op": op, **fields}


def history(trees: int) -> list[Json]:
    """Finished trees of two tasks, and then a parent that is stuck."""
    requests = []
    for n in range(trees):
        root, child = f"old-{n}", f"old-{n}/child"
        requests += [
            op("start", task=root, title="Ship the release", labels={"team": f"team-{n % 10}"}),
            op("delegate", parent=root, child=child, mode="code"),
            op("charge", task=child, usd=0.25, tokens_in=900, tokens_out=100, model="large"),
            op("complete", task=child, result="r" * 200),
            op("complete", task=root),
        ]
    return [*requests, op("start", task="stuck"), op("delegate", parent="stuck", child="dead")]


def features(t: str, text: str, n: int, trees: int) -> list[Feature]:
    """The `n`th repeat of each feature, for a task `t` that does not exist yet. A feature may carry `text`."""
    child, labels = f"{t}/child", {"queue": t}
    start, delegate = op("start", task=t), op("delegate", parent=t, child=child)
    titled, release = op("start", task=t, title=text), op("release", task=t)
    ask, step = op("ask", task=t, question="q"), op("step", task=t, name="s", value=text)
    send, queued = op("send", task=t, text=text), op("start", task=t, own=False, labels=labels)
    prepare = op("prepare", parent=t, child=child, before={"status": "active"})
    old, trim_at = f"old-{n * 37 % trees}", 1 + (n + 1) * TREES_IN_A_TRIM * COMMITS_IN_A_TREE
    # The queries across tasks come first, while every ledger holds the same.
    return [
        Feature(
            "`find`, a page of 100",
            op("find", status=["completed"], labels={"team": "team-3"}),
            {"tasks": [{"task": "old-3"}, {"task": "old-13/child"}]},
            command=["tasks", "--status=completed", "--label=team=team-3", "--limit=100"],
        ),
        Feature(
            "`spend` by model",
            op("spend", by=["model"]),
            {"rows": [{"model": "large", "usd": trees / 4}]},
            command=["spend", "--by=model"],
        ),
        Feature("`stuck`", op("stuck"), {"problems": [{"task": "stuck"}]}, command=["stuck"]),
        Feature("`why`", op("why", task="stuck"), {"dead": ["dead"]}, command=["why", "stuck"]),
        Feature("`recovery`", op("recovery"), {"resumable": ["dead"]}, is_slow=True),
        Feature(
            "`events` of an old task",
            op("events", task=old),
            {"events": [{"task": old, "kind": "started"}]},
            command=["log", f"--task={old}"],
            is_slow=True,
        ),
        Feature("`start`", titled, {"task": t, "run": 1}, shows={"title": text}),
        Feature("`delegate`", delegate | {"title": text}, {"task": child}, before=[start]),
        Feature(
            "`complete`",
            op("complete", task=child, result=text),
            {"delivered": True},
            shows={"result": text},
            before=[start, delegate],
        ),
        Feature(
            "`ack`",
            op("ack", task=t, through=1),
            shows={"inbox": []},
            before=[start, delegate, op("complete", task=child)],
        ),
        Feature("`task`", op("task", task=t), {"title": text}, before=[titled], command=["show", t]),
        Feature("`step`", step, {"applied": True}, before=[start]),
        Feature(
            "`steps`",
            op("steps", task=t),
            {"steps": [{"value": text}]},
            before=[start, step],
            command=["show", t, "--steps"],
        ),
        Feature("`ask`", ask | {"text": text}, shows={"questions": [{"text": text}]}, before=[start]),
        Feature(
            "`answer`",
            op("answer", task=t, question="q", value=text),
            {"applied": True},
            before=[start, ask],
            command=["answer", t, "q", f'"{text}"'],
        ),
        Feature(
            "`send`", send, shows={"messages": [{"text": text}]}, before=[start], command=["send", t, text]
        ),
        Feature(
            "a `wait` that another process wakes",
            op("wait", task=t, run=1),
            {"wake": "message", "messages": [{"text": text}]},
            before=[start],
            woken_by=send,
        ),
        Feature("`charge`", op("charge", task=t, usd=0.5), shows={"spent": {"usd": 0.5}}, before=[start]),
        Feature("`progress`", op("progress", task=t, note="Half"), shows={"note": "Half"}, before=[start]),
        Feature("`annotate`", op("annotate", task=t, data=text), shows={"data": text}, before=[start]),
        Feature("`claim`", op("claim", roots=True, labels=labels), {"tasks": [{"task": t}]}, before=[queued]),
        Feature(
            "a `claim` that another process wakes",
            op("claim", roots=True, labels=labels, wait_ms=60_000),
            {"tasks": [{"task": t}]},
            woken_by=queued,
        ),
        Feature("`suspend`", op("suspend", task=t), shows={"status": "suspended"}, before=[start]),
        Feature("`resume`", op("resume", task=t), {"run": 2}, before=[start, release]),
        Feature("a handoff's `prepare`", prepare, {"task": child}, before=[start]),
        Feature("a handoff's `commit`", op("commit", child=child), {"severed": []}, before=[start, prepare]),
        Feature("`cancel`", op("cancel", task=t), {"cancelled": [t]}, before=[start], command=["cancel", t]),
        Feature(
            "`retry`",
            op("retry", task=t),
            shows={"cause": "not-started"},
            before=[start, release],
            command=["retry", t],
        ),
        Feature(
            "`erase`",
            op("erase", task=t),
            {"erased": [t]},
            shows={"title": None},
            before=[titled],
            command=["erase", t, "--yes"],
            is_slow=True,
        ),
        Feature(
            "`trim`",
            op("trim", before=trim_at),
            {"tasks": 2 * TREES_IN_A_TRIM},
            command=["trim", f"--before={trim_at}", "--yes"],
            is_slow=True,
        ),
    ]

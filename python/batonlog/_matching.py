"""Finds what an earlier run recorded for work that has no name of its own: a child with no id, or an agent's run.

Numbering such work by order alone would swap two that run at once. So it is matched by what it was given, and then by
order. What it was given is kept as a text, never in a name, so that erasing it leaves nothing to guess at.
"""

import hashlib
import time
from dataclasses import dataclass, field
from typing import Any

from ._calls import Calls
from ._records import short_name
from ._steps import SteppedTask

_TURN = "batonlog:suspended in run "
_UNMATCHED_WAIT_S = 2
_POLL_MS = 20


@dataclass
class Series:
    """The work of one kind in one scope of a task, numbered from 1."""

    prefix: str
    count: int = 0
    unmatched: dict[str, Any] = field(default_factory=dict)
    """What an earlier run gave each that this run has not come to yet."""
    required: set[str] = field(default_factory=set)
    """Which of those have steps, which new work in their place would do again."""
    erased: set[str] = field(default_factory=set)
    """Which of those can match nothing, since what they were given was erased."""

    def match(self, given: Any) -> str | None:
        name = next((name for name, earlier in self.unmatched.items() if earlier == given), None)
        if name:
            del self.unmatched[name]
            self.required.discard(name)
        return name

    def add(self, block: SteppedTask, what: str) -> Calls[str]:
        """Names new work. Recorded work that nothing matches may be the same, with a timestamp in what it is given."""
        deadline = time.monotonic() + _UNMATCHED_WAIT_S
        while self.required:
            if erased := self.required & self.erased:
                raise block._erased(f"the child {min(erased)}")
            if time.monotonic() > deadline:
                raise block._unfit(
                    f"{what} is not given what {min(self.required)} was given in an earlier run"
                )
            # Work that runs beside this may still come to it.
            yield from block._ask_ledger(block._own("wait", on=[], timeout_ms=_POLL_MS))
            block._expect_sound()
        self.count += 1
        return f"{self.prefix}{self.count}"


def number_in(prefix: str, name: str) -> int | None:
    number = name[len(prefix) :]
    return int(number) if name.startswith(prefix) and number.isdecimal() else None


def child_prefix(parent: str, scope: str, kind: str | None) -> str:
    """The start of the ids of a task's children that have none given, such as `order-7~` or `order-7~tester-3fa2c1-`."""
    parts = [short_name(kind, 40)] if kind else []
    parts += [hashlib.sha256(scope.encode(errors="replace")).hexdigest()[:8]] if scope else []
    return f"{short_name(parent, 160)}~{''.join(f'{part}-' for part in parts)}"


def end_turn(block: SteppedTask, names: list[str]) -> Calls[None]:
    """A block that suspends itself may go on with other work, as a chat does. So it need not come to these again."""
    yield from block._record(f"{_TURN}{block.run}", names)


def of_earlier_turns(block: SteppedTask) -> Calls[set[str]]:
    names: set[str] = set()
    for step in [name for name in block._recorded if name.startswith(_TURN)]:
        names.update((yield from block._step_value(step)))
    return names

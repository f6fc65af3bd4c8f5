"""Which call of the adapter, and which run of an agent, the running code belongs to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from agents import Usage

from .._agents import Run
from .._errors import LedgerError

Price = Callable[[str, Usage], float | None]


@dataclass
class Call:
    price: Price | None
    run: Run | None = None
    approved: set[str] = field(default_factory=set)
    """The ids of the run's tool calls that a person has approved."""


current: ContextVar[Call | None] = ContextVar("openai_agents", default=None)


@contextmanager
def calling(call: Call | None) -> Iterator[None]:
    """A call with no price of its own has that of the call around it."""
    if call and call.price is None and (outer := current.get()):
        call = replace(call, price=outer.price)
    token = current.set(call)
    try:
        yield
    finally:
        current.reset(token)


def unrecordable(run: Run, what: str, hint: str) -> LedgerError:
    message = f"batonlog cannot record {what}, so a crash could repeat its work"
    return run.block._stick(LedgerError("bad-request", message, hint, task=run.block.task))

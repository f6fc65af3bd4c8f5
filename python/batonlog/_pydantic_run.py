"""The run of a Pydantic AI agent that is being recorded."""

from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass, field

from . import _agents
from ._pydantic_costs import Price, Tally


@dataclass
class Recording:
    run: _agents.Run
    run_id: str | None
    """The framework's id, which is new in each run of the job."""
    price: Price | None
    tally: Tally
    _counts: Counter[str] = field(default_factory=Counter)

    def numbered(self, name: str) -> str:
        """Tells apart the repeats of a name."""
        self._counts[name] += 1
        return name if self._counts[name] == 1 else f"{name} ({self._counts[name]})"

    async def charge_unrecorded_agents(self) -> None:
        if rest := self.tally.take_rest():
            block = self.run.block
            await self.run.do(block._charge([rest]))
            if rest["unpriced"] and await self.run.do(_agents.check_budget(block)):
                raise _agents.no_price(block, "whose usage was added to `ctx.usage`")

    async def record_failures(self) -> None:
        """A run that asks its model again has gone past its failures, whichever asyncio task they were in."""
        block = self.run.block
        passed = [each for each in block._failures if each.name.startswith(self.run.prefix)]
        await self.run.do(block._record_failures(passed))


recording: ContextVar[Recording | None] = ContextVar("recording", default=None)

"""One team of agents in each framework, with scripted models. `boss` asks `left` and `right` at once, and `left`
asks `leaf`, which has the tool `deploy`. Each answers with its name and what it heard.

As a program, it is a worker: python -m teams FRAMEWORK FOLDER [TWIST]
"""

import asyncio
import importlib
from dataclasses import dataclass
from pathlib import Path

from batonlog import aio

HELPERS = {"boss": ["left", "right"], "left": ["leaf"], "right": [], "leaf": []}
TOKENS_IN, TOKENS_OUT, USD = 10, 2, 0.25


@dataclass
class Play:
    """What happens in one run. The folder has the ledger, a diary, and what the framework keeps between runs."""

    folder: Path
    twist: str = ""
    """`right fails`, `leaf hangs` or `approval`."""

    @property
    def saved(self) -> Path:
        return self.folder / "saved"

    def diary(self) -> list[str]:
        path = self.folder / "diary"
        return path.read_text().split() if path.exists() else []

    def note(self, name: str) -> None:
        with (self.folder / "diary").open("a") as diary:
            print(name, file=diary)

    async def begin(self, name: str) -> None:
        """An agent's first request to its model."""
        self.note(name)
        # Neither gets on unless both run at once.
        while name in ("left", "right") and not {"left", "right"} <= set(self.diary()):
            await asyncio.sleep(0.01)
        if self.twist == f"{name} fails":
            raise ConnectionError("the model is down")
        if self.twist == f"{name} hangs":
            await asyncio.Event().wait()

    async def run(self, framework: str, max_usd: float | None = None) -> None:
        team = importlib.import_module(f"teams.in_{framework}")
        async with aio.open(self.folder / "ledger") as ledger:
            claimed = (await ledger.claim()).tasks
            async with ledger.run(task=claimed[0].task if claimed else "job", title="boss", max_usd=max_usd):
                await team.run(self)


def said(name: str, heard: list[str]) -> str:
    return f"{name}({','.join(sorted(heard))})"

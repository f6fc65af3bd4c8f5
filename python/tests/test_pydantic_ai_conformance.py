"""Pydantic AI's own suite for durable engines."""

import uuid
from collections.abc import AsyncIterator
from typing import Any

import pytest
from pydantic_ai import Agent
from pydantic_ai.durable_exec.conformance import DurableEngineSuite, EngineRun

from batonlog import aio
from batonlog.pydantic_ai import Recorded


class Engine:
    name = "batonlog"

    def __init__(self, ledger: aio.Ledger) -> None:
        self.ledger = ledger
        self.given: dict[str, tuple[Agent[None, str], str]] = {}

    def durability(self) -> Recorded:
        return Recorded()

    async def run(self, agent: Agent[None, str], prompt: str) -> EngineRun:
        return await self.run_from([], agent, prompt)

    async def recover(self, run: EngineRun, *, after: int | None = None) -> EngineRun:
        """A step cannot be taken back, so a new task is given the ones that the crash would have left."""
        return await self.run_from((await self.ledger.steps(run.id)).steps[:after], *self.given[run.id])

    async def run_from(self, steps: list[Any], agent: Agent[None, str], prompt: str) -> EngineRun:
        task = uuid.uuid4().hex
        self.given[task] = agent, prompt
        await self.ledger.start(task=task)
        for step in steps:
            await self.ledger.step(task, name=step.name, value=step.value)
        await self.ledger.release(task)
        output: str | BaseException
        try:
            async with self.ledger.run(task=task):
                output = (await agent.run(prompt)).output
        except Exception as error:  # noqa: BLE001 - the suite wants it as the output
            output = error
        return EngineRun(task, output, [step.name for step in (await self.ledger.steps(task)).steps])


class TestRecorded(DurableEngineSuite):
    @pytest.fixture
    def anyio_backend(self) -> str:
        return "asyncio"

    @pytest.fixture
    async def engine(self, monkeypatch: pytest.MonkeyPatch) -> AsyncIterator[Engine]:
        monkeypatch.setenv("PYDANTIC_AI_REQUIRE_CONFORMANCE_EXTRAS", "1")
        async with aio.in_memory() as ledger:
            yield Engine(ledger)

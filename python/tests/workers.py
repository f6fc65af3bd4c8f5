"""A worker in the test's own process."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from conftest import PATIENCE_S

from batonlog import aio

PATIENCE_MS = PATIENCE_S * 1000


@asynccontextmanager
async def serving(job: Callable[[aio.Block], Awaitable[Any]], **options: Any) -> AsyncIterator[aio.Ledger]:
    """A caller's ledger, with a worker on another host."""
    async with aio.in_memory() as caller, caller.another_host() as host:
        worker = asyncio.create_task(host.serve(job, **options))
        try:
            yield caller
        finally:
            worker.cancel()
            with suppress(asyncio.CancelledError):
                await worker


async def run(ledger: aio.Ledger, task: str, **fields: Any) -> Any:
    await ledger.enqueue(task=task, **fields)
    return await ledger.result(task, timeout_ms=PATIENCE_MS)


async def parked(ledger: aio.Ledger, task: str = "job") -> None:
    async def wait() -> None:
        while (await ledger.task(task)).cause not in ("released", "suspended"):
            await asyncio.sleep(0.01)

    await asyncio.wait_for(wait(), PATIENCE_S)

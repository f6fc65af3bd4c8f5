"""A worker for jobs.py. Usage: worker.py PLACE jobs|takeover"""

import asyncio
import json
import sys
import time
from functools import partial

from job_shape import AT_ONCE, STEPS, expected, output, summary

from batonlog import aio


async def job(block: aio.Block) -> str:
    async with block.delegate() as child:
        steps = [await child.step(f"step {n}", partial(output, block.task, n)) for n in range(STEPS)]
        result = child.result = summary(steps)
    return result


async def endless_job(_: aio.Block) -> None:
    print(time.time(), flush=True)
    await asyncio.Event().wait()


async def read_line() -> str:
    return await asyncio.to_thread(sys.stdin.readline)


async def run_rounds(ledger: aio.Ledger) -> None:
    """Queues each round's jobs, which any worker may take. Checks them once every worker has come to its last."""
    while line := await read_line():
        names = json.loads(line)
        await asyncio.gather(*(ledger.enqueue(task=name) for name in names))
        await ledger.result(names[-1])
        print("null", flush=True)
        await read_line()
        for name in names:
            assert await ledger.result(name) == expected(name), name
        pages = [await ledger.events(task=name, kind="completed") for name in names]
        print(max(event.time.timestamp() for page in pages for event in page.events), flush=True)


async def main(place: str, role: str) -> None:
    async with aio.open(place, timeout_ms=60_000) as ledger:
        print("null", flush=True)
        if role == "takeover":
            await read_line()
            await ledger.enqueue(task="endless")
            await ledger.serve(endless_job, concurrency=AT_ONCE)
        else:
            serving = asyncio.create_task(ledger.serve(job, concurrency=AT_ONCE))
            await run_rounds(ledger)
            serving.cancel()
            await asyncio.wait([serving])


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

"""A worker that is stopped at a chosen commit. Workers are forked from a server that has imported the frameworks."""

import asyncio
import importlib
import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from teams import FRAMEWORKS

from batonlog import aio
from batonlog._channel import Channel

_COMMITS = {"delegate", "resume", "step", "ask", "suspend", "release", "switch", "ack", "complete", "cancel"}

# Before Python 3.13 the fork server does not get `sys.path`, and would preload nothing without a word.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parent)])
)
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["sweep", *(f"teams.in_{framework}" for framework in FRAMEWORKS)])


@dataclass(frozen=True)
class Stop:
    """The worker sends itself `signal` at this point. Point 2n is before its commit n, and 2n + 1 is after it."""

    point: int
    signal: signal.Signals


@contextmanager
def worker(
    framework: str, place: str, url: str, folder: Path, stop: Stop | None = None
) -> Iterator[BaseProcess]:
    """The file `points` in the folder gets a byte for each point that a worker with a `stop` passes."""
    process = _processes.Process(target=_work, args=(framework, place, url, folder, stop))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def _work(framework: str, place: str, url: str, folder: Path, stop: Stop | None) -> None:
    if stop:
        _stop_at(stop, folder)

    async def serve() -> None:
        job = importlib.import_module(f"teams.in_{framework}").job_for(url, folder)
        async with aio.open(place) as ledger:
            await ledger.serve(job)

    asyncio.run(serve())


def _stop_at(stop: Stop, folder: Path) -> None:
    call, acall, points = Channel.call, Channel.acall, (folder / "points").open("ab", buffering=0)

    def pass_point(op: str, fields: Any) -> None:
        if op in _COMMITS or (op == "charge" and len(fields) > 1):
            is_due = points.tell() == stop.point
            points.write(b".")
            if is_due:
                os.kill(os.getpid(), stop.signal)

    def watched_call(channel: Channel, op: str, fields: Any, functions: Any = None) -> Any:
        pass_point(op, fields)
        reply = call(channel, op, fields, functions)
        pass_point(op, fields)
        return reply

    async def watched_acall(channel: Channel, op: str, fields: Any, functions: Any = None) -> Any:
        pass_point(op, fields)
        reply = await acall(channel, op, fields, functions)
        pass_point(op, fields)
        return reply

    Channel.call, Channel.acall = watched_call, watched_acall  # type: ignore[assignment, method-assign]

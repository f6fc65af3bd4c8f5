"""A worker: it claims jobs, runs each from its top, and parks or releases those that it cannot finish."""

import asyncio
import inspect
import logging
import signal
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, field
from typing import Any

from . import _timers
from ._aio_block import Block
from ._calls import arun
from ._channel import Channel, Fields
from ._connection import Connection
from ._errors import OUTAGES, LedgerError, Stopped
from ._job import Job

_log = logging.getLogger("batonlog")
_CLAIM_WAIT_MS = 3_600_000
_QUIET_S = 0.05
"""A job is at rest once nothing has been in flight for this long, so that work between two steps is not cut short."""
_TIMERS_S = 0.25
"""How often a job at rest is checked for whether its timers have fired or been cancelled."""
_UNWIND_S = 5
_RETRY_S = (0.05, 5)
_SUSPECT_CRASHES = 2

_on_sigterm: set[Callable[[], None]] = set()


@dataclass
class Worker:
    connection: Connection
    function: Callable[[Block], Awaitable[Any]]
    labels: Mapping[str, str] | None
    grace_ms: int
    max_crashes: int
    _jobs: dict[Job, asyncio.Future[None]] = field(default_factory=dict)
    """The jobs that are running, each with the future that halts it."""
    _claims: set[asyncio.Task[Any]] = field(default_factory=set)
    _is_stopping: bool = False
    _is_wary: bool = True
    """Whether the next job may be one that kills its worker. Jobs are then claimed one at a time."""
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def serve(self, concurrency: int) -> None:
        if concurrency < 1:
            raise LedgerError("bad-request", f"`concurrency` is {concurrency}", "Give 1 or more.")
        loop = asyncio.get_running_loop()
        _timers.watch(loop)
        stop = loop.create_future()
        slots = [asyncio.create_task(self._fill_slot()) for _ in range(concurrency)]
        with _sigterm(lambda: _set(stop)):
            try:
                await asyncio.wait([stop, *slots], return_when=asyncio.FIRST_COMPLETED)
            finally:
                await self._drain(slots)
        for slot in slots:
            if not slot.cancelled():
                slot.result()

    async def _drain(self, slots: list[asyncio.Task[None]]) -> None:
        """Lets the steps in flight finish. The end of the grace period, or a second cancellation, cuts them short."""
        self._is_stopping = True
        for claim in self._claims:
            claim.cancel()
        for job in self._jobs:
            job.is_draining = True
            job.tell()
        try:
            await asyncio.wait(slots, timeout=self.grace_ms / 1000)
        finally:
            for job, halted in self._jobs.items():
                _halt(job, halted, "release")
            await asyncio.wait(slots)

    async def _fill_slot(self) -> None:
        slot, pause = asyncio.current_task(), _RETRY_S[0]
        assert slot
        while not self._is_stopping:
            channel = self.connection.channel
            try:
                await self._take_one(channel, slot)
                pause = _RETRY_S[0]
            except LedgerError as error:
                if channel.has_left(error) or not self.connection.channel.is_open:
                    return
                if error.code not in OUTAGES:
                    raise
                _log.warning("the ledger is out of reach, and the worker will try again: %s", error)
                with self._claiming(slot):
                    await asyncio.sleep(pause)
                pause = min(2 * pause, _RETRY_S[1])
                await self._replace_host(channel, error)

    async def _replace_host(self, channel: Channel, error: LedgerError) -> None:
        """A claim whose outcome is unknown may have taken a job, which only the end of its host can free."""
        if error.code != "storage":
            with suppress(LedgerError):
                await asyncio.to_thread(self.connection.reopen, channel, error)

    @contextmanager
    def _claiming(self, slot: asyncio.Task[Any]) -> Iterator[None]:
        """Marks a slot that has no job, so that stopping may cancel it."""
        if self._is_stopping:
            raise asyncio.CancelledError
        self._claims.add(slot)
        try:
            yield
        finally:
            self._claims.discard(slot)

    async def _take_one(self, channel: Channel, slot: asyncio.Task[Any]) -> None:
        has_turn = False

        def pass_turn() -> None:
            nonlocal has_turn
            if has_turn:
                has_turn = False
                self._turn.release()

        try:
            with self._claiming(slot):
                if self._is_wary:
                    has_turn = await self._turn.acquire()
                    if not self._is_wary:
                        pass_turn()
                # A claim that does not wait shares its commit with other jobs' steps.
                claim = {"roots": True, "labels": self.labels}
                tasks = (await channel.acall("claim", claim))["tasks"]
                tasks = tasks or (await channel.acall("claim", {**claim, "wait_ms": _CLAIM_WAIT_MS}))["tasks"]
            for taken in tasks:
                known = await _persist(channel, lambda: channel.acall("task", {"task": tasks[0]["task"]}))
                # A job that has crashed runs alone until it gets further, so that others do not share its crashes.
                self._is_wary = known["crashes"] >= _SUSPECT_CRASHES
                if not self._is_wary:
                    pass_turn()
                await self._run(channel, {**known, "run": taken["run"]}, pass_turn if has_turn else None)
        finally:
            pass_turn()

    async def _run(self, channel: Channel, known: Fields, on_progress: Callable[[], None] | None) -> None:
        loop, block = asyncio.get_running_loop(), Block(channel, None, {})
        block._claimed, job = known, block._job
        halted = self._jobs[job] = loop.create_future()
        timer: asyncio.TimerHandle | None = None

        def review() -> None:
            nonlocal timer
            if timer:
                timer.cancel()
            timer = loop.call_later(_QUIET_S, halt_if_at_rest, job.timers)

        def halt_if_at_rest(timers: Iterable[asyncio.TimerHandle]) -> None:
            """First waits for the job's timers. Of those in its background, only the ones that it came to rest with count."""
            nonlocal timer
            ending = job.rest()
            pending = _timers.due_after(loop.time() - _QUIET_S, {*timers, *job.own_timers})
            if pending and ending in ("park", "held"):
                timer = loop.call_later(_TIMERS_S, halt_if_at_rest, pending)
            elif ending == "held":
                job.holds.release_all()
            else:
                _halt(job, halted, ending)

        job.is_served, job.is_draining = True, self._is_stopping
        job.on_change = lambda: loop.is_closed() or loop.call_soon_threadsafe(review, context=Context())
        if on_progress:
            job.on_progress = lambda: loop.is_closed() or loop.call_soon_threadsafe(on_progress)
        body = asyncio.create_task(self._enter(block, known["crashes"]), name=f"batonlog job {known['task']}")
        body.add_done_callback(lambda _: _set(halted))
        try:
            await halted
        finally:
            del self._jobs[job]
            if timer:
                timer.cancel()
            if not body.done():
                job.give_up("release")
                body.cancel()
                await asyncio.wait([body], timeout=_UNWIND_S)
            job.holds.release_all()
            if job.ending or block in job.owned:
                job.give_up("release")
                await _persist(channel, lambda: arun(channel.acall, job.let_go()))

    async def _enter(self, block: Block, crashes: int) -> None:
        try:
            async with block:
                if crashes >= self.max_crashes:
                    message = f"its worker died {crashes} times in a row, with no step done in between"
                    raise LedgerError("crashing", message, "Mend what kills the worker, and retry the job.")
                await self._call_function(block)
        except Exception as error:  # noqa: BLE001 - the job has recorded it, and the worker goes on
            if not (block._job.ending or isinstance(error, Stopped)):
                _log.error("the job %s did not succeed", getattr(block, "task", ""), exc_info=error)

    async def _call_function(self, block: Block) -> None:
        try:
            running = self.function(block)
            if not inspect.isawaitable(running):
                raise TypeError("`serve` needs an async function")
            if (result := await running) is not None:
                block.result = result
        except (asyncio.CancelledError, SystemExit) as error:
            # Releasing a job that ends itself in these ways would only run it again, for ever.
            if block._job.ending or block._stop or self._is_stopping:
                raise
            raise RuntimeError(f"the job raised {error!r}") from error


def _set(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def _halt(job: Job, halted: asyncio.Future[None], ending: Any) -> None:
    if ending and not halted.done():
        job.give_up(ending)
        halted.set_result(None)


async def _persist(channel: Channel, call: Callable[[], Awaitable[Any]]) -> Any:
    """Repeats a call for as long as its host lives, since giving up would leave that host with a job."""
    pause = _RETRY_S[0]
    while True:
        try:
            return await call()
        except LedgerError as error:
            if error.code not in ("storage", "outcome-unknown") or not channel.is_open:
                raise
        await asyncio.sleep(pause)
        pause = min(2 * pause, _RETRY_S[1])


@contextmanager
def _sigterm(stop: Callable[[], Any]) -> Iterator[None]:
    """Stops every worker of the process at SIGTERM. A program that handles the signal itself keeps its handler."""
    loop, is_ours = asyncio.get_running_loop(), bool(_on_sigterm)
    if not is_ours and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        # Only the main thread can handle a signal, and Windows' loops cannot.
        with suppress(NotImplementedError, RuntimeError, ValueError):
            loop.add_signal_handler(signal.SIGTERM, lambda: [each() for each in list(_on_sigterm)])
            is_ours = True

    def stop_on_its_loop() -> None:
        loop.call_soon_threadsafe(stop)

    if is_ours:
        _on_sigterm.add(stop_on_its_loop)
    try:
        yield
    finally:
        _on_sigterm.discard(stop_on_its_loop)
        if is_ours and not _on_sigterm:
            loop.remove_signal_handler(signal.SIGTERM)

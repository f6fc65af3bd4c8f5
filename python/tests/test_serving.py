"""Workers and their callers."""

import asyncio
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest
from conftest import PATIENCE_S, Spawn, hear, until
from workers import PATIENCE_MS, parked, run, serving

import batonlog
from batonlog import Failed, LedgerError, aio


@pytest.mark.parametrize("value", ["text", "[1]", [1], {"a": None}, 0, None])
def test_a_caller_gets_what_the_job_returned(value: object) -> None:
    async def job(block: aio.Block) -> object:
        return block.data["value"]

    async def main() -> None:
        async with serving(job) as ledger:
            for _ in range(2):
                assert await run(ledger, "job", data={"value": value}) == value
            with pytest.raises(LedgerError, match="task-exists"):
                await ledger.enqueue(task="job", data="other")
            await ledger.erase("job")
            with pytest.raises(LedgerError, match="erased"):
                await ledger.result("job")

    asyncio.run(main())


def test_a_worker_takes_only_its_labels_and_a_result_can_time_out() -> None:
    async def job(block: aio.Block) -> str:
        return block.task

    async def main() -> None:
        async with serving(job, labels={"queue": "mine"}) as ledger:
            await ledger.enqueue(task="theirs")
            assert await run(ledger, "job", labels={"queue": "mine"}) == "job"
            with pytest.raises(TimeoutError, match="batonlog why theirs"):
                await ledger.result("theirs", timeout_ms=10)

    asyncio.run(main())


@pytest.mark.parametrize(
    "error", [ConnectionError("down"), asyncio.CancelledError(), SystemExit(1)], ids=repr
)
def test_retry_goes_on_from_the_steps_of_a_failed_job(error: BaseException) -> None:
    ran: list[str] = []

    async def job(block: aio.Block) -> str:
        async with block.delegate() as child:
            await child.step("first", lambda: ran.append("first"))
            if block.run == 1:
                raise RuntimeError if isinstance(error, ConnectionError) else error
        return "done"

    async def main() -> None:
        async with serving(job) as ledger:
            with pytest.raises(Failed, match="batonlog retry job"):
                await run(ledger, "job")
            await ledger.retry("job")
            assert (await ledger.result("job", timeout_ms=PATIENCE_MS), ran) == ("done", ["first"])
            assert (await ledger.stuck()).problems == []

    asyncio.run(main())


async def gather(*work: Any) -> Any:
    return await asyncio.gather(*work)


async def gather_swallowing(*work: Any) -> Any:
    with suppress(BaseException):
        return await asyncio.gather(*work, return_exceptions=True)


async def task_group(*work: Any) -> Any:
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(each) for each in work]
    return [task.result() for task in tasks]


@pytest.mark.parametrize("together", [gather, gather_swallowing, task_group])
@pytest.mark.parametrize("in_children", [False, True])
def test_a_job_parks_once_no_step_is_in_flight(together: Any, in_children: bool) -> None:
    begun: list[str] = []

    async def slow(name: str) -> str:
        begun.append(name)
        await asyncio.sleep(0.2)
        return name

    async def work(block: aio.Block, name: str) -> Any:
        if name == "busy":
            return [await block.step(each, lambda: slow(each)) for each in "ab"]  # noqa: B023
        return await block.ask(name, "May I?")

    async def part(block: aio.Block, name: str) -> Any:
        if not in_children:
            return await work(block, name)
        async with block.delegate(child=name, join="parallel") as child:
            return await work(child, name)

    async def job(block: aio.Block) -> Any:
        if block.task == "other":
            return "free"
        return await together(*(part(block, name) for name in ("one", "busy", "two")))

    async def main() -> None:
        async with serving(job, concurrency=1) as ledger:
            await ledger.enqueue(task="job")
            for runs, name in enumerate(["two", "one"], 1):
                assert await run(ledger, "other") == "free"
                await parked(ledger)
                assert (await ledger.task("job")).run == runs
                assert {problem.kind for problem in (await ledger.stuck()).problems} == {"asking"}
                await ledger.answer(name if in_children else "job", name, value=runs)
                await ledger.events(
                    task="job", kind="resumed", after=(await ledger.hello()).position, wait_ms=300
                )
            assert await ledger.result("job", timeout_ms=PATIENCE_MS) == [2, ["a", "b"], 1]
            assert begun == ["a", "b"]

    asyncio.run(main())


def test_a_parking_job_cancels_a_child_that_it_did_not_enter() -> None:
    async def job(block: aio.Block) -> None:
        await block.ask("go")

    async def main() -> None:
        async with serving(job) as ledger:
            async with ledger.another_host() as earlier:
                await earlier.start(task="job")
                await earlier.delegate("job", child="C")
            await parked(ledger)
            assert (await ledger.task("C")).outcome == "cancelled"
            assert (await ledger.claim(roots=True)).tasks == []

    asyncio.run(main())


WORKER = """
import asyncio, os, sys, batonlog

async def slow(block):
    print("began", flush=True)
    await asyncio.to_thread(input) if block.data == "waits" else await asyncio.sleep(3600)

async def job(block):
    if block.data == "poison":
        await asyncio.sleep(0.2)
        os._exit(1)
    if block.data == "innocent":
        return await block.step("s", lambda: asyncio.sleep(0.4, "fine"))
    async with block.delegate(child="C") as child:
        await child.step("slow", lambda: slow(block))
        await child.step("next", lambda: print("went on", flush=True))

async def main():
    async with batonlog.aio.open(sys.argv[1]) as ledger:
        await ledger.serve(job, grace_ms=int(sys.argv[2]), max_crashes=3)

asyncio.run(main())
"""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("finishes", [True, False])
def test_a_stopping_worker_lets_steps_finish_for_a_while_and_releases_its_jobs(
    place: str, spawn: Spawn, stop: signal.Signals, finishes: bool
) -> None:
    with batonlog.open(place) as ledger:
        ledger.enqueue(task="job", data="waits" if finishes else "hangs")
        worker = spawn("-c", WORKER, place, PATIENCE_MS if finishes else 50)
        assert hear(worker) == "began"
        worker.send_signal(stop)
        if finishes:
            with suppress(Exception):
                worker.wait(0.5)
        assert worker.communicate("\n", PATIENCE_S)[0] == ""
        assert [ledger.task(task).cause for task in ("job", "C")] == ["released"] * 2
        assert [step.name for step in ledger.steps("C").steps] == ["slow"] * finishes
        assert [each.task for each in ledger.claim(roots=True).tasks] == ["job"]


def test_a_job_that_keeps_killing_its_worker_fails_alone(place: str, spawn: Spawn) -> None:
    with batonlog.open(place) as ledger:
        for task in ("poison", "innocent"):
            ledger.enqueue(task=task, data=task)
        worker = spawn("-c", WORKER, place, 0)
        while len(ledger.tasks(status="completed").tasks) < 2:
            until(lambda: worker.poll() or len(ledger.tasks(status="completed").tasks) == 2)  # noqa: B023
            worker = spawn("-c", WORKER, place, 0) if worker.poll() else worker
        assert ledger.result("innocent") == "fine"
        with pytest.raises(Failed, match="died 3 times in a row"):
            ledger.result("poison")


def test_a_ledger_that_was_closed_is_not_opened_again(tmp_path: Path) -> None:
    async def main() -> None:
        async with aio.open(tmp_path) as ledger:
            worker = asyncio.create_task(ledger.serve(lambda block: asyncio.sleep(0)))
            await run(ledger, "job")
        await asyncio.wait_for(worker, PATIENCE_S)
        with pytest.raises(LedgerError, match="host-ended"):
            await ledger.enqueue()

    asyncio.run(main())

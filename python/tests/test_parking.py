"""A parked job acts as it would have if it had kept running, whatever happens to it meanwhile."""

import asyncio
import importlib
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import anyio
import pytest
from conftest import until
from provider import Provider
from teams import FRAMEWORKS
from workers import PATIENCE_MS, parked, serving

from batonlog import Failed, Stopped, aio

STOPS = {"cancel": "cancelled", "timeout": "timed-out", "abandon": "abandoned"}


async def stop(ledger: aio.Ledger, how: str, task: str) -> None:
    await (ledger.limit(task, timeout_ms=0) if how == "timeout" else ledger.call(how, task=task))


async def asked(ledger: aio.Ledger, times: int) -> Any:
    """Waits until that many questions have been asked, and gives the last."""
    events: list[Any] = []
    while len(events) < times:
        after = events[-1].position if events else None
        page = await ledger.events(kind="asked", after=after, wait_ms=PATIENCE_MS)
        assert page.events
        events += page.events
    return events[times - 1]


async def result(ledger: aio.Ledger) -> Any:
    return await ledger.result("job", timeout_ms=PATIENCE_MS)


async def approval(block: aio.Block, **fields: Any) -> Any:
    async with block.delegate(**fields) as child:
        return await child.ask("pay")


@pytest.mark.parametrize("how", STOPS)
@pytest.mark.parametrize("fields", [{}, {"child": "C"}, {"join": "parallel"}], ids=str)
def test_a_parked_child_that_is_stopped_stays_stopped(how: str, fields: Any) -> None:
    async def job(block: aio.Block) -> Any:
        try:
            return await approval(block, **fields)
        except Stopped as error:
            return [error.code, await block.ask("go on")]

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await parked(ledger)
            child = (await asked(ledger, 1)).task
            await stop(ledger, how, child)
            assert (await asked(ledger, 2)).question == "go on"
            await parked(ledger)
            await ledger.answer("job", "go on", value=1)
            assert await result(ledger) == [STOPS[how], 1]
            assert [(await ledger.task(task)).run for task in ("job", child)] == [3, 1]

    asyncio.run(main())


@pytest.mark.parametrize("how", STOPS)
def test_a_stop_wakes_a_job_that_waits_on_another_question_too(how: str) -> None:
    async def job(block: aio.Block) -> Any:
        return await asyncio.gather(*(approval(block, child=name, join="parallel") for name in "AB"))

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await parked(ledger)
            await stop(ledger, how, "A")
            with pytest.raises(Failed, match=f"task A .*{STOPS[how]}"):
                await result(ledger)

    asyncio.run(main())


@pytest.mark.parametrize("how", STOPS)
@pytest.mark.parametrize("stopped", ["C", "G"])
def test_retry_takes_up_a_child_whose_stop_failed_the_job_unless_it_was_abandoned(
    how: str, stopped: str
) -> None:
    async def job(block: aio.Block) -> Any:
        async with block.delegate(child="C") as child:
            return await approval(child, child="G")

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await parked(ledger)
            await stop(ledger, how, stopped)
            with pytest.raises(Failed, match=f"task {stopped} .*{STOPS[how]}"):
                await result(ledger)
            await ledger.retry("job")
            if how == "abandon":
                with pytest.raises(Failed, match="start a new job"):
                    await result(ledger)
                return
            await asked(ledger, 2)
            await parked(ledger)
            assert [(each.kind, each.task) for each in (await ledger.stuck()).problems] == [("asking", "G")]
            assert (await ledger.task("job")).run == 3
            await ledger.answer("G", "pay", value="yes")
            assert await result(ledger) == "yes"

    asyncio.run(main())


@pytest.mark.parametrize("how", ["cancel", "timeout"])
def test_retry_takes_up_the_children_of_a_job_that_was_stopped(how: str) -> None:
    async def main() -> None:
        async with serving(lambda block: approval(block, child="C")) as ledger:
            await ledger.enqueue(task="job")
            await parked(ledger)
            await stop(ledger, how, "job")
            await ledger.retry("job")
            await asked(ledger, 2)
            await ledger.answer("C", "pay", value="yes")
            assert await result(ledger) == "yes"

    asyncio.run(main())


def test_a_loop_hears_of_each_stop_once() -> None:
    async def job(block: aio.Block) -> Any:
        codes: list[str] = []
        for attempt in range(4):
            try:
                return [*codes, await approval(block, child="C")]
            except Stopped as error:
                codes.append(error.code)
                if attempt == 0:
                    await block.ask("again")

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            for times, how in enumerate(["cancel", "again", "timeout", "cancel"], 1):
                await asked(ledger, times)
                await parked(ledger)
                await (ledger.answer("job", how) if how == "again" else stop(ledger, how, "C"))
            await asked(ledger, 5)
            await ledger.answer("C", "pay", value="yes")
            assert await result(ledger) == ["cancelled", "timed-out", "cancelled", "yes"]

    asyncio.run(main())


def test_a_child_that_went_on_past_a_stop_is_replayed_with_it() -> None:
    async def job(block: aio.Block) -> Any:
        async with block.delegate() as child:
            with suppress(Stopped):
                async with child.delegate(child="G", timeout_ms=0):
                    await asyncio.sleep(60)
        return await block.ask("go on")

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await parked(ledger)
            await ledger.answer("job", "go on", value=1)
            assert (await result(ledger), (await ledger.task("G")).run) == (1, 1)

    asyncio.run(main())


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("how", STOPS)
def test_a_parked_agent_that_is_stopped_does_not_ask_again(
    framework: str, how: str, provider: Provider, tmp_path: Path
) -> None:
    job = importlib.import_module(f"teams.in_{framework}").job_for(provider.url, tmp_path)

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job", data={"prompt": "go"})
            await parked(ledger)
            leaf = (await asked(ledger, 1)).task
            await stop(ledger, how, leaf)
            [ending] = await asyncio.gather(result(ledger), return_exceptions=True)
            told = "An error occurred" if framework == "openai_agents" else STOPS[how].replace("-", " ")
            assert told in str(ending)
            assert len((await ledger.events(kind="asked")).events) == (await ledger.task(leaf)).run == 1

    asyncio.run(main())


async def wait_for(work: Any, seconds: float) -> Any:
    return await asyncio.wait_for(work, seconds)


async def timeout(work: Any, seconds: float) -> Any:
    async with asyncio.timeout(seconds):
        return await work


async def race(work: Any, seconds: float) -> Any:
    rivals = [asyncio.ensure_future(each) for each in (work, asyncio.sleep(seconds))]
    _, [loser] = await asyncio.wait(rivals, return_when=asyncio.FIRST_COMPLETED)
    loser.cancel()
    await asyncio.wait([loser])
    if loser is rivals[0]:
        raise TimeoutError
    return rivals[0].result()


@pytest.mark.parametrize("limited", [wait_for, timeout, race])
@pytest.mark.parametrize("in_a_child", [False, True])
def test_a_timeout_around_a_question_comes_and_a_late_answer_does_not_undo_it(
    limited: Any, in_a_child: bool
) -> None:
    async def job(block: aio.Block) -> Any:
        try:
            return await limited(approval(block, child="C") if in_a_child else block.ask("pay"), 0.5)
        except TimeoutError:
            return ["too late", await block.ask("go on")]

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await parked(ledger)
            if in_a_child:
                assert (await ledger.task("C")).outcome == "cancelled"
            else:
                await ledger.answer("job", "pay", value="yes")
            await ledger.answer("job", "go on", value=1)
            assert (await result(ledger), (await ledger.task("job")).run) == (["too late", 1], 2)

    asyncio.run(main())


async def move_on(work: Any, seconds: float) -> Any:
    with anyio.move_on_after(seconds):
        return await work
    raise TimeoutError


async def shielded(work: Any, seconds: float) -> Any:
    return await asyncio.wait_for(asyncio.shield(work), seconds)


async def polled(work: Any, seconds: float) -> Any:
    for _ in range(4):
        if (await asyncio.wait([work], timeout=seconds / 2))[0]:
            return work.result()
    raise TimeoutError


@pytest.mark.parametrize("limited", [wait_for, move_on, shielded, polled])
@pytest.mark.parametrize("in_a_child", [False, True])
def test_a_replay_goes_the_way_of_the_timeout(limited: Any, in_a_child: bool) -> None:
    effects: list[str] = []

    async def decide(block: aio.Block) -> str:
        question = asyncio.ensure_future(block.ask("pay"))
        try:
            return str(await limited(question, 0.5))
        except TimeoutError:
            return "cancelled" if question.cancelled() else "left waiting"

    async def job(block: aio.Block) -> Any:
        async with block.delegate(child="C") if in_a_child else nullcontext(block) as asker:
            decision = await decide(asker)
        await block.step(decision, lambda: effects.append(decision), once=True)
        await block.ask("go on")

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await parked(ledger)
            if not in_a_child:
                await ledger.answer("job", "pay", value="paid")
            await ledger.answer("job", "go on")
            await result(ledger)

    asyncio.run(main())
    assert effects == ["left waiting" if limited in (shielded, polled) else "cancelled"]


def test_a_replay_sends_as_many_reminders_as_the_first_run() -> None:
    effects: list[str] = []

    async def job(block: aio.Block) -> Any:
        question, sent = asyncio.ensure_future(block.ask("pay")), 0
        while not question.done():
            sent += 1
            await block.step(f"remind {sent}", lambda: effects.append("reminder"))
            await asyncio.wait([question], timeout=0.2 if sent < 3 else 3600)
        await block.step(f"pay after {sent}", lambda: effects.append("payment"), once=True)
        await block.ask("go on")

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await asyncio.to_thread(until, lambda: len(effects) == 3)
            await ledger.answer("job", "pay")
            await parked(ledger)
            await ledger.answer("job", "go on")
            await result(ledger)

    asyncio.run(main())
    assert effects == ["reminder"] * 3 + ["payment"]


def test_a_crash_in_the_step_after_a_timeout_does_not_undo_the_timeout() -> None:
    async def job(block: aio.Block) -> Any:
        try:
            return await wait_for(block.ask("pay"), 0.2)
        except TimeoutError:
            return await block.step("deny", deny)

    async def deny() -> str:
        if not is_denying.is_set():
            is_denying.set()
            await asyncio.sleep(3600)
        return "denied"

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await is_denying.wait()
            await ledger.answer("job", "pay", value="paid")
            await ledger.kill("job")
            assert await result(ledger) == "denied"

    is_denying = asyncio.Event()
    asyncio.run(main())


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_timeout_around_agents_that_wait_for_an_approval_stands(
    framework: str, provider: Provider, tmp_path: Path
) -> None:
    module, url = importlib.import_module(f"teams.in_{framework}"), provider.url
    timeouts: list[asyncio.Timeout] = []

    async def team(block: aio.Block) -> Any:
        if framework != "openai_agents":
            return await module.job_for(url, tmp_path)(block)
        # That team streams, and a stream that is cancelled fails its block.
        leaf = module.agent(url, "leaf", module.refund_at(url)).as_tool("leaf", "Helps.")
        return await module.openai_agents.run(module.agent(url, "boss", leaf), "go")

    async def job(block: aio.Block) -> Any:
        try:
            async with asyncio.timeout(3600 if block.run == 1 else 3) as limit:
                timeouts.append(limit)
                return await team(block)
        except TimeoutError:
            return ["too late", await block.ask("go on")]

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job", data={"prompt": "go"})
            await asked(ledger, 1)
            timeouts[0].reschedule(0)
            await parked(ledger)
            assert [each.question for each in (await ledger.why("job")).questions] == ["go on"]
            await ledger.answer("job", "go on", value=1)
            assert await result(ledger) == ["too late", 1]
            assert (len((await ledger.events(kind="asked")).events), len(timeouts)) == (2, 2)

    asyncio.run(main())


def test_a_child_that_timed_out_can_be_entered_again_after_another() -> None:
    async def job(block: aio.Block) -> Any:
        with suppress(TimeoutError):
            await wait_for(approval(block, child="C"), 0.2)
        async with block.delegate(child="other"):
            pass
        async with block.delegate(child="C") as child:
            return await child.step("s", lambda: "done")

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            assert (await result(ledger), (await ledger.task("C")).link) == ("done", "awaited")

    asyncio.run(main())


def test_a_job_parks_beside_a_heartbeat_and_after_a_timer_is_cancelled() -> None:
    async def beat() -> None:
        while True:
            await asyncio.sleep(0.1)

    async def job(block: aio.Block) -> Any:
        async with asyncio.TaskGroup() as group:
            beating = group.create_task(beat())
            group.create_task(asyncio.wait_for(asyncio.sleep(0.2), 3600))
            block.result = await block.ask("pay")
            beating.cancel()

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await parked(ledger)
            await ledger.answer("job", "pay", value="yes")
            assert await result(ledger) == "yes"

    asyncio.run(main())


@pytest.mark.parametrize("in_a_child", [False, True])
def test_a_job_is_not_parked_in_the_middle_of_a_step(in_a_child: bool) -> None:
    sent: list[str] = []

    async def job(block: aio.Block) -> Any:
        async def send_and_ask() -> Any:
            sent.append("mail")
            return await (approval(block) if in_a_child else block.ask("pay"))

        return await block.step("both", send_and_ask)

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            question = await asked(ledger, 1)
            await asyncio.sleep(0.3)
            await ledger.answer(question.task, question.question, value="yes")
            assert (await result(ledger), sent) == ("yes", ["mail"])

    asyncio.run(main())


@pytest.mark.parametrize("part", ["text", "data"])
@pytest.mark.parametrize("in_a_child", [False, True])
def test_an_answer_is_not_given_to_a_question_that_has_changed(part: str, in_a_child: bool) -> None:
    async def job(block: aio.Block) -> Any:
        wording: Any = {part: "$10" if block.run < 3 else "$1000"}
        if in_a_child:
            async with block.delegate() as child:
                await child.ask("pay", **wording)
        else:
            await block.ask("pay", **wording)
        await block.ask("go on")

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            for times in (1, 2):
                question = await asked(ledger, times)
                await parked(ledger)
                await ledger.answer(question.task, question.question, value=True)
            with pytest.raises(Failed, match="its question pay had .*step-unfit"):
                await result(ledger)

    asyncio.run(main())


@pytest.mark.parametrize("erased", ["job", "job~1"])
def test_a_parked_job_does_not_go_on_without_what_was_erased(erased: str) -> None:
    async def job(block: aio.Block) -> Any:
        customer = block.data
        await approval(block, title="Ask the desk")
        return f"Paid {customer}"

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job", data="José")
            await parked(ledger)
            await ledger.erase(erased)
            await ledger.answer("job~1", "pay", value=True)
            with pytest.raises(Failed, match="step-erased"):
                await result(ledger)

    asyncio.run(main())

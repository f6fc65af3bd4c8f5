"""Pydantic AI's agents, checked against the provider's invoice and refunds."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

import pytest
from conftest import PATIENCE_S
from provider import TOKENS_IN, USD, USD_BY_MODEL, Provider, Reply, agent_of, team_script
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    CallDeferred,
    CancellationToken,
    CombinedToolset,
    DeferredToolRequests,
    FunctionToolset,
    ModelResponse,
    ModelRetry,
    RunContext,
    RunUsage,
    Tool,
)
from pydantic_ai.capabilities import AbstractCapability, ModelFallback
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from teams import ANSWER
from teams.in_pydantic_ai import agent, as_tool, job_for, model_at, refund_at
from workers import PATIENCE_MS, serving

from batonlog import Failed, Ledger, LedgerError, aio
from batonlog.pydantic_ai import Recorded

MINI = "gpt-4o-mini"
Job = Callable[[aio.Block], Awaitable[Any]]


async def settled(ledger: aio.Ledger) -> list[Any]:
    """Waits until the job has ended or is parked, and gives its questions."""
    while True:
        task = await ledger.task("job")
        if task.outcome:
            return []
        if not task.owner and (questions := (await ledger.why("job")).questions):
            return list(questions)
        await asyncio.sleep(0.005)


class Played:
    """Serves a job, and gives each question this answer twice, each time that the job is parked."""

    def __init__(self, job: Job, answer: Any = True, **fields: Any) -> None:
        self.questions: list[Any] = []
        asyncio.run(asyncio.wait_for(self.play(job, answer, fields), PATIENCE_S))

    async def play(self, job: Job, answer: Any, fields: dict[str, Any]) -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job", data={"prompt": "go"}, **fields)
            while questions := await settled(ledger):
                self.questions += questions
                for asked in questions * 2:
                    await ledger.answer(asked.task, asked.question, value=answer, by="desk")
            try:
                self.result = await ledger.result("job")
            except Failed as failure:
                self.result = f"failed: {failure.result}"
            rows = (await ledger.spend(by=["model"])).rows
            self.spend = (await ledger.task("job")).spent_tree
            self.usd_by_model: Any = {row.model: row.usd for row in rows}
            self.outcomes = {task.title: task.outcome for task in (await ledger.find(under="job")).tasks}


def running(boss: Agent[Any, Any], **options: Any) -> Job:
    async def job(block: aio.Block) -> Any:
        return (await boss.run("go", **options)).output

    return job


def twice(job: Job) -> Job:
    """Parks the job after its work, so that all of it is replayed."""

    async def parking(block: aio.Block) -> Any:
        result = await job(block)
        await block.ask("again")
        return result

    return parking


def test_a_second_yes_pays_one_refund(provider: Provider, tmp_path: Path) -> None:
    played = Played(job_for(provider.url, tmp_path))
    assert (played.result, provider.refunds, len(provider.invoice)) == (ANSWER, [7], 7)
    assert [asked.data for asked in played.questions] == [{"tool": "refund", "arguments": {"order": 7}}]
    assert played.spend.usd == pytest.approx(provider.usd)


@pytest.mark.parametrize("answer", ["NO", False, "yes, unless it is late"])
def test_any_other_answer_pays_nothing_and_reaches_the_model(provider: Provider, answer: Any) -> None:
    played = Played(running(agent(model_at(provider.url), "boss", refund_at(provider.url))), answer)
    assert provider.refunds == []
    assert "not approved" in played.result and str(answer).lower() in played.result.lower()


def test_an_approval_under_a_stream_and_before_a_second_agent(provider: Provider) -> None:
    model = model_at(provider.url)
    clerk = agent(model, "clerk", refund_at(provider.url), output_type=[str, DeferredToolRequests])

    async def job(block: aio.Block) -> Any:
        async with clerk.run_stream("go") as stream:
            first = await stream.get_output()
        return [first, (await agent(model, "mailer").run("go")).output]

    played = Played(twice(job))
    assert (played.result, provider.refunds, len(provider.invoice)) == (["clerk(paid)", "mailer()"], [7], 3)


@pytest.mark.parametrize("way", ["gather", "group"])
def test_agents_side_by_side_park_and_pay_once(provider: Provider, way: str) -> None:
    model = model_at(provider.url)
    agents = [
        agent(model, "a", refund_at(provider.url)),
        agent(model, "b"),
        agent(model, "c", refund_at(provider.url)),
    ]

    async def job(block: aio.Block) -> Any:
        results: list[Any]
        if way == "gather":
            results = await asyncio.gather(*(each.run("go") for each in agents), return_exceptions=True)
        else:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(each.run("go")) for each in agents]
            results = [task.result() for task in tasks]
        return [result.output for result in results]

    assert Played(job).result == ["a(paid)", "b()", "c(paid)"]
    assert (provider.refunds, len(provider.invoice)) == ([7, 7], 5)


def test_a_tool_may_ask_for_an_approval_or_for_its_result(provider: Provider) -> None:
    ran = []

    def careful(ctx: RunContext[Any]) -> str:
        ran.append(ctx.tool_call_approved)
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        return "done"

    def outside(order: int) -> str:
        raise CallDeferred

    played = Played(twice(running(agent(model_at(provider.url), "boss", careful, outside))), "yes")
    assert (played.result, ran) == ("boss(done,yes)", [False, True])
    assert {"tool": "outside", "arguments": {"order": 7}} in [asked.data for asked in played.questions]


class Approved(BaseModel):
    reason: str


class Rejected(BaseModel):
    reason: str


def test_a_union_output_keeps_its_type_on_a_rerun(provider: Provider) -> None:
    provider.script = lambda _: Reply(calls=[("final_result_Rejected", {"reason": "late"})])
    model, kinds = model_at(provider.url), []

    async def job(block: aio.Block) -> None:
        for name in ("root", "child"):
            kinds.append(type((await agent(model, name, output_type=[Approved, Rejected]).run("go")).output))

    Played(twice(job))
    assert (kinds, len(provider.invoice)) == ([Rejected] * 4, 2)


def test_a_stream_is_live(ledger: Ledger) -> None:
    async def main() -> list[str]:
        was_heard = asyncio.Event()

        async def chunks(*_: Any) -> AsyncIterator[str]:
            yield "one "
            await was_heard.wait()
            yield "two"

        texts = []
        async with agent(FunctionModel(stream_function=chunks), "boss").run_stream("go") as stream:
            async for text in stream.stream_text(delta=True, debounce_by=None):
                texts.append(text)
                was_heard.set()
        return texts

    with ledger.run(task="job"):
        assert asyncio.run(asyncio.wait_for(main(), PATIENCE_S)) == ["one ", "two"]


def test_a_stream_that_was_left_is_not_replayed_as_a_whole_answer(provider: Provider) -> None:
    boss = agent(model_at(provider.url), "boss")

    async def job(block: aio.Block) -> Any:
        async with boss.run_stream("go") as stream:
            if len(provider.invoice) > 1:
                return await stream.get_output()
            return await anext(stream.stream_text(debounce_by=None))

    played = Played(twice(job))
    assert (played.result, played.spend.unpriced, len(provider.invoice)) == ("boss()", 1, 2)


def test_a_cut_off_response_is_unpriced(provider: Provider) -> None:
    provider.script = lambda _: Reply("a long answer", is_cut_off=True)

    async def job(block: aio.Block) -> Any:
        async with agent(model_at(provider.url), "boss").run_stream("go") as stream:
            return await stream.get_output()

    assert Played(job).spend.unpriced == len(provider.invoice) == 1


def test_a_loop_stops_at_its_budget(provider: Provider) -> None:
    provider.script = lambda _: Reply(calls=[("again", {})])
    boss = agent(model_at(provider.url), "boss", Tool(lambda: "more", name="again"))
    assert "over-budget" in Played(running(boss), max_usd=0.05).result
    assert 0.05 <= provider.usd < 0.05 + USD


def test_a_budget_that_a_sub_agent_spends_stops_the_job(provider: Provider, tmp_path: Path) -> None:
    assert "over-budget" in Played(job_for(provider.url, tmp_path), max_usd=USD * 1.5).result
    assert len(provider.invoice) <= 3 and not provider.refunds


def test_an_unknown_price(provider: Provider) -> None:
    model = model_at(provider.url, "house-blend")
    assert Played(running(agent(model, "boss"))).spend.unpriced == 1
    stopped = Played(running(agent(model, "boss")), max_usd=1).result
    assert "house-blend" in stopped and "price=" in stopped
    priced = agent(model, "boss", capabilities=[Recorded(price=lambda _, usage: usage.input_tokens / 200)])
    assert Played(running(priced), max_usd=9).usd_by_model == {"house-blend": TOKENS_IN / 200}


@pytest.mark.parametrize("rejects_all", [False, True])
def test_each_model_of_a_fallback_is_charged(provider: Provider, rejects_all: bool) -> None:
    def rejects(response: ModelResponse) -> bool:
        return rejects_all or response.model_name != MINI

    model = FallbackModel(model_at(provider.url), model_at(provider.url, MINI), fallback_on=rejects)
    played = Played(twice(running(agent(model, "boss"))))
    assert played.result.startswith("failed" if rejects_all else "boss()")
    assert (played.usd_by_model, len(provider.invoice)) == (pytest.approx(USD_BY_MODEL), 2)


def test_a_model_that_was_left_is_not_asked_again(provider: Provider) -> None:
    asked = []

    def script(request: dict[str, Any]) -> Reply:
        asked.append(request["model"])
        return team_script(request) if request["model"] == MINI else Reply(status=503)

    provider.script = script
    capabilities = [ModelFallback(model_at(provider.url, MINI)), Recorded()]
    played = Played(twice(running(agent(model_at(provider.url), "boss", capabilities=capabilities))))
    assert (played.result, asked) == ("boss()", ["gpt-4o", MINI])
    assert played.usd_by_model == {MINI: pytest.approx(provider.usd)}


def test_a_retried_response_is_charged(provider: Provider) -> None:
    boss = agent(model_at(provider.url), "boss")

    @boss.output_validator
    def check(ctx: RunContext[Any], output: str) -> str:
        if not ctx.retry:
            raise ModelRetry("again")
        return output

    assert Played(twice(running(boss))).spend.usd == pytest.approx(2 * USD) == provider.usd


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_sub_agent_that_shares_the_usage_is_charged_once(provider: Provider, is_recorded: bool) -> None:
    helper = agent(model_at(provider.url, MINI), "helper", capabilities=[Recorded()] * is_recorded)

    async def ask(ctx: RunContext[Any]) -> Any:
        return (await helper.run("go", usage=ctx.usage)).output

    async def stream(ctx: RunContext[Any]) -> Any:
        async with helper.run_stream("stream", usage=ctx.usage) as streamed:
            return await streamed.get_output()

    played = Played(twice(running(agent(model_at(provider.url), "boss", ask, stream))))
    expected = {"gpt-4o": 2 * USD, MINI: 2 * USD_BY_MODEL[MINI]}
    assert (played.usd_by_model, len(provider.invoice)) == (pytest.approx(expected), 4)


@pytest.mark.parametrize("how", ["run", "streamed", "adds its usage"])
def test_a_sub_agent_that_is_not_recorded_is_charged_once(provider: Provider, how: str) -> None:
    helper = agent(model_at(provider.url, MINI), "helper", capabilities=[])

    async def ask(ctx: RunContext[Any]) -> Any:
        result = await helper.run("go")
        ctx.usage.incr(result.usage)
        return result.output

    tool = ask if how == "adds its usage" else as_tool(helper, how == "streamed")
    played = Played(twice(running(agent(model_at(provider.url), "boss", tool))))
    assert played.usd_by_model == pytest.approx({"gpt-4o": 2 * USD, MINI: USD_BY_MODEL[MINI]})
    assert played.spend.usd == pytest.approx(provider.usd) and len(provider.invoice) == 3


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_loop_that_is_not_recorded_stops_at_the_budget(provider: Provider, is_nested: bool) -> None:
    provider.script = lambda asked: (
        Reply(calls=[("again", {})]) if agent_of(asked) == "loop" else team_script(asked)
    )
    loop = agent(model_at(provider.url), "loop", Tool(lambda: "more", name="again"), capabilities=[])
    first = agent(model_at(provider.url), "boss", as_tool(loop)) if is_nested else loop
    played = Played(running(first), max_usd=2.5 * USD)
    assert "max_usd" in played.result and len(provider.invoice) == 3
    assert played.spend.usd == pytest.approx(provider.usd)


@pytest.mark.parametrize("is_nested", [False, True])
def test_an_unpriced_agent_that_is_not_recorded_stops_only_a_recorded_caller(
    provider: Provider, is_nested: bool
) -> None:
    helper = agent(model_at(provider.url, "homemade"), "helper", capabilities=[])
    first = agent(model_at(provider.url), "boss", as_tool(helper)) if is_nested else helper
    played = Played(running(first), max_usd=1)
    assert (played.spend.unpriced, "homemade is unknown" in played.result) == (1, is_nested)


def test_usage_that_no_agent_made_is_charged(provider: Provider) -> None:
    def sample(ctx: RunContext[Any]) -> str:
        ctx.usage.incr(RunUsage(input_tokens=5))
        return "done"

    spend = Played(twice(running(agent(model_at(provider.url), "boss", sample)))).spend
    assert (spend.tokens_in, spend.unpriced) == (2 * TOKENS_IN + 5, 1)


def test_every_kind_of_toolset_runs_once(provider: Provider) -> None:
    ran = []

    def toolset(name: str) -> FunctionToolset[Any]:
        def tool() -> str:
            ran.append(name)
            return name

        return FunctionToolset([Tool(tool, name=name)])

    class Adding(AbstractCapability[Any]):
        def get_wrapper_toolset(self, inner: Any) -> Any:
            return CombinedToolset([inner, toolset("added")])

    toolsets: list[Any] = [toolset("built"), lambda _: toolset("dynamic")]
    boss = Agent(instructions="boss", toolsets=toolsets, capabilities=[Adding(), Recorded()])
    options = {"model": model_at(provider.url), "toolsets": [toolset("late")]}
    played = Played(twice(running(boss, cancellation_token=CancellationToken(), **options)))
    assert (played.result, len(ran)) == ("boss(added,built,dynamic,late)", 4)


def test_outside_a_block_it_does_nothing(provider: Provider) -> None:
    boss = Agent(
        tools=[refund_at(provider.url)], output_type=[str, DeferredToolRequests], capabilities=[Recorded()]
    )
    assert isinstance(boss.run_sync("go", model="test").output, DeferredToolRequests)


def test_a_blocking_block_with_test_models(ledger: Ledger) -> None:
    boss = agent("test", "boss", as_tool(agent("test", "tester")))
    with ledger.run(task="job", max_usd=5):
        boss.run_sync("Ship the release")
    assert {row.mode: row.unpriced for row in ledger.spend(by=["mode"]).rows} == {"boss": 2, "tester": 1}
    tools = [step.name for step in ledger.steps("job").steps if "tool" in step.name]
    assert len(tools) == 1


@pytest.mark.parametrize("change", ["erased", "prompt", "tool"])
def test_a_step_that_cannot_be_used_is_an_error(provider: Provider, change: str) -> None:
    model = model_at(provider.url)
    runs: list[int] = []

    async def job(block: aio.Block) -> Any:
        now = change if runs else None
        runs.append(block.run)
        boss = agent(model, "boss", Tool(lambda: "x", name="other" if now == "tool" else "look"))
        await boss.run("other" if now == "prompt" else "go")
        if len(runs) == 1:
            raise ConnectionError

    async def main() -> None:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            await settled(ledger)
            if change == "erased":
                await ledger.erase("job")
            with pytest.raises(LedgerError, match="erased" if change == "erased" else "step-unfit"):
                await ledger.retry("job")
                await ledger.result("job", timeout_ms=PATIENCE_MS)

    asyncio.run(main())
    assert len(provider.invoice) == 2


def test_calls_that_are_left_waiting_are_not_a_success(provider: Provider) -> None:
    class Mute(Recorded):
        async def handle_deferred_tool_calls(self, ctx: Any, *, requests: Any) -> None:
            return None

    options = {"output_type": [str, DeferredToolRequests], "capabilities": [Mute()]}
    boss = agent(model_at(provider.url), "boss", refund_at(provider.url), **options)
    assert "unknown-ending" in Played(running(boss)).result


def test_a_parent_goes_on_past_a_failed_child(provider: Provider) -> None:
    asked = []

    def script(request: dict[str, Any]) -> Reply:
        asked.append(agent_of(request))
        return Reply(status=503) if asked[-1] == "helper" else team_script(request)

    provider.script, model = script, model_at(provider.url)

    async def ask() -> Any:
        try:
            return await agent(model, "helper").run("go")
        except Exception as error:
            raise ToolFailed("down") from error

    played = Played(twice(running(agent(model, "boss", ask))))
    assert "down" in played.result and asked == ["boss", "helper", "boss"]
    assert played.outcomes == {None: "success", "helper": "failure"}


@pytest.mark.parametrize("whole", [False, True])
def test_a_cancel_stops_the_agents_beneath(provider: Provider, whole: bool) -> None:
    async def main() -> None:
        model, began, ended = model_at(provider.url), asyncio.Event(), asyncio.Event()

        async def hang() -> None:
            began.set()
            try:
                await asyncio.Event().wait()
            finally:
                ended.set()

        async with serving(running(agent(model, "boss", as_tool(agent(model, "helper", hang))))) as ledger:
            await ledger.enqueue(task="job")
            await began.wait()
            await ledger.cancel("job" if whole else (await ledger.task("job")).children[0], all=True)
            await ended.wait()
            if not whole:
                assert "was cancelled" in await ledger.result("job", timeout_ms=PATIENCE_MS)

    asyncio.run(asyncio.wait_for(main(), PATIENCE_S))
    assert [item.agent for item in provider.invoice] == ["boss", "helper", "boss"][: 2 if whole else 3]


@pytest.mark.parametrize("in_children", [False, True])
def test_runs_that_could_swap_their_answers_are_refused(provider: Provider, in_children: bool) -> None:
    writer = Agent(model_at(provider.url), name="writer", capabilities=[Recorded()])

    async def draft(block: aio.Block, number: int) -> Any:
        if not in_children:
            return (await writer.run("go")).output
        async with block.delegate(title=f"draft {number}", join="parallel"):
            return (await writer.run("go")).output

    async def job(block: aio.Block) -> Any:
        return await asyncio.gather(draft(block, 1), draft(block, 2))

    result = Played(twice(job)).result
    assert len(provider.invoice) == len(result) == 2 if in_children else "have the same input" in result

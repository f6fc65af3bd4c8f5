"""The adapter for the OpenAI Agents SDK, checked against the provider's invoice and refunds."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrailTripwireTriggered,
    LocalShellTool,
    MaxTurnsExceeded,
    ModelBehaviorError,
    ModelSettings,
    OpenAIResponsesModel,
    RunConfig,
    Runner,
    SQLiteSession,
    WebSearchTool,
    function_tool,
    input_guardrail,
)
from agents.mcp import MCPServer
from conftest import PATIENCE_S
from mcp import types as mcp
from openai import AsyncOpenAI
from openai.types.responses import Response, ResponseCompletedEvent
from provider import USD, USD_BY_MODEL, Provider, Reply, agent_of, heard, team_script
from pydantic import BaseModel
from teams.in_openai_agents import agent, model, refund_at
from workers import PATIENCE_MS, parked, run, serving

from batonlog import Failed, LedgerError, Stopped, aio, openai_agents
from batonlog.openai_agents import _hooks

Job = Callable[[aio.Block], Awaitable[Any]]
MINI = "gpt-4o-mini"
both_ways = pytest.mark.parametrize("streams", [False, True], ids=["run", "streamed"])


class Approved(BaseModel):
    why: str


class Rejected(BaseModel):
    why: str


async def say(first: Agent[Any], streams: bool = False, prompt: str = "go", **options: Any) -> Any:
    if not streams:
        return (await openai_agents.run(first, prompt, **options)).final_output
    result = openai_agents.run_streamed(first, prompt, **options)
    async for _ in result.stream_events():
        pass
    return result.final_output


def play(job: Job, replay: Job | None = None, **fields: Any) -> SimpleNamespace:
    """Serves a job. With `replay`, the job is parked at its end, and runs again as that function."""
    outputs: list[Any] = []

    async def whole(block: aio.Block) -> None:
        outputs.append(await (replay if replay and outputs else job)(block))
        if replay:
            await block.ask("again")

    async def main() -> SimpleNamespace:
        async with serving(whole) as ledger:
            await ledger.enqueue(task="job", **fields)
            if replay:
                await parked(ledger)
                await ledger.answer("job", "again", value=True)
            with suppress(Failed):
                await ledger.result("job", timeout_ms=PATIENCE_MS)
            rows = (await ledger.spend(by=["mode", "model"])).rows
            tasks = [await ledger.task(task) for task in (await ledger.tasks()).tasks]
            return SimpleNamespace(
                outputs=outputs,
                job=await ledger.task("job"),
                outcomes={task.context.mode: task.outcome for task in tasks},
                usd={(row.mode, row.model): round(row.usd, 6) for row in rows if row.usd},
                unpriced=sum(row.unpriced for row in rows),
            )

    return asyncio.run(main())


async def questions(ledger: aio.Ledger) -> list[Any]:
    await parked(ledger)
    return list((await ledger.why("job")).questions)


@both_ways
@pytest.mark.parametrize("answer", [True, "NO"])
def test_an_approval_is_paid_once_and_a_second_agent_waits(
    provider: Provider, streams: bool, answer: Any
) -> None:
    clerk, second = agent(provider.url, "clerk", refund_at(provider.url)), agent(provider.url, "second")

    async def job(block: aio.Block) -> Any:
        return [await say(clerk, streams), await say(second)]

    async def main() -> Any:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            [asked] = await questions(ledger)
            assert asked.data == {"tool": "refund", "arguments": {"order": 7}}
            assert (provider.refunds, len(provider.invoice)) == ([], 1)
            for _ in range(2):
                await ledger.answer(asked.task, asked.question, value=answer)
            return await ledger.result("job", timeout_ms=PATIENCE_MS)

    told = "paid" if answer is True else 'The call was not approved. The answer was: "NO"'
    assert asyncio.run(main()) == [f"clerk({told})", "second()"]
    assert (provider.refunds, len(provider.invoice)) == ([7] if answer is True else [], 3)


@pytest.mark.parametrize("how", ["gather", "TaskGroup"])
def test_parking_repeats_no_request_of_a_sibling(provider: Provider, how: str) -> None:
    if not hasattr(asyncio, how):
        pytest.skip("TaskGroup came with Python 3.11")
    agents = [agent(provider.url, "clerk", refund_at(provider.url)), agent(provider.url, "other")]

    async def job(block: aio.Block) -> Any:
        if how == "gather":
            return await asyncio.gather(*map(say, agents), return_exceptions=True)
        async with vars(asyncio)["TaskGroup"]() as group:
            tasks = [group.create_task(say(each)) for each in agents]
        return [task.result() for task in tasks]

    async def main() -> Any:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            [asked] = await questions(ledger)
            await ledger.answer(asked.task, asked.question, value=True)
            return await ledger.result("job", timeout_ms=PATIENCE_MS)

    assert asyncio.run(main()) == ["clerk(paid)", "other()"]
    assert (provider.refunds, len(provider.invoice)) == ([7], 3)


@both_ways
def test_every_nested_agent_is_charged_to_its_own_task_and_model(provider: Provider, streams: bool) -> None:
    url = provider.url
    guard, inner, sub = agent(url, "guard"), agent(url, "inner"), agent(url, "sub")

    @input_guardrail
    async def check(*_: Any) -> GuardrailFunctionOutput:
        return GuardrailFunctionOutput((await Runner.run(guard, "check")).final_output, False)

    @function_tool
    async def consult() -> Any:
        return (await Runner.run(inner, "think")).final_output

    cheap = sub.as_tool("sub", "Helps.", run_config=RunConfig(model=model(url, MINI)))
    boss = agent(url, "boss", consult, cheap, input_guardrails=[check])
    before = replace(boss, tools=list(boss.tools)), dict(vars(consult))
    played = play(lambda _: say(boss, streams), lambda _: say(boss, streams))
    assert played.outputs == ["boss(inner(),sub())"] * 2 and len(provider.invoice) == 5
    assert played.usd == {
        ("boss", "gpt-4o"): 2 * USD,
        ("guard", "gpt-4o"): USD,
        ("inner", "gpt-4o"): USD,
        ("sub", MINI): USD_BY_MODEL[MINI],
    }
    assert set(played.outcomes.values()) == {"success"} and before == (boss, vars(consult))


@both_ways
def test_the_model_that_served_is_charged(provider: Provider, streams: bool) -> None:
    provider.script = lambda _: Reply("hi", model=MINI)
    config = RunConfig(model=model(provider.url, "gpt-4"))
    played = play(lambda _: say(agent(provider.url, "boss"), streams, run_config=config))
    assert played.usd == {("boss", MINI): USD_BY_MODEL[MINI]}


def test_a_given_price_is_asked_for_the_name_without_its_date(provider: Provider) -> None:
    provider.script = lambda _: Reply("hi", model="gpt-4o-2024-08-06")
    prices = {"gpt-4o": 0.001}
    boss = agent(provider.url, "boss")
    played = play(lambda _: say(boss, price=lambda name, usage: prices[name] * usage.output_tokens))
    assert played.usd == {("boss", "gpt-4o-2024-08-06"): 0.1}


@pytest.mark.parametrize("max_usd", [None, 1])
def test_an_unknown_price_is_unpriced_and_stops_a_job_with_a_budget(provider: Provider, max_usd: Any) -> None:
    boss = agent(provider.url, "boss", model=model(provider.url, "homemade"))
    played = play(lambda _: say(boss), max_usd=max_usd)
    assert (played.unpriced, played.job.outcome) == (1, "failure" if max_usd else "success")
    assert ("homemade" in played.job.result) == bool(max_usd)


def test_a_stream_that_is_cut_off_fails_and_is_unpriced(provider: Provider) -> None:
    provider.script = lambda _: Reply("a long answer", is_cut_off=True)
    played = play(lambda _: say(agent(provider.url, "boss"), True))
    assert (played.job.outcome, played.unpriced) == ("failure", 1)


@both_ways
def test_an_empty_response_is_charged_though_it_fails(provider: Provider, streams: bool) -> None:
    provider.script = lambda _: Reply(finish_reason="length")
    played = play(lambda _: say(agent(provider.url, "boss"), streams))
    assert played.job.result.startswith(ModelBehaviorError.__name__) and played.usd == {
        ("boss", "gpt-4o"): USD
    }


@both_ways
@pytest.mark.parametrize("fault", ["503", "timeout"])
def test_a_retried_request_is_not_sent_again_on_a_replay(
    provider: Provider, streams: bool, fault: str
) -> None:
    slow, attempts = model(provider.url), []
    send: Any = slow._fetch_response

    async def fetch(*arguments: Any, **options: Any) -> Any:
        attempts.append(fault)
        if fault == "timeout" and len(attempts) == 1:
            await asyncio.Event().wait()
        return await send(*arguments, **options)

    vars(slow)["_fetch_response"] = fetch
    provider.script = lambda _: Reply("hi", status=503 if len(attempts) == 1 else 200)
    retry: Any = {"max_retries": 5, "backoff": {"initial_delay": 0}, "policy": lambda _: True}
    settings = ModelSettings(retry=retry, timeout=1 if fault == "timeout" else None)
    boss, sent = agent(provider.url, "boss", model=slow, model_settings=settings), []

    async def job(block: aio.Block) -> Any:
        output = await say(boss, streams)
        sent.append(len(attempts))
        return output

    played = play(job, job)
    assert played.outputs == ["hi", "hi"] and sent[0] == sent[1] > 1
    assert played.usd == {("boss", "gpt-4o"): USD}


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_loop_stops_at_its_budget(provider: Provider, is_nested: bool) -> None:
    @function_tool
    def again() -> str:
        return "more"

    provider.script = lambda asked: (
        Reply(calls=[("again", {})]) if agent_of(asked) == "loop" else team_script(asked)
    )
    loop = agent(provider.url, "loop", again)
    first = agent(provider.url, "boss", loop.as_tool("loop", "Loops.", max_turns=99)) if is_nested else loop
    played = play(lambda _: say(first, max_turns=99), max_usd=0.05)
    assert played.job.outcome == "failure" and "max_usd" in played.job.result
    assert len(provider.invoice) == 15 and played.job.spent_tree.usd == pytest.approx(provider.usd)


def test_a_result_keeps_its_class_on_a_replay(provider: Provider) -> None:
    provider.script = lambda asked: (
        Reply('{"why": "no"}') if agent_of(asked) == "judge" else team_script(asked)
    )
    judge = agent(provider.url, "judge", output_type=Rejected).as_tool("judge", "Judges.")
    boss = agent(
        provider.url, "boss", judge, tool_use_behavior="stop_on_first_tool", output_type=Approved | Rejected
    )
    played = play(lambda _: say(boss), lambda _: say(boss))
    assert played.outputs == [Rejected(why="no")] * 2 and len(provider.invoice) == 2


@both_ways
def test_a_handoff_and_a_session_are_replayed(provider: Provider, streams: bool) -> None:
    provider.script = lambda asked: team_script(asked) if agent_of(asked) == "desk" else Reply("done")
    desk, session = agent(provider.url, "desk", handoffs=[agent(provider.url, "expert")]), SQLiteSession("s")

    async def job(block: aio.Block) -> Any:
        return await say(desk, streams, session=session), await session.get_items()

    first, second = play(job, job).outputs
    session.close()
    assert first == second and (first[0], len(first[1])) == ("done", 4)
    assert [item.agent for item in provider.invoice] == ["desk", "expert"]


def test_a_session_that_was_written_just_before_a_stop_is_not_written_again(provider: Provider) -> None:
    class Stopping(SQLiteSession):
        has_stopped = False

        async def add_items(self, items: Any) -> None:
            await super().add_items(items)
            if not self.has_stopped:
                self.has_stopped = True
                written.set()
                await asyncio.Event().wait()

    session, written = Stopping("s"), asyncio.Event()

    async def main() -> None:
        async with aio.in_memory() as ledger:

            async def job() -> None:
                async with ledger.run(task="job"):
                    await say(agent(provider.url, "boss"), session=session)

            running = asyncio.create_task(job())
            await written.wait()
            running.cancel()
            await asyncio.wait([running])
            await job()
        assert [dict(item)["role"] for item in await session.get_items()] == ["user", "assistant"]

    asyncio.run(main())
    session.close()


def test_a_stream_is_live_and_its_replay_has_the_text(provider: Provider) -> None:
    provider.script = lambda _: Reply("one two 3")

    async def job(block: aio.Block) -> Any:
        result = openai_agents.run_streamed(agent(provider.url, "boss"), "go")
        raw = [event.data async for event in result.stream_events() if event.type == "raw_response_event"]
        return [event.delta for event in raw if event.type == "response.output_text.delta"]

    assert play(job, job).outputs == [["one ", "two ", "3"], ["one two 3"]]


@pytest.mark.parametrize("how", ["dropped", "immediate", "after_turn"])
def test_a_stream_that_does_not_end_fails_its_block(provider: Provider, how: Any) -> None:
    @function_tool
    def look() -> str:
        return "seen"

    async def job(block: aio.Block) -> Any:
        result = openai_agents.run_streamed(agent(provider.url, "boss", look), "go")
        if how != "dropped":
            async for event in result.stream_events():
                if event.type == "raw_response_event":
                    result.cancel(how)
        return "fine"

    played = play(job)
    assert played.job.outcome == "failure" and "dropped or cancelled" in played.job.result


@pytest.mark.parametrize("kind", [MaxTurnsExceeded, InputGuardrailTripwireTriggered])
def test_a_streamed_child_that_the_sdk_stops_is_a_failure(provider: Provider, kind: type[Exception]) -> None:
    @input_guardrail
    def check(*_: Any) -> GuardrailFunctionOutput:
        return GuardrailFunctionOutput(None, kind is InputGuardrailTripwireTriggered)

    @function_tool
    def look() -> str:
        return "seen"

    async def job(block: aio.Block) -> None:
        await say(agent(provider.url, "boss"))
        with pytest.raises(kind):
            await say(agent(provider.url, "sub", look, input_guardrails=[check]), True, max_turns=1)

    assert play(job).outcomes == {"boss": "success", "sub": "failure"}


def test_an_interruption_that_remains_is_an_error(
    provider: Provider, monkeypatch: pytest.MonkeyPatch
) -> None:
    owner, name = _hooks.find(next(place for place in _hooks.HOOKS if place.endswith("approval")))
    monkeypatch.setattr(owner, name, getattr(owner, name).__wrapped__)
    played = play(lambda _: say(agent(provider.url, "clerk", refund_at(provider.url))))
    assert played.job.outcome == "failure" and "waits for an approval of refund" in played.job.result


@pytest.mark.parametrize("change", [{"tools": []}, {"output_type": Approved}], ids=["tool", "output"])
def test_a_step_that_no_longer_fits_is_an_error(provider: Provider, change: dict[str, Any]) -> None:
    boss = agent(provider.url, "boss", agent(provider.url, "sub").as_tool("sub", "Helps."))
    played = play(lambda _: say(boss), lambda _: say(replace(boss, **change)))
    assert "no longer fits" in played.job.result and len(provider.invoice) == 3


def test_an_erased_step_is_an_error(provider: Provider) -> None:
    async def main() -> None:
        async with aio.in_memory() as ledger:
            async with ledger.run(task="job"):
                await say(agent(provider.url, "boss"))
            await ledger.erase("job")
            await ledger.resume("job", reopen=True)
            await ledger.release("job")
            with pytest.raises(LedgerError, match="erased"):
                async with ledger.run(task="job"):
                    await say(agent(provider.url, "boss"))

    asyncio.run(main())
    assert len(provider.invoice) == 1


@both_ways
def test_a_tool_that_cannot_be_recorded_is_refused(provider: Provider, streams: bool) -> None:
    played = play(lambda _: say(agent(provider.url, "boss", LocalShellTool(lambda _: "")), streams))
    assert "cannot record the LocalShellTool" in played.job.result and provider.invoice == []


def test_a_failed_child_is_a_failure_though_its_parent_goes_on(provider: Provider) -> None:
    provider.script = lambda asked: Reply(status=503) if agent_of(asked) == "sub" else team_script(asked)
    boss = agent(provider.url, "boss", agent(provider.url, "sub").as_tool("sub", "Helps."))
    played = play(lambda _: say(boss), lambda _: say(boss))
    assert played.outcomes == {"boss": "success", "sub": "failure"} and len(provider.invoice) == 2


@pytest.mark.parametrize("cancelled", ["boss", "sub"])
def test_a_cancel_stops_the_agents_beneath(provider: Provider, cancelled: str) -> None:
    began, ended = asyncio.Event(), asyncio.Event()

    @function_tool
    async def hang() -> None:
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    boss = agent(provider.url, "boss", agent(provider.url, "sub", hang).as_tool("sub", "Helps."))

    async def main() -> None:
        async with serving(lambda _: say(boss)) as ledger:
            running = asyncio.create_task(run(ledger, "job"))
            await asyncio.wait_for(began.wait(), PATIENCE_S)
            [sub] = (await ledger.task("job")).children
            await ledger.cancel("job" if cancelled == "boss" else sub)
            await asyncio.wait_for(ended.wait(), PATIENCE_S)
            with suppress(Failed, Stopped):
                await running
            outcomes = [(await ledger.task(task)).outcome for task in ("job", sub)]
            assert outcomes == ["cancelled" if cancelled == "boss" else "success", "cancelled"]

    asyncio.run(main())


@both_ways
def test_the_responses_api(streams: bool) -> None:
    sent: list[Any] = []
    looks: list[str] = []

    async def create(**request: Any) -> Any:
        sent.append(request)
        call = {"type": "function_call", "call_id": "c1", "name": "look", "arguments": "{}"}
        text = {"type": "output_text", "text": "done", "annotations": []}
        message = {
            "type": "message",
            "id": "m",
            "role": "assistant",
            "status": "completed",
            "content": [text],
        }
        usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
        output = [message if looks else call]
        reply = Response.construct(
            id=f"r{len(sent)}", model=MINI, status="completed", output=output, usage=usage
        )

        async def events() -> AsyncIterator[Any]:
            yield ResponseCompletedEvent(type="response.completed", sequence_number=0, response=reply)

        return events() if request.get("stream") is True else reply

    @function_tool
    def look() -> str:
        looks.append("seen")
        return "seen"

    client = AsyncOpenAI(base_url="http://127.0.0.1", api_key="none")
    vars(client)["responses"] = SimpleNamespace(create=create)
    boss = Agent("boss", model=OpenAIResponsesModel("gpt-4o", client), tools=[look])
    played = play(lambda _: say(boss, streams), lambda _: say(boss, streams))
    assert (played.outputs, len(sent), looks) == (["done", "done"], 2, ["seen"])
    assert played.usd == {("boss", MINI): 2 * USD_BY_MODEL[MINI]}


@pytest.mark.parametrize("how", ["run", "streamed", "plain"])
@pytest.mark.parametrize("cost", [None, 0.5])
def test_the_fee_of_a_hosted_tool_is_unpriced_and_stops_no_job(how: str, cost: float | None) -> None:
    sent: list[Any] = []

    async def create(**request: Any) -> Any:
        sent.append(request)
        search = {"type": "web_search_call", "id": "w", "status": "completed", "action": {"type": "search"}}
        text = {"type": "output_text", "text": "done", "annotations": []}
        message = {"type": "message", "id": "m", "role": "assistant", "content": [text]}
        usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100, "cost": cost}
        output = [search, message] if len(sent) == 1 else [message]
        reply = Response.construct(id="r", model=MINI, status="completed", output=output, usage=usage)

        async def events() -> AsyncIterator[Any]:
            yield ResponseCompletedEvent(type="response.completed", sequence_number=0, response=reply)

        return events() if request.get("stream") is True else reply

    client = AsyncOpenAI(base_url="http://127.0.0.1", api_key="none")
    vars(client)["responses"] = SimpleNamespace(create=create)
    boss = Agent("boss", model=OpenAIResponsesModel(MINI, client), tools=[WebSearchTool()])

    async def job(_: aio.Block) -> None:
        for prompt in "ab":
            await (Runner.run(boss, prompt) if how == "plain" else say(boss, how == "streamed", prompt))

    played = play(job, None if how == "plain" else job, max_usd=5)
    assert (played.job.outcome, len(sent), played.unpriced) == ("success", 2, 0 if cost else 1)
    assert played.job.spent.usd == pytest.approx(2 * (cost or USD_BY_MODEL[MINI]))


async def say_plainly(first: Agent[Any], how: str, **options: Any) -> Any:
    if how == "run":
        return await Runner.run(first, "go", **options)
    if how == "streamed":
        result = Runner.run_streamed(first, "go", **options)
        async for _ in result.stream_events():
            pass
        return result

    def blocking() -> Any:
        with closing(asyncio.new_event_loop()) as loop:
            asyncio.set_event_loop(loop)
            return Runner.run_sync(first, "go", **options)

    return await asyncio.to_thread(blocking)


@pytest.mark.parametrize("how", ["run", "streamed", "sync"])
def test_a_plain_runner_is_charged_and_stops_at_the_budget(provider: Provider, how: str) -> None:
    provider.script = lambda asked: (
        Reply(calls=[("sub", {"input": "go"})]) if agent_of(asked) == "loop" else Reply("hi", model=MINI)
    )
    loop = agent(provider.url, "loop", agent(provider.url, "sub").as_tool("sub", "Helps."))
    played = play(lambda _: say_plainly(loop, how), max_usd=2.5 * USD)
    assert played.job.outcome == "failure" and "max_usd" in played.job.result
    assert played.usd == {(None, "gpt-4o"): round(3 * USD, 6), (None, MINI): 2 * USD_BY_MODEL[MINI]}
    assert (played.job.spent.usd, played.unpriced) == (pytest.approx(provider.usd), 0)


def test_a_plain_runner_keeps_its_approvals_and_in_a_step_is_paid_once(provider: Provider) -> None:
    clerk = agent(provider.url, "clerk", refund_at(provider.url))

    async def approve() -> Any:
        state = (await Runner.run(clerk, "go")).to_state()
        state.approve(state.get_interruptions()[0])
        return (await Runner.run(clerk, state)).final_output

    played = play(lambda block: block.step("clerk", approve), lambda block: block.step("clerk", approve))
    assert (played.outputs, provider.refunds) == (["clerk(paid)"] * 2, [7])
    assert played.job.spent.usd == provider.usd == 2 * USD


@pytest.mark.parametrize("how", ["run", "streamed"])
def test_a_plain_runner_with_no_price_is_unpriced_and_goes_on(provider: Provider, how: str) -> None:
    provider.script = lambda _: Reply("a long answer", model="homemade", is_cut_off=True)

    async def job(_: aio.Block) -> None:
        await say_plainly(agent(provider.url, "boss"), how)

    played = play(job, max_usd=1)
    assert (played.job.outcome, played.unpriced, len(provider.invoice)) == ("success", 1, 1)


def test_an_mcp_tool_is_approved_and_recorded(provider: Provider) -> None:
    calls: list[str] = []

    async def list_tools(*_: Any, **__: Any) -> Any:
        return [mcp.Tool.model_validate({"name": "wipe", "inputSchema": {"type": "object"}})]

    async def call_tool(_: Any, name: str, *__: Any, **___: Any) -> Any:
        calls.append(name)
        return mcp.CallToolResult.model_validate({"content": [{"type": "text", "text": "wiped"}]})

    members = {
        **dict.fromkeys(MCPServer.__abstractmethods__),
        "list_tools": list_tools,
        "call_tool": call_tool,
    }
    server = type("Disk", (MCPServer,), {**members, "name": "disk"})(require_approval="always")
    provider.script = lambda asked: Reply("done") if heard(asked) else team_script(asked)
    boss = agent(provider.url, "boss", mcp_servers=[server])

    async def job(block: aio.Block) -> Any:
        return [await say(boss), await block.ask("again")]

    async def main() -> Any:
        async with serving(job) as ledger:
            await ledger.enqueue(task="job")
            [asked] = await questions(ledger)
            assert calls == []
            await ledger.answer("job", asked.question, value=True)
            while [each.question for each in await questions(ledger)] != ["again"]:
                await asyncio.sleep(0.01)
            await ledger.answer("job", "again", value=True)
            return await ledger.result("job", timeout_ms=PATIENCE_MS)

    assert (asyncio.run(main()), calls, len(provider.invoice)) == (["done", True], ["wipe"], 2)


def test_outside_a_block_the_sdk_is_as_it_was(provider: Provider) -> None:
    clerk = agent(provider.url, "clerk", refund_at(provider.url))

    async def main() -> Any:
        state = (await openai_agents.run(clerk, "go")).to_state()
        state.approve(state.get_interruptions()[0])
        return (await openai_agents.run(clerk, state)).final_output

    assert (asyncio.run(main()), provider.refunds) == ("clerk(paid)", [7])


def test_the_private_interfaces_take_what_the_hooks_use() -> None:
    used = {
        "run": {"starting_agent", "input"},
        "start_streaming": {
            "streamed_result",
            "starting_agent",
            "starting_input",
            "session",
            "is_resumed_state",
        },
        "get_model": {"agent", "run_config"},
        "_fetch_response": {"stream"},
        "track_response_model": {"stream"},
        "_invoke_function_tool_with_metadata": {"function_tool", "context"},
        "_maybe_execute_tool_approval": {"func_tool", "tool_call"},
    }
    for owner, name in map(_hooks.find, _hooks.HOOKS):
        assert used[name] <= set(inspect.signature(getattr(owner, name).__wrapped__).parameters), name

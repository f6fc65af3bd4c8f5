"""The LangGraph adapter on the real framework, checked against the provider's invoice."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.errors import GraphBubbleUp, GraphDrained
from langgraph.graph import START, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import Command, RetryPolicy, interrupt
from provider import USD, USD_BY_MODEL, Provider, Reply, agent_of, team_script
from pydantic import BaseModel
from teams import ANSWER, REQUESTS
from teams.in_langgraph import as_tool, model, said, team

import batonlog
from batonlog import Ledger, LedgerError
from batonlog.langgraph import Recorded, run


class State(TypedDict, total=False):
    text: Any


def line(*nodes: Any, saver: Any = None, retry: Any = None, **options: Any) -> Any:
    graph, last = StateGraph(State), START
    for number, node in enumerate(nodes):
        graph.add_node(f"n{number}", node, retry_policy=retry).add_edge(last, f"n{number}")
        last = f"n{number}"
    return graph.compile(saver, **options)


def asking(chat: Any) -> Any:
    return lambda _: {"text": chat.invoke("go").text}


def current() -> Any:
    return batonlog.current()


def nothing(_: Any) -> Any:
    return {}


def recorded(**options: Any) -> Any:
    return {"callbacks": [Recorded(**options)], "configurable": {"thread_id": "job"}}


def serve(place: str, job: Any, answer: Any = lambda asked: True, **limits: Any) -> Any:
    """Serves one job to its end, and answers each question twice once the job is parked. Gives the questions."""
    seen: list[Any] = []

    async def main() -> Any:
        async with batonlog.aio.open(place) as ledger:
            await ledger.enqueue(task="job", **limits)
            worker = asyncio.create_task(ledger.serve(job))
            while not (task := await ledger.task("job")).outcome:
                for asked in (await ledger.why("job")).questions if not task.owner else []:
                    seen.append(asked)
                    value = answer(asked)
                    for _ in range(2):
                        await ledger.answer(asked.task, asked.question, value=value, by="desk")
                await asyncio.sleep(0.01)
            worker.cancel()
            with suppress(asyncio.CancelledError):
                await worker
            return task

    return asyncio.run(main()), seen


def in_block(place: Any, work: Any, **limits: Any) -> Any:
    async def main() -> Any:
        async with batonlog.aio.open(place) as ledger, ledger.run(task="job", **limits):
            return await work()

    return asyncio.run(main())


def team_job(provider: Provider) -> Any:
    graph = team(provider.url, InMemorySaver())

    async def job(_: Any) -> Any:
        return (await run(graph, said("go")))["messages"][-1].text

    return job


def by_mode(ledger: Ledger) -> dict[Any, Any]:
    return {task.context.mode: task for task in map(ledger.task, ledger.tasks().tasks)}


def test_a_second_yes_pays_once_and_each_agent_has_its_task(place: str, provider: Provider) -> None:
    task, [asked] = serve(place, team_job(provider))
    assert (task.result, provider.refunds, asked.text) == (ANSWER, [7], "May refund run?")
    with batonlog.open(place) as ledger:
        tasks = by_mode(ledger)
        assert {mode: round(each.spent.usd / USD) for mode, each in tasks.items()} == REQUESTS
        assert (tasks["leaf"].parent, tasks["leaf"].title) == (tasks["left"].task, "leaf")
        assert {each.outcome for each in tasks.values()} == {"success"}
    assert task.spent_tree.usd == pytest.approx(provider.usd)


def test_a_no_pays_nothing_and_reaches_the_model(place: str, provider: Provider) -> None:
    task, _ = serve(place, team_job(provider), lambda _: "NO")
    assert provider.refunds == [] and 'The answer was: "NO"' in task.result


@pytest.mark.parametrize("together", ["gather", "TaskGroup"])
def test_graphs_that_run_at_once_park_and_repeat_nothing(
    place: str, provider: Provider, together: str
) -> None:
    if not hasattr(asyncio, together):
        pytest.skip("this Python has no TaskGroup")
    chat, saver = model(provider.url), InMemorySaver()
    first = line(
        asking(chat), lambda _: {"text": [interrupt("a"), interrupt("b")]}, saver=saver, name="first"
    )
    second = line(asking(chat), lambda _: {"text": "done"}, saver=saver, name="second")

    async def job(_: Any) -> Any:
        runs = [run(first, {}), run(second, {})]
        if together == "gather":
            return await asyncio.gather(*runs, return_exceptions=True)
        async with getattr(asyncio, together)() as group:
            tasks = [group.create_task(each) for each in runs]
        return [each.result() for each in tasks]

    task, _ = serve(place, job, lambda asked: asked.text.upper())
    with batonlog.open(place) as ledger:
        assert ledger.result("job") == [{"text": ["A", "B"]}, {"text": "done"}]
    assert (len(provider.invoice), task.run) == (2, 3)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_node_that_runs_again_repeats_neither_its_request_nor_its_step(
    place: str, provider: Provider, is_async: bool
) -> None:
    chat, paid = model(provider.url, cache=False), []

    def blocking(_: Any) -> Any:
        chat.invoke("go")
        current().step("pay", lambda: paid.append(1), once=True)
        return {"text": interrupt("sure?")}

    async def awaiting(_: Any) -> Any:
        await chat.ainvoke("go")
        await current().step("pay", lambda: paid.append(1), once=True)
        return {"text": interrupt("sure?")}

    node = awaiting if is_async else blocking
    graph = line(line(node, node, name="clerk"), saver=InMemorySaver())
    task, seen = serve(place, lambda _: run(graph, {}))
    assert (task.outcome, len(seen), paid, len(provider.invoice)) == ("success", 2, [1, 1], 2)
    assert task.spent_tree.usd == pytest.approx(provider.usd)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("version", ["v0", "v1"])
def test_a_node_that_runs_again_gets_its_stream_replayed(
    place: str, provider: Provider, is_async: bool, version: str
) -> None:
    provider.script = lambda _: Reply("one two 3", calls=[("refund", {"order": 7})])
    chat, replies, pieces = model(provider.url, output_version=version).bind(seed=1), [], []

    def pause(chunks: list[Any]) -> Any:
        whole = sum(chunks[1:], chunks[0])
        replies.append((whole.id, whole.text, whole.tool_calls, whole.usage_metadata))
        pieces.append([each.text for each in chunks if each.text])
        return {"text": interrupt("sure?")}

    async def awaiting(_: Any) -> Any:
        return pause([each async for each in chat.astream("go")])

    graph = line(awaiting if is_async else lambda _: pause(list(chat.stream("go"))), saver=InMemorySaver())
    task, _ = serve(place, lambda _: run(graph, {}))
    assert (task.outcome, len(provider.invoice), task.spent_tree.usd) == ("success", 1, USD)
    assert (pieces[0], pieces[-1]) == (["one ", "two ", "3"], ["one two 3"])
    assert replies[0] == replies[-1] and replies[-1][2][0]["args"] == {"order": 7}


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("pause", ["interrupt", "interrupt_before", "interrupt_after"])
def test_a_pause_is_a_suspension_though_a_second_graph_follows(
    ledger: Ledger, pause: str, is_nested: bool
) -> None:
    if pause == "interrupt":
        graph = line(nothing, lambda _: {"text": interrupt("sure?")}, name="clerk")
    else:
        graph = line(
            nothing, nothing, name="clerk", **{pause: ["n1" if pause == "interrupt_before" else "n0"]}
        )
    graph = line(graph, name="boss") if is_nested else graph
    graph.checkpointer = InMemorySaver()
    with ledger.run(task="job"):
        graph.invoke({}, recorded())
        line(nothing, name="second").invoke({}, recorded())
    assert (ledger.task("job").outcome, by_mode(ledger)["clerk"].status) == (None, "suspended")
    assert ledger.claim().tasks == []
    questions = ledger.why("job").questions
    assert [each.text for each in questions] == (["sure?"] if pause == "interrupt" else [])
    for asked in questions:
        ledger.answer(asked.task, asked.question, value="yes")
    with ledger.run(task="job") as block:
        graph.invoke(Command(resume=block.ask(questions[0].question)) if questions else None, recorded())
    assert {task.outcome for task in by_mode(ledger).values()} == {"success"}


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_drain_releases_the_job(ledger: Ledger, is_nested: bool) -> None:
    control = RunControl()
    graph = line(lambda _: control.request_drain(), lambda _: {"text": "done"}, name="clerk")
    graph = line(graph, name="boss") if is_nested else graph
    graph.checkpointer = InMemorySaver()
    with pytest.raises(GraphDrained), ledger.run(task="job"):
        graph.invoke({}, recorded(), control=control)
    assert {(task.outcome, task.owner) for task in by_mode(ledger).values()} == {(None, None)}
    with ledger.run(task="job"):
        assert graph.invoke(None, recorded()) == {"text": "done"}
    assert {task.outcome for task in by_mode(ledger).values()} == {"success"}


def test_a_callback_kept_on_a_graph_bills_the_running_job_once(ledger: Ledger, provider: Provider) -> None:
    with ledger.run(task="maker"):
        inner = line(asking(model(provider.url))).with_config(callbacks=[Recorded()])
        graph = line(inner).with_config(callbacks=[Recorded(price=lambda *_: 2)])
    graph.invoke({})
    with ledger.run(task="job"):
        graph.invoke({})
    assert [ledger.task(task).spent_tree.usd for task in ("maker", "job")] == [0, 2]


def test_a_cache_hit_is_not_charged(ledger: Ledger, provider: Provider) -> None:
    ask = asking(model(provider.url, cache=InMemoryCache()))
    with ledger.run(task="job"):
        line(ask, ask).invoke({}, recorded())
    assert ledger.task("job").spent.usd == provider.usd == USD


def test_a_fallback_is_charged_to_the_model_that_served(ledger: Ledger, provider: Provider) -> None:
    provider.script = lambda request: Reply("hi", status=503 if request["model"] == "gpt-4o" else 200)
    chat = model(provider.url).with_fallbacks([model(provider.url, "gpt-4o-mini")])
    with ledger.run(task="job"):
        line(asking(chat)).invoke({}, recorded())
    [row] = ledger.spend(by=["model"]).rows
    assert [row.model, row.usd, row.unpriced] == [
        "gpt-4o-mini",
        pytest.approx(USD_BY_MODEL[str(row.model)]),
        0,
    ]


def test_a_response_that_is_cut_off_is_unpriced(ledger: Ledger, provider: Provider) -> None:
    provider.script = lambda _: Reply("a long answer", is_cut_off=True)
    with ledger.run(task="job"), suppress(Exception):
        line(asking(model(provider.url, streaming=True))).invoke({}, recorded(price=lambda *_: 1))
    assert (ledger.task("job").spent.unpriced, ledger.task("job").spent.usd) == (1, 0)


def test_a_model_with_no_price_stops_a_job_with_max_usd_unless_it_is_a_test_model(
    ledger: Ledger, provider: Provider
) -> None:
    ask = asking(model(provider.url, "homemade"))
    with pytest.raises(LedgerError, match="homemade"), ledger.run(max_usd=1):
        line(ask, ask).invoke({}, recorded())
    assert len(provider.invoice) == 1
    with ledger.run(task="test", max_usd=1):
        line(asking(FakeListChatModel(responses=["hi"]))).invoke({}, recorded())
    assert ledger.task("test").spent.unpriced == 1


def test_a_loop_stops_at_its_budget_though_it_swallows_the_error(ledger: Ledger, provider: Provider) -> None:
    chat = model(provider.url)

    def loop(_: Any) -> Any:
        for _ in range(20):
            with suppress(Exception):
                chat.invoke("go")

    with pytest.raises(LedgerError, match="max_usd"), ledger.run(task="job", max_usd=0.05):
        line(loop).invoke({}, recorded())
    assert (len(provider.invoice), ledger.task("job").outcome) == (15, "failure")


def test_a_failed_child_is_a_failure_though_its_parent_goes_on(ledger: Ledger, provider: Provider) -> None:
    provider.script = lambda _: Reply(status=503)

    def parent(_: Any) -> Any:
        with suppress(Exception):
            line(asking(model(provider.url)), name="clerk").invoke({})

    with ledger.run():
        line(parent, name="boss").invoke({}, recorded())
    assert {mode: task.outcome for mode, task in by_mode(ledger).items()} == {
        "boss": "success",
        "clerk": "failure",
    }


def test_a_retried_node_takes_its_failed_child_up_again(place: str, provider: Provider) -> None:
    replies = iter([Reply("a"), Reply(status=503), Reply("b")])
    provider.script = lambda _: next(replies)
    ask, retry = asking(model(provider.url)), RetryPolicy(0, jitter=False, retry_on=Exception)
    graph = line(line(ask, ask, name="clerk"), saver=InMemorySaver(), retry=retry)
    assert in_block(place, lambda: run(graph, {})) == {"text": "b"}
    with batonlog.open(place) as ledger:
        assert by_mode(ledger)["clerk"].spent.usd == provider.usd == 2 * USD


@pytest.mark.parametrize("cancelled", ["boss", "left", "leaf"])
def test_a_cancel_stops_the_agents_beneath(place: str, provider: Provider, cancelled: str) -> None:
    with batonlog.open(place) as ledger:

        def script(request: Any) -> Any:
            if agent_of(request) == "leaf":
                ledger.cancel(by_mode(ledger)[cancelled].task)
            return team_script(request)

        provider.script = script
        with pytest.raises(batonlog.Stopped, match="cancelled"):
            in_block(place, lambda: team_job(provider)(None))
        assert (by_mode(ledger)["leaf"].outcome, provider.refunds) == ("cancelled", [])


@pytest.mark.parametrize("has_failed", [False, True])
def test_a_cancelled_run_leaves_no_subgraph_writing_to_the_checkpointer(place: str, has_failed: bool) -> None:
    is_writing = asyncio.Event()

    class SlowSaver(AsyncSqliteSaver):
        async def aput_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
            if not is_writing.is_set() and config["configurable"]["checkpoint_ns"] and "slow" in str(writes):
                async with self.lock:
                    is_writing.set()
                    await asyncio.sleep(0.3)

    def slow(_: Any) -> Any:
        if has_failed:
            raise ValueError("slow")
        return {"text": "slow"}

    # `gather` ends with the first of its tasks to be cancelled, as in LangGraph's own node for tools.
    async def both(_: Any) -> Any:
        await asyncio.gather(line(slow).ainvoke({}), asyncio.Event().wait())

    async def cancel_it() -> Any:
        async with SlowSaver.from_conn_string(":memory:") as saver:
            running = asyncio.create_task(run(line(both, saver=saver), {}))
            await is_writing.wait()
            while running.cancel():
                await asyncio.sleep(0.05)
            return running.cancelled(), saver.lock.locked()

    assert in_block(place, cancel_it) == (True, False)


def test_a_spent_budget_stops_new_sub_agents(place: str, provider: Provider) -> None:
    right = create_agent(model(provider.url), name="right")
    boss = create_agent(model(provider.url), [as_tool(right)], name="boss", checkpointer=InMemorySaver())
    with pytest.raises(LedgerError, match="max_usd"):
        in_block(place, lambda: run(boss, said("go")), max_usd=USD)
    assert len(provider.invoice) == 1


def test_a_checkpointer_that_has_lost_the_thread_is_an_error(place: str) -> None:
    task, seen = serve(place, lambda _: run(line(lambda _: interrupt("sure?"), saver=InMemorySaver()), {}))
    assert (task.outcome, len(seen)) == ("failure", 1) and "checkpointer does not have" in task.result


def test_a_request_that_no_longer_fits_does_not_repeat_the_steps_after_it(
    place: str, provider: Provider
) -> None:
    prompts, paid = iter("abc"), []

    def node(_: Any) -> Any:
        reply = model(provider.url).invoke(next(prompts))
        current().step(reply.id, lambda: paid.append(1), once=True)
        interrupt("sure?")

    graph = line(node, saver=InMemorySaver())
    task, _ = serve(place, lambda _: run(graph, {}))
    assert paid == [1] and "no longer fits" in task.result


def test_run_refuses_what_it_cannot_keep_and_is_plain_outside_a_block(tmp_path: Path) -> None:
    with pytest.raises(LedgerError, match="no checkpointer"):
        in_block(tmp_path / "a", lambda: run(line(nothing), {}))
    with pytest.raises(LedgerError, match="interrupt_before"):
        in_block(
            tmp_path / "b", lambda: run(line(nothing, saver=InMemorySaver(), interrupt_before=["n0"]), {})
        )
    assert asyncio.run(run(line(nothing), {"text": "hi"})) == {"text": "hi"}


def test_an_unknown_ending_is_an_error_though_it_is_caught(ledger: Ledger) -> None:
    def node(_: Any) -> Any:
        raise GraphBubbleUp

    with pytest.raises(LedgerError, match="GraphBubbleUp"), ledger.run(), suppress(GraphBubbleUp):
        line(node).invoke({}, recorded())


def test_an_erased_response_is_an_error_and_is_not_paid_for_again(place: str, provider: Provider) -> None:
    graph = line(lambda _: interrupt(model(provider.url).invoke("go").text), saver=InMemorySaver())

    def erase(_: Any) -> bool:
        with batonlog.open(place) as ledger:
            ledger.erase("job")
        return True

    task, _ = serve(place, lambda _: run(graph, {}), erase)
    assert "erased" in task.result and len(provider.invoice) == 1


def test_work_that_could_swap_its_results_is_refused(place: str, provider: Provider) -> None:
    chat = model(provider.url)

    async def vote(_: Any) -> Any:
        return {"text": [each.text for each in await asyncio.gather(chat.ainvoke("go"), chat.ainvoke("go"))]}

    def slowly(request: Any) -> Reply:
        time.sleep(0.3)
        return Reply("yes")

    provider.script, graph = slowly, line(nothing, saver=InMemorySaver())
    with pytest.raises(LedgerError, match="the same thread"):
        in_block(place, lambda: asyncio.gather(run(graph, {}), run(graph, {})))
    with pytest.raises(LedgerError, match="the same messages"):
        in_block(f"{place}2", lambda: run(line(vote, saver=InMemorySaver()), {}))


def test_a_response_that_is_too_long_to_parse_counts_against_the_budget(
    place: str, provider: Provider
) -> None:
    class Answer(BaseModel):
        number: int

    def ask_on(_: Any) -> Any:
        for _ in range(5):
            with suppress(Exception):
                model(provider.url).with_structured_output(Answer).invoke("go")
        return {}

    provider.script = lambda _: Reply('{"num', finish_reason="length")
    task, _ = serve(place, lambda _: run(line(ask_on, saver=InMemorySaver()), {}), max_usd=1.5 * USD)
    assert (task.outcome, len(provider.invoice), task.spent_tree.unpriced) == ("failure", 2, 0)
    assert task.spent_tree.usd == pytest.approx(provider.usd)

"""Each adapter on its real framework. See teams/ for the agents."""

import asyncio
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import pytest
from conftest import PATIENCE_S, Spawn, until
from teams import TOKENS_IN, TOKENS_OUT, USD, Play

import batonlog
from batonlog import Ledger, Stopped
from batonlog.types import TaskReply

ANSWER = "boss(left(leaf(deployed)),right())"
REQUESTS = {"boss": 2, "left": 2, "right": 1, "leaf": 2}


@pytest.fixture(params=["pydantic_ai", "openai_agents", "langgraph"])
def framework(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
    monkeypatch.chdir(Path(__file__).parent)
    return str(request.param)


@pytest.fixture
def ledger(place: str) -> Iterator[Ledger]:
    with batonlog.open(place) as ledger:
        yield ledger


def team(ledger: Ledger) -> dict[str | None, TaskReply]:
    tasks = [ledger.task(task) for task in ledger.tasks().tasks]
    assert len({task.title for task in tasks}) == len(tasks), "an agent has two tasks"
    return {task.title: task for task in tasks}


def expect_success(ledger: Ledger) -> None:
    assert {name: task.outcome for name, task in team(ledger).items()} == dict.fromkeys(REQUESTS, "success")
    assert ANSWER in (ledger.task("job").result or "")
    assert ledger.recovery().unacknowledged == [] and ledger.stuck().problems == []


def test_three_levels_with_parallel_children_are_recorded_and_charged(
    framework: str, tmp_path: Path, ledger: Ledger
) -> None:
    asyncio.run(Play(tmp_path).run(framework))
    expect_success(ledger)
    tasks = team(ledger)
    assert [tasks[name].parent for name in ("left", "right", "leaf")] == ["job", "job", tasks["left"].task]
    assert {name: task.spent.usd / USD for name, task in tasks.items()} == REQUESTS
    [row] = ledger.spend(by=["model"]).rows
    assert (row.model, row.tokens_in, row.tokens_out) == ("scripted", 7 * TOKENS_IN, 7 * TOKENS_OUT)


def test_a_failed_child_is_a_failure_though_its_parent_goes_on(
    framework: str, tmp_path: Path, ledger: Ledger
) -> None:
    asyncio.run(Play(tmp_path, "right fails").run(framework))
    tasks = team(ledger)
    assert (tasks["right"].outcome, tasks["right"].result) == (
        "failure",
        "ConnectionError: the model is down",
    )
    assert [tasks[name].outcome for name in ("boss", "left", "leaf")] == ["success"] * 3


def test_an_approval_is_a_suspension_that_outlasts_a_restart(
    framework: str, tmp_path: Path, ledger: Ledger, spawn: Spawn
) -> None:
    assert spawn("-m", "teams", framework, tmp_path, "approval").wait(PATIENCE_S) == 0
    tasks, play = team(ledger), Play(tmp_path, "approval")
    assert [tasks[name].status for name in REQUESTS] == ["delegated", "delegated", "completed", "suspended"]
    assert tasks["leaf"].reason == "waiting for deploy" and "deploy" not in play.diary()
    assert ledger.claim().tasks == []
    ledger.send(tasks["leaf"].task, "approved")
    asyncio.run(play.run(framework))
    expect_success(ledger)
    assert sorted(play.diary()) == ["boss", "deploy", "leaf", "left", "right"]


def test_another_worker_claims_a_killed_ones_tree_and_repeats_no_finished_child(
    framework: str, tmp_path: Path, ledger: Ledger, spawn: Spawn
) -> None:
    worker, play = spawn("-m", "teams", framework, tmp_path, "leaf hangs"), Play(tmp_path)
    until(lambda: "leaf" in play.diary() and team(ledger)["right"].outcome or worker.poll())
    worker.kill()
    worker.wait()
    assert team(ledger)["leaf"].cause == "host-died"
    asyncio.run(play.run(framework))
    expect_success(ledger)
    assert [play.diary().count(name) for name in ("right", "deploy")] == [1, 1]
    assert team(ledger)["right"].spent.usd == USD


def test_a_spent_budget_stops_new_sub_agents(framework: str, tmp_path: Path, ledger: Ledger) -> None:
    play = Play(tmp_path)
    asyncio.run(play.run(framework, max_usd=USD))
    assert (list(team(ledger)), play.diary()) == (["boss"], ["boss"])
    assert "max_usd" in (ledger.task("job").result or "")


# LangGraph's callbacks cannot cancel one subgraph.
@pytest.mark.parametrize(
    ("framework", "cancelled"),
    [*product(["pydantic_ai", "openai_agents"], ["boss", "left", "leaf"]), ("langgraph", "boss")],
    indirect=["framework"],
)
def test_a_cancel_stops_the_agents_beneath(
    framework: str, tmp_path: Path, ledger: Ledger, cancelled: str
) -> None:
    play = Play(tmp_path, "leaf hangs")

    async def main() -> None:
        running = asyncio.create_task(play.run(framework))
        while not ("leaf" in play.diary() or running.done()):
            await asyncio.sleep(0.01)
        ledger.cancel(team(ledger)[cancelled].task)
        await asyncio.wait_for(running, PATIENCE_S)

    if cancelled == "boss":
        with pytest.raises(Stopped, match="cancelled"):
            asyncio.run(main())
    else:
        asyncio.run(main())
        assert ledger.task("job").outcome == "success"
    assert team(ledger)["leaf"].outcome == "cancelled" and "deploy" not in play.diary()

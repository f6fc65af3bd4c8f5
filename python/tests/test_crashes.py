"""Stops each framework's worker before and after its commits, and checks the ledger against the provider's invoice.

The quick form samples the points. With BATONLOG_FAULTS=long it takes every one.
"""

import os
import signal
import time
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pytest
from conftest import PATIENCE_S
from database import Server
from provider import USD, Provider, Reply, team_script
from sweep import Stop, worker
from teams import ANSWER, FRAMEWORKS, REQUESTS

import batonlog
from batonlog import Ledger, LedgerError

IS_LONG = os.environ.get("BATONLOG_FAULTS") == "long"
NEVER = Stop(-1, signal.SIGKILL)
IN_FLIGHT_MAX = 2
"""Only `right` runs beside the others."""


def sample(points: int, count: int) -> range:
    # An odd stride takes points both before and after a commit.
    return range(points) if IS_LONG else range(count % 3, points, points // count | 1)


def play(framework: str, place: str, folder: Path, provider: Provider, stop: Stop) -> int:
    """Runs the job to its end, and checks it. Returns how many requests were repeated."""
    folder.mkdir()
    with batonlog.open(place) as ledger, ExitStack() as workers:
        ledger.enqueue(task="job", data={"prompt": "Refund order 7"}, max_usd=5)
        running = workers.enter_context(worker(framework, place, provider.url, folder, stop))
        deadline, recorded_at_death = time.monotonic() + PATIENCE_S, None
        while True:
            assert time.monotonic() < deadline, (stop, ledger.why("job").text)
            # The server may be restarting.
            with suppress(LedgerError):
                if ledger.task("job").outcome:
                    break
                if running.exitcode is not None:
                    assert recorded_at_death is None, "the second worker has died too"
                    assert running.exitcode == (0 if stop.signal == signal.SIGTERM else -signal.SIGKILL)
                    recorded_at_death = requests_by_agent(ledger)
                    billed_at_death = Counter(item.agent for item in provider.invoice)
                    running = workers.enter_context(worker(framework, place, provider.url, folder))
                answer_questions(ledger, provider)
            time.sleep(0.005)

        assert (ledger.result("job"), provider.refunds) == (ANSWER, [7]), stop
        assert requests_by_agent(ledger) == REQUESTS, stop
        assert ledger.task("job").spent_tree.usd == pytest.approx(USD * sum(REQUESTS.values()))
        assert (ledger.stuck().problems, len(ledger.tasks().tasks)) == ([], len(REQUESTS)), stop
    repeated = Counter(item.agent for item in provider.invoice) - Counter(REQUESTS)
    assert repeated.total() <= IN_FLIGHT_MAX and all(count == 1 for count in repeated.values()), stop
    if recorded_at_death is not None:
        # A request that the dead worker had just sent may reach the invoice a moment later.
        assert repeated >= billed_at_death - recorded_at_death, stop
    return repeated.total()


def requests_by_agent(ledger: Ledger) -> Counter[str]:
    return +Counter({str(row.mode): round(row.usd / USD) for row in ledger.spend(by=["mode"]).rows})


def answer_questions(ledger: Ledger, provider: Provider) -> None:
    """Approves twice, as an impatient person does. Of a refund in doubt, it asks the bank."""
    if ledger.task("job").owner:
        return
    for asked in ledger.why("job").questions:
        is_in_doubt = asked.question.startswith("repeat ")
        value = {"value": "paid"} if is_in_doubt and provider.refunds else True
        for _ in range(2):
            ledger.answer(asked.task, asked.question, value=value, by="desk")


def sweep(framework: str, place: Callable[[], str], folder: Path, stop: signal.Signals, count: int) -> None:
    with Provider() as provider:
        assert play(framework, place(), folder / "whole", provider, NEVER) == 0
    points = (folder / "whole/points").stat().st_size
    repeats = []
    for point in sample(points, count):
        with Provider() as provider:
            repeats.append(play(framework, place(), folder / str(point), provider, Stop(point, stop)))
    print(f"{framework}, {stop.name}: {len(repeats)} of {points} points, {sum(repeats)} requests repeated")
    assert stop == signal.SIGKILL or not any(repeats)


@pytest.mark.parametrize(("stop", "count"), [(signal.SIGKILL, 7), (signal.SIGTERM, 3)], ids=["kill", "term"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_on_a_folder(framework: str, tmp_path: Path, stop: signal.Signals, count: int) -> None:
    sweep(framework, lambda: str(tmp_path / uuid.uuid4().hex), tmp_path, stop, count)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_on_a_database(framework: str, tmp_path: Path, server: Server) -> None:
    sweep(framework, lambda: f"{server.url}#{uuid.uuid4().hex}", tmp_path, signal.SIGKILL, 2)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_one_worker_and_its_caller_outlive_a_restart_of_the_server(
    framework: str, tmp_path: Path, server: Server
) -> None:
    for request in sample(sum(REQUESTS.values()), 1):
        numbers = iter(range(100))

        def script(asked: dict[str, Any]) -> Reply:
            if next(numbers) == request:  # noqa: B023
                server.restart()
            return team_script(asked)

        with Provider() as provider:
            provider.script = script
            play(framework, f"{server.url}#{uuid.uuid4().hex}", tmp_path / str(request), provider, NEVER)

"""Times a durable command from Python and from Rust, and a round trip beside DBOS and LangGraph, in turns.

`run`, beside this, builds what it needs. Usage: measure.py BASELINE FOLDER
"""

import asyncio
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import batonlog

PEERS = Path(__file__).parents[2] / "bench/peers"
RESULT = "r" * 200
COMMAND_ROUNDS, COMMAND_TRIPS = 21, 200
TRIP_ROUNDS, WARM_UP_TRIPS, TRIPS = 5, 80, 100


def start(*command: object) -> "subprocess.Popen[str]":
    return subprocess.Popen([*map(str, command)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(process: "subprocess.Popen[str]", count: int) -> Any:
    assert process.stdout
    print(count, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def commands(ledger: batonlog.Ledger | batonlog.aio.Ledger, parent: str) -> Iterator[Any]:
    """The same as the baseline's. Each step sends one."""
    for n in range(1, COMMAND_TRIPS + 1):
        yield ledger.delegate(parent, child=f"{parent}/{n}", title="Run the tests", mode="code")
        yield ledger.complete(f"{parent}/{n}", result="All tests pass")
        yield ledger.ack(parent, through=n)


def blocking(ledger: batonlog.Ledger) -> float:
    sending = commands(ledger, ledger.start().task)
    times = [perf_counter(), *(perf_counter() for _ in sending)]
    return median_gap_us(times)


async def awaiting(ledger: batonlog.aio.Ledger) -> float:
    sending, times = commands(ledger, (await ledger.start()).task), [perf_counter()]
    for command in sending:
        await command
        times.append(perf_counter())
    return median_gap_us(times)


def median_gap_us(times: list[float]) -> float:
    return median(after - before for before, after in pairwise(times)) * 1e6


def rate(make: Callable[[int], object]) -> float:
    make(WARM_UP_TRIPS)
    began = perf_counter()
    make(TRIPS)
    return TRIPS / (perf_counter() - began)


def own_trips(folder: Path) -> float:
    def make(trips: int) -> None:
        for _ in range(trips):
            with ledger.run() as parent, parent.delegate() as child:
                child.result = RESULT

    with batonlog.open(tempfile.mkdtemp(dir=folder)) as ledger:
        return rate(make)


def peer_trips(folder: Path, script: str) -> float:
    with start(sys.executable, PEERS / script, Path(tempfile.mkdtemp(dir=folder), "peer.db"), RESULT) as peer:
        return rate(lambda trips: ask(peer, trips))


def report(title: str, rounds: list[dict[str, float]], ratios: list[tuple[str, str]]) -> None:
    print(f"{title}: the median of {len(rounds)} rounds, and their range.")
    series = {name: [each[name] for each in rounds] for name in rounds[0]}
    series |= {
        f"{above} / {below}": [each[above] / each[below] for each in rounds] for above, below in ratios
    }
    for name, values in series.items():
        print(f"  {name:<22} {median(values):8.2f}  ({min(values):.2f} to {max(values):.2f})")


async def measure_commands(baseline: str, folder: Path) -> None:
    with start(baseline, folder / "rust") as rust, batonlog.open(folder / "blocking") as ledger:
        async with batonlog.aio.open(folder / "asyncio") as other:
            rounds = [
                {
                    "Rust": median(ask(rust, COMMAND_TRIPS)),
                    "Python": blocking(ledger),
                    "asyncio": await awaiting(other),
                }
                for _ in range(COMMAND_ROUNDS + 1)
            ]
    # The first only warms up.
    report("The median command, in µs", rounds[1:], [("Python", "Rust"), ("asyncio", "Rust")])


def main() -> None:
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as name:
        folder = Path(name)
        asyncio.run(measure_commands(sys.argv[1], folder))
        peers = {"DBOS": "dbos_peer.py", "LangGraph": "langgraph_peer.py"}
        rounds = [
            {"batonlog": own_trips(folder)}
            | {peer: peer_trips(folder, script) for peer, script in peers.items()}
            for _ in range(TRIP_ROUNDS)
        ]
        report("Round trips a second", rounds, [("batonlog", peer) for peer in peers])


if __name__ == "__main__":
    main()

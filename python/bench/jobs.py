"""Times served jobs beside DBOS on the same store, in turns, and how soon a killed worker's job runs elsewhere.

`run jobs`, beside this, builds what it needs. Usage: jobs.py FOLDER [ROW...]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any
from uuid import uuid4

from database import Server
from measure import PEERS, report

WORKER = Path(__file__).with_name("worker.py")
ROUNDS, KILLS = 3, 7
ROWS = ["folder-1", "postgres-1", "postgres-8", "folder-8", "takeover"]
JOBS = {"batonlog": 512, "DBOS": 128}
"""How many jobs make a round. The slower side has fewer, and at least two for each that runs at once."""


class Worker:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def tell(self, message: object = None) -> None:
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def hear(self) -> Any:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline() or sys.exit("A worker has failed."))


@contextmanager
def started(*arguments: object) -> Iterator[Worker]:
    command, pipe = [sys.executable, *map(str, arguments)], subprocess.PIPE
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(PEERS), *sys.path])}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:
        try:
            yield Worker(process)
        finally:
            process.kill()


def start_all(stack: ExitStack, commands: list[tuple[object, ...]]) -> list[Worker]:
    """The first makes the store before the others open it."""
    first = stack.enter_context(started(*commands[0]))
    first.hear()
    others = [stack.enter_context(started(*command)) for command in commands[1:]]
    for worker in others:
        worker.hear()
    return [first, *others]


def rate(workers: list[Worker], jobs: int) -> float:
    """From before the first job is queued until the last has ended. The workers then check every result."""
    shares = [[uuid4().hex for _ in range(jobs // len(workers))] for _ in workers]
    began = time.time()
    for worker, names in zip(workers, shares, strict=True):
        worker.tell(names)
    for worker in workers:
        worker.hear()
    for worker in workers:
        worker.tell()
    ended: float = max(worker.hear() for worker in workers)
    return sum(map(len, shares)) / (ended - began)


def compare(title: str, place: str, url: str, count: int) -> None:
    with ExitStack() as stack:
        sides = {
            "batonlog": start_all(stack, [(WORKER, place, "jobs")] * count),
            "DBOS": start_all(stack, [(PEERS / "dbos_jobs.py", url, f"w{n}") for n in range(count)]),
        }
        for workers in sides.values():
            rate(workers, 8 * count)
        rounds = [{side: rate(workers, JOBS[side]) for side, workers in sides.items()} for _ in range(ROUNDS)]
    report(f"Jobs a second, {title}", rounds, [("batonlog", "DBOS")])


def takeover_ms(place: str, is_first_killed: bool) -> float:
    """The first worker to open a folder is its keeper."""
    with ExitStack() as stack:
        workers = start_all(stack, [(WORKER, place, "takeover")] * 2)
        victim, heir = workers if is_first_killed else reversed(workers)
        victim.tell()
        victim.hear()
        heir.tell()
        # The heir begins to wait, and the kill comes at any point between two of its looks.
        time.sleep(random.uniform(0.2, 0.3))
        killed = time.time()
        victim.process.kill()
        running: float = heir.hear()
        assert running > killed
        return (running - killed) * 1000


def dbos_takeover_ms(url: str) -> float:
    """DBOS recovers a worker's jobs when another launches under its name. Here that one is loaded, and is told at once."""
    with ExitStack() as stack:
        victim, heir = start_all(stack, [(PEERS / "dbos_jobs.py", url, uuid4().hex, "takeover")] * 2)
        victim.tell(True)
        victim.hear()
        killed = time.time()
        victim.process.kill()
        heir.tell(False)
        running: float = heir.hear()
        return (running - killed) * 1000


def measure_takeovers(folder: Path, url: str) -> None:
    print(f"From SIGKILL until the job runs elsewhere, in ms: the median of {KILLS} kills, and their range.")
    ways: dict[str, Callable[[], float]] = {
        "folder, its keeper": lambda: takeover_ms(f"{folder}/{uuid4().hex}", True),
        "folder, another": lambda: takeover_ms(f"{folder}/{uuid4().hex}", False),
        "PostgreSQL": lambda: takeover_ms(f"{url}#{uuid4().hex}", True),
        "DBOS on SQLite": lambda: dbos_takeover_ms(f"sqlite:///{folder}/takeover.db"),
        "DBOS on PostgreSQL": lambda: dbos_takeover_ms(url.replace("postgres:", "postgresql:")),
    }
    for name, way in ways.items():
        times = [way() for _ in range(KILLS)]
        print(f"  {name:<22} {median(times):8.2f}  ({min(times):.2f} to {max(times):.2f})")


def main() -> None:
    rows = sys.argv[2:] or ROWS
    if unknown := set(rows) - set(ROWS):
        sys.exit(f"There is no row {min(unknown)}. The rows are {', '.join(ROWS)}.")
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as name, Server(fsync=True) as server:
        folder = Path(name).absolute()
        for row in rows:
            store, _, count = row.partition("-")
            if store == "takeover":
                measure_takeovers(folder, server.url)
            elif store == "folder":
                compare(row, str(folder / row), f"sqlite:///{folder / row}.db", int(count))
            else:
                compare(
                    row, f"{server.url}#{row}", server.url.replace("postgres:", "postgresql:"), int(count)
                )


if __name__ == "__main__":
    main()

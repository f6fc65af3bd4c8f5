"""Sends requests through each interface, and says when each began and ended.

A driver is a process that takes a place as its last argument. For each line of input, which is a list of requests, it
makes the calls one by one, and prints a line with `[began, ended, reply]` for each. The times are nanoseconds of the
monotonic clock, which all processes share. They leave out the driver's own reading and printing.
"""

import json
import subprocess
import sys
from pathlib import Path
from time import monotonic_ns
from typing import Any, NamedTuple

from features import Json

HERE = Path(__file__).parent


class Timed(NamedTuple):
    began: int
    ended: int
    reply: Json


class Driver:
    def __init__(self, *command: object) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([*map(str, command)], stdin=pipe, stdout=pipe)

    def begin(self, requests: list[Json]) -> None:
        self.write(requests)

    def finish(self) -> list[Timed]:
        return [Timed(*each) for each in self.read()]

    def run(self, requests: list[Json]) -> list[Timed]:
        self.begin(requests)
        return self.finish()

    def write(self, value: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(value).encode() + b"\n")
        self.process.stdin.flush()

    def read(self) -> Any:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline() or sys.exit(f"{self.process.args!r} has ended"))

    def close(self) -> None:
        try:
            self.process.communicate(timeout=10)
        finally:
            self.process.kill()


class Protocol(Driver):
    """`batonlog host`, with this program as its client. The times include the client's JSON."""

    def __init__(self, batonlog: Path, place: str) -> None:
        super().__init__(batonlog, "host", "--ledger", place)

    def begin(self, requests: list[Json]) -> None:
        (request,), self.began = requests, monotonic_ns()
        self.write(request)

    def finish(self) -> list[Timed]:
        reply = self.read()
        timed = Timed(self.began, monotonic_ns(), reply)
        return [timed] if reply["ok"] else sys.exit(f"`batonlog host` replied {reply}")

    def run(self, requests: list[Json]) -> list[Timed]:
        return [timed for request in requests for timed in Driver.run(self, [request])]


def run_command(batonlog: Path, place: str, arguments: list[str]) -> Timed:
    """Times a whole process, and gives its output in the shape of the protocol's reply."""
    command, began = [str(batonlog), "--json", "--ledger", place, *arguments], monotonic_ns()
    done = subprocess.run(command, capture_output=True, check=False)
    ended = monotonic_ns()
    # `stuck` exits with 1 when it finds a problem.
    if done.returncode != (arguments[0] == "stuck"):
        sys.exit(f"`batonlog {arguments[0]}` exited with {done.returncode}: {done.stderr.decode()}")
    if arguments[0] == "log":
        return Timed(began, ended, {"events": [json.loads(line) for line in done.stdout.splitlines()]})
    reply = json.loads(done.stdout)
    return Timed(began, ended, {"tasks": reply["rows"]} if arguments[0] == "tasks" else reply)


NAMES = RUST, PROTOCOL, NODE, PYTHON, ASYNCIO, COMMAND_LINE = (
    "Rust",
    "protocol",
    "Node",
    "Python",
    "asyncio",
    "command line",
)


def start(name: str, programs: Path, packages: Path, place: str) -> Driver:
    """Opens a host. The command line's is `batonlog host`, which sends what must come before each command."""
    if name == RUST:
        return Driver(programs / "batonlog-matrix-driver", place)
    if name == NODE:
        return Driver("node", HERE / "driver.mjs", packages / "node/index.js", place)
    if name in (PYTHON, ASYNCIO):
        return Driver("env", f"PYTHONPATH={packages}", sys.executable, HERE / "driver.py", name, place)
    return Protocol(programs / "batonlog", place)

"""What the tests share. They run against the package that is installed."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from database import PROGRAMS, Server
from provider import Provider

import batonlog

ROOT = Path(__file__).parents[2]
PATIENCE_S = 120

Spawn = Callable[..., "subprocess.Popen[str]"]

# A shell's background job ignores Ctrl-C, and so would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def place(tmp_path: Path) -> str:
    return str(tmp_path / "ledger")


@pytest.fixture
def ledger() -> Iterator[batonlog.Ledger]:
    with batonlog.in_memory() as ledger:
        yield ledger


@pytest.fixture
def provider() -> Iterator[Provider]:
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    if PROGRAMS is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed")
    with Server() as server:
        yield server


@pytest.fixture
def spawn() -> Iterator[Spawn]:
    """Starts Python with these arguments, and kills it when the test ends."""
    started: list[subprocess.Popen[str]] = []

    def spawn(*arguments: object, program: str = sys.executable) -> "subprocess.Popen[str]":
        command, pipe = [program, *map(str, arguments)], subprocess.PIPE
        started.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8"))
        return started[-1]

    yield spawn
    for process in started:
        process.kill()
        with process:
            pass


def hear(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    return str(process.stdout.readline().strip())


def ask(process: "subprocess.Popen[str]", line: str) -> str:
    print(line, file=process.stdin, flush=True)
    return hear(process)


def until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not holds():
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.01)

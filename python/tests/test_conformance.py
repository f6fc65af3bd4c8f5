"""Plays the scenarios of tests/conformance against host processes that use the package."""

import json
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from conftest import ROOT, Spawn, ask

SCENARIOS = {
    f"{file.stem}: {title.strip()}": [line.strip() for line in lines if line.strip() and line[0] != "#"]
    for file in sorted((ROOT / "tests/conformance").glob("*.txt"))
    for title, *lines in (text.splitlines() for text in f"\n{file.read_text('utf-8')}".split("\n==")[1:])
}
assert SCENARIOS


def fields(text: str) -> Iterator[tuple[str, Any]]:
    """Reads `name=value` pairs, where a value is JSON or else a bare word."""
    while text := text.strip():
        name, _, text = text.partition("=")
        try:
            value, end = json.JSONDecoder().raw_decode(text)
            if text[end : end + 1].strip():
                raise ValueError("a word that only begins as JSON does")
        except ValueError:
            value = text.split(" ")[0]
            end = len(value)
        yield name, value
        text = text[end:]


def check(reply: Any, expected: dict[str, Any], bound: dict[str, Any]) -> None:
    assert reply["ok"] == ("code" not in expected)
    for path, want in expected.items():
        got = reply
        for step in path.split("."):
            got = len(got) if step == "#" else got[int(step) if isinstance(got, list) else step]
        word = want if isinstance(want, str) else ""
        if word.startswith("!$"):
            assert got != bound[word[1:]]
        elif word.startswith("~"):
            assert word[1:] in str(got)
        else:
            assert got == (bound.setdefault(word, got) if word.startswith("$") else want)


@pytest.mark.parametrize("title", SCENARIOS)
def test_scenario(title: str, place: str, spawn: Spawn) -> None:
    hosts: dict[str, subprocess.Popen[str]] = {}
    bound: dict[str, Any] = {}
    for line in SCENARIOS[title]:
        action, _, expectation = line.partition(" => ")
        name, op, rest = re.split(" ", f"{action} ", maxsplit=2)
        if name == "sleep":
            time.sleep(int(op) / 1000)
        elif name == "kill":
            hosts[op].kill()
            hosts.pop(op).wait()
        elif name == "close":
            hosts[op].communicate()
            assert hosts.pop(op).returncode == 0
        elif name in ("pause", "continue"):
            hosts[op].send_signal(signal.SIGSTOP if name == "pause" else signal.SIGCONT)
        else:
            if name not in hosts:
                hosts[name] = spawn(
                    Path(__file__).with_name("protocol_host.py"), "--ledger", place, "--name", name
                )
            if op != "raw":
                given = {
                    key: bound.get(value, value) if isinstance(value, str) else value
                    for key, value in fields(rest)
                }
                rest = json.dumps({"op": op, **given})
            reply = json.loads(ask(hosts[name], rest))
            print(line, reply, sep="\n")
            check(reply, dict(fields(expectation)), bound)
            if op == "leave":
                hosts.pop(name).communicate()

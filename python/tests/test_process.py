"""Signals, exits and forks, on a folder and on PostgreSQL; and one ledger among three languages."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys

import psycopg
import pytest
from conftest import PATIENCE_S, ROOT, Spawn, ask, hear, until
from database import Server

import batonlog

BEGIN = "import batonlog, os, sys; ledger = batonlog.open(sys.argv[1]); ledger.start(task='P')\n"


@pytest.fixture(params=["folder", "deep folder", "postgres"])
def anywhere(request: pytest.FixtureRequest, place: str) -> str:
    if request.param == "postgres":
        return f"{request.getfixturevalue('server').url}#{request.node.originalname[:40]}"
    return place if request.param == "folder" else place + "-too-long-for-a-socket" * 5


def test_ctrl_c_ends_a_wait_and_the_ledger_goes_on(place: str, spawn: Spawn) -> None:
    script = "try: print(flush=True); ledger.wait('P', 1)\nexcept KeyboardInterrupt: ledger.complete('P')"
    host = spawn("-c", BEGIN + script, place)
    hear(host)
    with batonlog.open(place) as ledger:
        host.send_signal(signal.SIGINT)
        assert host.wait(PATIENCE_S) == 0
        assert ledger.task("P").outcome == "success"


@pytest.mark.parametrize(("end", "cause"), [("pass", "host-left"), ("1 / 0", "host-died")])
def test_a_crash_is_not_a_clean_exit(place: str, spawn: Spawn, end: str, cause: str) -> None:
    spawn("-c", BEGIN + end, place).wait(PATIENCE_S)
    with batonlog.open(place) as ledger:
        assert ledger.task("P").cause == cause


def test_a_forked_child_does_not_keep_its_dead_parent_alive(anywhere: str, spawn: Spawn) -> None:
    # The child lives until its input ends.
    parent = spawn(
        "-c", BEGIN + "print(flush=True); input(); os.fork() or print(flush=True); input()", anywhere
    )
    hear(parent)
    with batonlog.open(anywhere, timeout_ms=PATIENCE_S * 1000) as ledger:
        ask(parent, "fork")
        assert ledger.task("P").status == "active"
        parent.kill()
        parent.wait()
        until(lambda: ledger.task("P").cause == "host-died")
        ledger.resume("P")
        assert ledger.events(kind="resumed").events


def test_a_forked_child_that_unwinds_and_exits_harms_nothing(anywhere: str, spawn: Spawn) -> None:
    script = (
        "with ledger, ledger.run(task='Q'):\n"
        "    if not os.fork():\n"
        "        try: ledger.complete('P')\n"
        "        except batonlog.LedgerError as error: sys.exit(print(error.code, flush=True))\n"
        "    os.wait(); ledger.charge('P', usd=1); print(flush=True); input()"
    )
    parent = spawn("-c", BEGIN + script, anywhere)
    assert (hear(parent), hear(parent)) == ("host-ended", "")
    with batonlog.open(anywhere) as ledger:
        assert ledger.tasks(status="active").tasks == ["P", "Q"]


@pytest.mark.parametrize("is_tcp", [True, False])
def test_a_forked_child_keeps_its_own_connection_to_the_ledgers_server(
    server: Server, spawn: Spawn, is_tcp: bool
) -> None:
    script = (
        "import psycopg; own = psycopg.connect(sys.argv[1].partition('#')[0])\n"
        "if not os.fork(): print(own.execute('SELECT 6 * 7').fetchone()[0], flush=True)\n"
        "input()"
    )
    url = server.url
    if not is_tcp:
        with psycopg.connect(url) as connection:
            [(folder,)] = connection.execute("SHOW unix_socket_directories")
        url = f"postgres:///postgres?user=postgres&host={folder}&port={server.port}"
    parent = spawn("-c", BEGIN + script, f"{url}#own-{is_tcp}")
    assert hear(parent) == "42"
    parent.kill()
    with batonlog.open(f"{url}#own-{is_tcp}") as ledger:
        until(lambda: ledger.task("P").cause == "host-died")


@pytest.mark.parametrize("value", [False, "no", {"value": [7]}])
def test_a_host_that_is_not_the_keeper_wakes_with_data_as_it_was_given(place: str, value: object) -> None:
    with batonlog.open(place) as keeper, batonlog.open(place) as other:
        other.start(task="P")
        other.call("ask", task="P", question="q")
        keeper.call("answer", task="P", question="q", value=value)
        assert other.call("wait", task="P", run=1, on=[], questions=["q"])["answer"]["value"] == value


def work(place: str, depth: int) -> None:
    with batonlog.open(place) as shared, batonlog.open(f"{place}{depth}") as own:
        shared.start(task=f"child {depth}")
        for _ in range(20):
            own.start(data="x" * 60_000)
        assert len(own.events(kind="started").events) == 20
        if depth < 2:
            fork(place, depth + 1)


def fork(place: str, depth: int) -> None:
    child = multiprocessing.get_context("fork").Process(target=work, args=(place, depth))
    child.start()
    child.join(PATIENCE_S)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_and_its_own_child_open_ledgers_and_keep_them(anywhere: str) -> None:
    with batonlog.open(anywhere) as ledger:
        ledger.start(task="P")
        fork(anywhere, 1)
        assert (ledger.tasks().tasks, ledger.task("P").status) == (["P", "child 1", "child 2"], "active")


def test_python_node_and_rust_share_a_ledger(place: str, spawn: Spawn) -> None:
    command = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/batonlog"
    if not (command.exists() and (ROOT / "node/dist").exists()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("build the command and the Node package first")
    with batonlog.open(place) as ledger, ledger.run(task="P") as parent:
        hosts = {
            "node": spawn(
                ROOT / "node/tests/support/protocol-host.mjs",
                "--ledger",
                place,
                "--name",
                "node",
                program="node",
            ),
            "rust": spawn("host", "--ledger", place, "--name", "rust", program=str(command)),
        }
        for name, host in hosts.items():
            ledger.release(ledger.delegate("P", child=name, join="parallel").task)
            assert json.loads(ask(host, '{"op": "claim"}'))["tasks"][0]["task"] == name
            assert ledger.task(name).owner == name
        for name, host in hosts.items():
            assert json.loads(ask(host, json.dumps({"op": "complete", "task": name, "result": name})))["ok"]
        wake = ledger.wait("P", parent.run)
        assert wake and wake.wake == "woken" and [each.result for each in wake.inbox] == ["node", "rust"]


def test_the_command_is_included_and_gives_its_exit_code(place: str) -> None:
    with batonlog.open(place) as ledger:
        ledger.start(task="P", title="Ship it")
    command = [sys.executable, "-m", "batonlog", "--ledger", place]
    assert "Ship it" in subprocess.check_output([*command, "tree"], encoding="utf-8")
    assert subprocess.run([*command, "why", "nobody"], check=False).returncode > 0

import asyncio
import gc
import json
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from enum import Enum
from typing import Any, Literal

import pytest

import batonlog
from batonlog import Ledger, LedgerError, aio
from batonlog.types import DelegatedEvent, Delegation, TaskRecord, WokenWake


def test_replies_are_typed_all_the_way_down(ledger: Ledger) -> None:
    assert ledger.start(task="P", data={"from": ["é", 1]}, labels={"team_a": "x"}).position == 1
    ledger.delegate("P", child="C")
    ledger.charge("C", usd=0.5, model="small")
    ledger.complete("C", outcome="failure", result="no")
    parent = ledger.task("P")
    assert (parent.inbox[0].outcome, parent.spent_tree.usd, parent.data) == (
        "failure",
        0.5,
        {"from": ["é", 1]},
    )
    assert abs(parent.created - datetime.now(timezone.utc)) < timedelta(hours=1)
    assert [each.task for each in ledger.find(since=parent.created, status=["completed"]).tasks] == ["C"]
    [row] = ledger.spend(by=["model", "label:team_a"]).rows
    assert (row.model, row.by_label, row.usd) == ("small", {"team_a": "x"}, 0.5)
    [event] = ledger.events(kind="delegated").events
    assert isinstance(event, DelegatedEvent) and (event.parent, event.position) == ("P", 2)
    ledger.send("P", "hello", from_="me")
    assert ledger.task("P").messages[0].from_ == "me"


def test_a_refusal_is_an_exception_that_crosses_processes(ledger: Ledger) -> None:
    ledger.start(task="P")
    ledger.delegate("P", child="C")
    with pytest.raises(LedgerError) as raised:
        ledger.complete("P")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.task, error.status) == ("child-running", "C", "active")
    assert error.hint and error.hint in str(error)


def circle() -> object:
    items: list[object] = []
    items.append(items)
    return items


@pytest.mark.parametrize("data", [float("nan"), {1, 2}, b"bytes", circle(), "x" * (9 << 20)], ids=type)
def test_what_cannot_be_recorded_is_refused(ledger: Ledger, data: object) -> None:
    with pytest.raises(LedgerError, match="bad-request"):
        ledger.start(data=data)
    assert ledger.tasks().tasks == []


class Colour(str, Enum):
    RED = "red"


@pytest.mark.parametrize(
    "data",
    [
        {"none": None, "empty": [{}, [], ""], "flags": [True, False], 'q"\n': "é\0\\😀"},
        [0, -(2**63), 2**63 - 1, 1.0, -0.0, 1e300, 5e-324, 0.1],
        # The rest are not plain enough for the native writer.
        [2**64 - 1],
        {1: (2, 3), None: Colour.RED},
        json.loads("[" * 50 + "]" * 50),
    ],
)
def test_data_comes_back_as_the_json_module_would_give_it(ledger: Ledger, data: object) -> None:
    async def read() -> object:
        async with aio.in_memory() as other:
            return (await other.task((await other.start(data=data)).task)).data

    # The text tells 1 from 1.0 and from true, which are all equal.
    expected = json.dumps(json.loads(json.dumps(data)), sort_keys=True)
    assert json.dumps(ledger.task(ledger.start(data=data).task).data) == expected
    assert json.dumps(asyncio.run(read())) == expected


def test_a_cycle_is_refused_and_half_a_surrogate_pair_is_mended(ledger: Ledger) -> None:
    cycle: list[object] = []
    cycle.append(cycle)
    with pytest.raises(LedgerError, match="Circular"):
        ledger.start(data=cycle)
    assert ledger.task(ledger.start(title="a\ud800").task).title == "a\ufffd"


def test_opening_fails_clearly_and_hides_a_password(place: str) -> None:
    with pytest.raises(LedgerError, match="there is no ledger"):
        batonlog.open(place, create=False)
    with pytest.raises(LedgerError) as raised:
        batonlog.open("postgres://me:hunter2@localhost/db?sslmode=sideways")
    assert "hunter2" not in repr(raised.value)


def test_closing_ends_calls_waits_and_subscriptions(ledger: Ledger) -> None:
    other = ledger.another_host(name="other")
    other.start(task="P")
    commits = other.subscribe(after=0)
    assert [event.kind for event in next(commits).events] == ["host-joined", "started"]
    with ThreadPoolExecutor() as pool:
        rest, wake = pool.submit(list, commits), pool.submit(other.wait, "P", 1)
        other.close()
        assert len(rest.result()) <= 1
        assert wake.exception() or wake.result()
    other.close()
    with pytest.raises(LedgerError, match="host-ended"):
        other.hello()
    assert ledger.task("P").cause == "host-left"


def test_a_wait_leaves_other_threads_running(ledger: Ledger) -> None:
    ledger.start(task="P")
    ledger.delegate("P", child="C")
    assert ledger.wait("P", 1, timeout_ms=1) is None
    threading.Timer(0.05, lambda: ledger.complete("C", result="42")).start()
    wake = ledger.wait("P", 1)
    assert isinstance(wake, WokenWake) and wake.inbox[0].result == "42"


class Store:
    def __init__(self, after_write: Any = lambda: None, lands: bool = True) -> None:
        self.records = {"P": TaskRecord(status="active")}
        self.after_write, self.lands, self.discarded = after_write, lands, list[str]()

    def read(self, task: str) -> TaskRecord | Literal["missing"]:
        return self.records.get(task, "missing")

    def write_delegation(self, delegation: Delegation) -> None:
        if self.lands:
            self.records["P"] = TaskRecord(status="delegated", awaiting=delegation.child)
        self.after_write()

    def discard_child(self, parent: str, child: str) -> None:
        self.discarded.append(child)


def raising(error: BaseException) -> Any:
    def fail() -> None:
        raise error

    return fail


def test_a_handoff_gives_the_configuration_and_its_store_may_use_the_ledger(ledger: Ledger) -> None:
    ledger.start(task="P")
    ledger.delegate("P", child="B", join="background")
    # `complete` needs the parent's turn, which the handoff has.
    store = Store(lambda: ledger.complete("B"))
    child = ledger.hand_off(store, "P", child="C", profile={"set": "big"}, catalog={"big": {"api_key": 1}})
    assert child.execution and child.execution.configuration == {"api_key": 1}
    assert (ledger.task("P").awaiting, ledger.task("B").outcome) == (["C"], "success")


def test_a_write_that_raises_is_judged_by_the_store(ledger: Ledger) -> None:
    ledger.start(task="P")
    full = OSError("disk full")
    store = Store(raising(full), lands=False)
    with pytest.raises(LedgerError, match="rolled-back") as raised:
        ledger.hand_off(store, "P", child="C")
    assert raised.value.__cause__ is full and store.discarded == ["C"]
    assert ledger.hand_off(Store(raising(full)), "P").verdict == "exact"


def test_ctrl_c_in_a_write_leaves_the_handoff_for_recovery(ledger: Ledger) -> None:
    store = Store(raising(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt), ledger.another_host() as other:
        other.start(task="P")
        other.hand_off(store, "P", child="C")
    assert ledger.handoff("C").state == "in-doubt"
    assert ledger.recover(store).resumable == ["C"]
    assert ledger.handoff("C").verdict == "exact"


def test_asyncio_keeps_calls_in_order_and_a_slow_store_holds_up_nothing_else() -> None:
    async def main() -> None:
        records, writing, may_write = Store(), asyncio.Event(), asyncio.Event()

        class Slow:
            async def read(self, task: str) -> TaskRecord | Literal["missing"]:
                return records.read(task)

            async def write_delegation(self, delegation: Delegation) -> None:
                writing.set()
                await may_write.wait()
                records.write_delegation(delegation)

            async def discard_child(self, parent: str, child: str) -> None:
                raise AssertionError

        async with aio.in_memory() as ledger:
            await ledger.start(task="P")
            waiting = asyncio.create_task(ledger.wait("P", 1))
            handoff = asyncio.create_task(ledger.hand_off(Slow(), "P", child="C"))
            await writing.wait()
            started = await asyncio.gather(*(ledger.start(task=f"T{n}") for n in range(200)))
            assert [each.position for each in started] == sorted(each.position for each in started)
            may_write.set()
            await ledger.complete((await handoff).task)
            assert isinstance(await waiting, WokenWake)
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(ledger.wait("T0", 1), 0.01)
            assert (await anext(ledger.subscribe(after=1))).position == 2

    asyncio.run(main())


def test_a_closed_ledger_is_freed() -> None:
    with batonlog.in_memory() as ledger:
        channel = weakref.ref(ledger._channel)
    del ledger
    gc.collect()
    assert channel() is None

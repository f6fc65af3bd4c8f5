import asyncio

import pytest
from conftest import Spawn

import batonlog
from batonlog import Finished, Ledger, LedgerError, Stopped, aio


def test_leaving_completes_and_reads_the_inbox(ledger: Ledger) -> None:
    with ledger.run(task="P") as parent:
        with parent.delegate(child="C", timeout_ms=60_000) as child:
            assert batonlog.current() is child
            child.result = {"passed": 3}
        assert batonlog.current() is parent
    assert batonlog.current() is None
    assert (ledger.task("C").result, ledger.task("P").outcome) == ('{"passed":3}', "success")
    assert ledger.recovery().unacknowledged == []


def test_an_exception_is_a_failure_and_ends_the_children_that_still_run(ledger: Ledger) -> None:
    with pytest.raises(KeyError), ledger.run(task="P") as parent:
        ledger.delegate("P", child="running", join="parallel")
        with parent.delegate(child="C", join="parallel"):
            raise KeyError("key")
    assert [ledger.task(task).outcome for task in ("P", "C", "running")] == [
        "failure",
        "failure",
        "cancelled",
    ]
    assert ledger.task("P").result == "KeyError: 'key'"


def test_a_result_that_cannot_be_recorded_is_a_failure(ledger: Ledger) -> None:
    with pytest.raises(LedgerError, match="bad-request"), ledger.run(task="P") as block:
        block.result = object()
    assert ledger.task("P").outcome == "failure"


def test_ctrl_c_releases_and_a_rerun_takes_up_only_what_is_left(ledger: Ledger) -> None:
    with pytest.raises(KeyboardInterrupt), ledger.run(task="P") as parent:
        with parent.delegate(key="first") as child:
            child.result = "done"
        with parent.delegate(child="second"):
            raise KeyboardInterrupt
    assert [ledger.task(task).cause for task in ("P", "second")] == ["released", "released"]
    assert ledger.stuck().problems
    with ledger.run(task="P") as parent:
        with pytest.raises(Finished) as earlier, parent.delegate(key="first"):
            pytest.fail("it ran twice")
        assert earlier.value.result == "done"
        with parent.delegate(child="second") as child:
            assert child.run > 1
            with pytest.raises(LedgerError, match="already-owned"), ledger.run(task="P"):
                pass
    assert (ledger.task("P").outcome, len(ledger.task("P").children)) == ("success", 2)


def test_a_suspended_child_holds_its_parent_until_a_message_lets_both_be_claimed(ledger: Ledger) -> None:
    with ledger.run(task="P") as parent, parent.delegate(child="C") as child:
        child.suspend("needs a yes")
    assert (ledger.task("C").reason, ledger.why("P").suspended) == ("needs a yes", ["C"])
    assert ledger.claim().tasks == []
    ledger.send("C", "yes")
    assert [each.task for each in ledger.claim().tasks] == ["P", "C"]


def test_a_block_does_not_sleep_through_an_unread_message(ledger: Ledger) -> None:
    with ledger.run(task="P") as block:
        ledger.send("P", "wait")
        block.suspend()
    assert [each.task for each in ledger.claim().tasks] == ["P"]


def test_a_blocking_block_learns_of_a_cancel_as_it_ends(ledger: Ledger) -> None:
    with pytest.raises(Stopped) as raised, ledger.run(task="P"):
        ledger.cancel("P")
    assert raised.value.code == "cancelled"


def test_a_timeout_cancels_only_its_own_block() -> None:
    async def main() -> None:
        async with aio.in_memory() as ledger:
            async with ledger.run(task="P") as parent:
                with pytest.raises(Stopped, match="timed-out"):
                    async with parent.delegate(child="C", timeout_ms=50):
                        await asyncio.Event().wait()
                await asyncio.sleep(0)
            assert [(await ledger.task(task)).outcome for task in "PC"] == ["success", "timed-out"]

    asyncio.run(main())


def test_a_cancel_from_another_process_cancels_nested_blocks_whose_inbox_is_full(
    place: str, spawn: Spawn
) -> None:
    async def main() -> None:
        async with aio.open(place) as ledger:
            with pytest.raises(Stopped, match="cancelled"):
                async with ledger.run(task="P") as parent, parent.delegate(child="C") as child:
                    async with child.delegate():
                        await ledger.send("P", "unread")
                    spawn("-m", "batonlog", "--ledger", place, "cancel", "P")
                    await asyncio.Event().wait()
            assert (await ledger.task("C")).outcome == "cancelled"

    asyncio.run(main())


@pytest.mark.parametrize("turns", [1, 2, 3, None])
def test_cancelling_the_asyncio_task_at_any_point_releases(turns: int | None) -> None:
    async def main() -> None:
        async with aio.in_memory() as ledger:
            entered = asyncio.Event()

            async def work() -> None:
                async with ledger.run(task="P"):
                    entered.set()
                    await asyncio.Event().wait()

            working = asyncio.create_task(work())
            for _ in range(turns or 0):
                await asyncio.sleep(0)
            if turns is None:
                await entered.wait()
            working.cancel()
            with pytest.raises(asyncio.CancelledError):
                await working
            assert (await ledger.task("P")).cause == "released"

    asyncio.run(main())


def test_each_asyncio_task_has_its_own_current_block() -> None:
    async def work(parent: aio.Block, name: str, both: list[str]) -> None:
        async with parent.delegate(child=name, join="parallel") as child:
            both.append(name)
            while len(both) < 2:
                await asyncio.sleep(0)
            assert batonlog.current() is child

    async def main() -> None:
        async with aio.in_memory() as ledger, ledger.run() as parent:
            both: list[str] = []
            await asyncio.gather(work(parent, "A", both), work(parent, "B", both))
            assert batonlog.current() is parent

    asyncio.run(main())

"""Questions, steps, and claims that wait or are cancelled."""

import asyncio
import os
import signal
import threading
from typing import Any

import pytest
from conftest import PATIENCE_S, until

from batonlog import Ledger, aio
from batonlog.types import AnsweredWake, Cost, OverBudgetWake

LONG_MS = PATIENCE_S * 1000
VALUE = {"snake_case": [{"camelCase": 1, "from": None}], "question": "?"}


def test_a_wait_gives_the_answer_that_it_names(ledger: Ledger) -> None:
    ledger.start(task="P")
    assert ledger.ask("P", "q", data=VALUE).answer is None
    assert ledger.task("P").questions[0].data == VALUE
    ledger.send("P", "hello")
    assert ledger.wait("P", 1, questions=["q"], on=[], timeout_ms=1) is None
    ledger.answer("P", "q", value=VALUE, by="desk")
    wake = ledger.wait("P", 1, questions=["q"], on=[])
    assert isinstance(wake, AnsweredWake) and (wake.answer.value, wake.answer.by) == (VALUE, "desk")


def test_a_step_keeps_its_value_and_counts_what_has_no_price() -> None:
    async def main() -> None:
        async with aio.in_memory() as ledger:
            await ledger.start(task="P", max_tokens=12)
            assert (await ledger.task("P")).spent.unpriced == 0
            waiting = asyncio.create_task(ledger.wait("P", 1, on=["over-budget"]))
            await ledger.step("P", "s", value=VALUE, charges=[Cost(usd=1, tokens_in=10), Cost(tokens_out=2)])
            assert (await ledger.steps("P")).steps[0].value == VALUE
            assert (await ledger.task("P")).spent.unpriced == 1
            wake = await waiting
            assert isinstance(wake, OverBudgetWake) and wake.over_budget == "P"

    asyncio.run(main())


@pytest.mark.parametrize("has_taken", [False, True])
def test_a_cancelled_claim_leaves_its_job_for_the_next(has_taken: bool) -> None:
    async def main() -> None:
        async with aio.in_memory() as ledger:
            blocking = Ledger(ledger._channel, ledger.host)
            claim = asyncio.create_task(ledger.claim(roots=True, wait_ms=LONG_MS))
            await asyncio.sleep(0)
            assert (await ledger.claim(roots=True, wait_ms=1)).tasks == []
            # The event loop is blocked from here to the cancellation, so no reply can reach the claim.
            blocking.start(task="J", own=False)
            until(lambda: not has_taken or blocking.task("J").status == "active")
            claim.cancel()
            with pytest.raises(asyncio.CancelledError):
                await claim
            assert [each.task for each in (await ledger.claim(roots=True, wait_ms=LONG_MS)).tasks] == ["J"]
            assert (await ledger.task("J")).status == "active"

    asyncio.run(main())


def test_ctrl_c_in_a_claim_gives_back_what_it_took(ledger: Ledger) -> None:
    def interrupt(*_: Any) -> None:
        ledger.start(task="J", own=False)
        until(lambda: ledger.task("J").status == "active")
        raise KeyboardInterrupt

    def press() -> None:
        until(lambda: ledger._channel._pending)
        assert ledger.claim(roots=True, wait_ms=1).tasks == []
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        threading.Thread(target=press).start()
        with pytest.raises(KeyboardInterrupt):
            ledger.claim(roots=True, wait_ms=LONG_MS)
    finally:
        signal.signal(signal.SIGINT, before)
    assert [each.task for each in ledger.claim(roots=True, wait_ms=LONG_MS).tasks] == ["J"]

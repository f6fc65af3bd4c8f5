"""Steps and questions in blocks. A crash here is another host's `kill`, after which the block can record nothing."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pydantic
import pytest
from conftest import until

import batonlog
from batonlog import Block, Ledger, LedgerError, aio


class Crash(BaseException):
    pass


@contextmanager
def crashing(ledger: Ledger) -> Iterator[Block]:
    with pytest.raises(Crash), ledger.run(task="job") as block:
        yield block
        crash(ledger)


def crash(ledger: Ledger) -> None:
    for task in ledger.tasks().tasks:
        ledger.kill(task)
    raise Crash


def never() -> None:
    pytest.fail("it ran twice")


def raising(error: BaseException) -> Callable[[], None]:
    def function() -> None:
        raise error

    return function


def names(ledger: Ledger, task: str = "job") -> list[str]:
    return [step.name for step in ledger.steps(task).steps]


@contextmanager
def answering(ledger: Ledger, *values: object) -> Iterator[list[str]]:
    """Answers the job's next questions from another thread, and lists their names."""
    asked: list[str] = []

    def answer() -> None:
        for value in values:
            until(lambda: ledger.task("job").questions)
            asked.append(ledger.task("job").questions[0].question)
            ledger.answer("job", asked[-1], value=value)

    thread = threading.Thread(target=answer, daemon=True)
    thread.start()
    yield asked
    thread.join()


@pytest.mark.parametrize(
    ("value", "seen"),
    [
        (None, None),
        ((1, "é"), [1, "é"]),
        ({"best": 1, "also": 2}, {"best": 1, "also": 2}),
        ([2**70, 0.1, 1.0], [2**70, 0.1, 1.0]),
        ("caf\udce9.txt", "caf\udce9.txt"),
        ({chr(0xD800): 1, chr(0xD801): "😀"}, {chr(0xD800): 1, chr(0xD801): "😀"}),
        ({"batonlog:raised": 1}, {"batonlog:raised": 1}),
    ],
)
def test_every_run_sees_the_same_value(ledger: Ledger, value: object, seen: object) -> None:
    with crashing(ledger) as block:
        assert repr(block.step("s", lambda: value)) == repr(block.step("s", never)) == repr(seen)
    with ledger.run(task="job") as block:
        assert repr(block.step("s", never)) == repr(seen)


def test_a_failure_is_recorded_only_if_the_job_goes_on_past_it(ledger: Ledger) -> None:
    with pytest.raises(OSError), ledger.run(task="job") as block:
        with suppress(KeyError):
            block.step("first", raising(KeyError("gone")))
        block.step("fallback", raising(OSError(5, "down")))
    assert names(ledger) == ["first"]
    ledger.retry("job")
    with ledger.run(task="job") as block:
        with pytest.raises(KeyError, match="gone"):
            block.step("first", never)
        assert block.step("fallback", lambda: "up") == "up"


class Strict(Exception):
    def __init__(self, *, status: int) -> None:
        super().__init__(f"status {status}")
        self.status, self.response = status, object()


def invalid() -> Exception:
    with pytest.raises(pydantic.ValidationError) as raised:
        pydantic.TypeAdapter(int).validate_python("x")
    return raised.value


@pytest.mark.parametrize(
    "error", [Strict(status=503), FileNotFoundError(2, "no file", "a.txt"), TimeoutError(), ValueError(b"x")]
)
def test_a_recorded_failure_keeps_its_class_and_message_and_a_loop_tries_again(
    ledger: Ledger, error: Exception
) -> None:
    for first, second in [(raising(error), lambda: 7), (never, never)]:
        with crashing(ledger) as block:
            with pytest.raises(type(error)) as raised:
                block.step("s", first)
            assert (str(raised.value), getattr(raised.value, "status", 0)) == (
                str(error),
                getattr(error, "status", 0),
            )
            assert block.step("s", second) == 7


def test_a_failure_that_cannot_be_made_again_is_an_error(ledger: Ledger) -> None:
    with crashing(ledger) as block:
        with suppress(ValueError):
            block.step("s", raising(invalid()))
        block.step("next", lambda: 1)
    with pytest.raises(LedgerError, match="catch it inside the step"), ledger.run(task="job") as block:
        block.step("s", never)


def test_a_siblings_going_on_does_not_record_a_failure() -> None:
    async def sibling(block: aio.Block) -> None:
        await block.step("a", lambda: asyncio.sleep(0.01))
        await block.step("b", lambda: 2)

    async def fail() -> None:
        await asyncio.sleep(0)
        raise ConnectionError

    async def main() -> None:
        async with aio.in_memory() as ledger:
            with pytest.raises(ConnectionError):
                async with ledger.run(task="job") as block:
                    ends = await asyncio.gather(sibling(block), block.step("x", fail), return_exceptions=True)
                    raise ends[1]
            assert [step.name for step in (await ledger.steps("job")).steps] == ["a", "b"]

    asyncio.run(main())


@pytest.mark.parametrize(("found", "result"), [("receipt", "receipt"), (None, "paid"), (False, "paid")])
def test_check_settles_a_step_in_doubt(ledger: Ledger, found: object, result: str) -> None:
    with crashing(ledger) as block:
        block.step("pay", lambda: crash(ledger), once=True)
    assert ledger.stuck().problems[0].kind == "step-in-doubt"
    with ledger.run(task="job") as block:
        assert block.step("pay", lambda: "paid", once=True, check=lambda: found) == result


def test_one_answer_allows_one_repeat(ledger: Ledger) -> None:
    with crashing(ledger) as block:
        block.step("pay", lambda: crash(ledger), once=True)
    with answering(ledger, "sure", True, {"value": "receipt"}) as asked:
        with crashing(ledger) as block:
            block.step("pay", lambda: crash(ledger), once=True)
        with ledger.run(task="job") as block:
            assert block.step("pay", never, once=True, check=list) == "receipt"
    assert asked == ["repeat pay of run 1", "repeat pay of run 1#2", "repeat pay of run 2"]


def test_a_loop_does_not_run_a_once_step_again(ledger: Ledger) -> None:
    with ledger.run(task="job") as block:
        for function in (raising(TimeoutError()), never):
            with pytest.raises(TimeoutError):
                block.step("pay", function, once=True)


def test_names_inside_a_step_belong_to_it(ledger: Ledger) -> None:
    with ledger.run(task="job") as block:
        for order in (7, 8):
            assert block.step(f"order {order}", lambda: block.step("pay", lambda: order)) == order  # noqa: B023
    assert names(ledger) == ["order 7/pay", "order 7", "order 8/pay", "order 8"]


@pytest.mark.parametrize("trouble", ["erased", "no JSON", "too large"])
def test_a_ledgers_error_sticks_to_its_block(ledger: Ledger, trouble: str) -> None:
    with crashing(ledger) as block:
        block.step("erased", lambda: "secret")
    ledger.erase("job")
    value = "x" * 5_000_000 if trouble == "too large" else object()
    with pytest.raises(LedgerError, match="erased|bad-request"), ledger.run(task="job") as block:

        def swallow() -> str:
            with suppress(Exception):
                block.step(trouble, lambda: value)
            return "sorry"

        with suppress(Exception):
            block.step("tool", swallow) if trouble != "erased" else swallow()
        with suppress(Exception):
            block.step("later", never)
    assert (ledger.task("job").outcome, names(ledger)) == ("failure", ["erased"])


@pytest.mark.parametrize("fields", [{}, {"child": "C"}, {"key": "k"}])
def test_a_finished_child_is_replayed_with_the_steps_beneath_it(ledger: Ledger, fields: Any) -> None:
    def work(block: Block, function: Callable[[], object]) -> object:
        with block.delegate(**fields) as child, child.delegate() as grandchild:
            return grandchild.step("pay", function, once=True)

    with crashing(ledger) as block:
        work(block, lambda: "paid")
    with ledger.run(task="job") as block:
        assert work(block, never) == "paid"
    assert [ledger.task(task).run for task in ledger.tasks(status="completed").tasks] == [2, 1, 1]


def test_children_are_matched_by_what_they_are_given_and_not_by_order(ledger: Ledger) -> None:
    for titles in ("ab", "ba"):
        with crashing(ledger) as block:
            for title in titles:
                with block.delegate(title=title) as child:
                    assert child.step("s", (lambda: title) if titles == "ab" else never) == title  # noqa: B023


def test_a_child_whose_title_changes_is_an_error_and_not_new_work(ledger: Ledger) -> None:
    with crashing(ledger) as block, block.delegate(title="at 10:00") as child:
        child.step("pay", lambda: 1, once=True)
    unfit = pytest.raises(LedgerError, match="step-unfit")
    with unfit, ledger.run(task="job") as block, block.delegate(title="at 10:01"):
        never()


def test_twins_that_run_at_once_may_not_have_steps() -> None:
    async def work(block: aio.Block) -> None:
        async with block.delegate(join="parallel") as child:
            await child.step("s", lambda: asyncio.sleep(0.01))

    async def main() -> None:
        async with aio.in_memory() as ledger, ledger.run() as block:
            await asyncio.gather(work(block), work(block))

    with pytest.raises(LedgerError, match="its own `title`"):
        asyncio.run(main())


def test_a_childs_failure_that_its_parent_went_past_is_not_tried_again(ledger: Ledger) -> None:
    for function in (raising(KeyError("gone")), never):
        with crashing(ledger) as block:
            with pytest.raises(KeyError), block.delegate(child="C") as child:
                child.step("first", lambda: 1)
                child.step("second", function)
            block.step("fallback", lambda: 2)
    assert (ledger.task("C").outcome, ledger.task("C").run) == ("failure", 1)


def test_a_chat_that_suspends_itself_may_go_on_with_other_children(ledger: Ledger) -> None:
    for turn in ("hello", "goodbye"):
        with ledger.run(task="job") as block:
            with block.delegate(title=turn) as child:
                assert child.step("reply", lambda: turn) == turn  # noqa: B023
            block.suspend()


def test_a_late_message_does_not_undo_finished_work(ledger: Ledger) -> None:
    with ledger.run(task="job") as block, block.delegate(child="C"):
        ledger.send("C", "yes")
        ledger.send("job", "yes")
    assert [ledger.task(task).outcome for task in ("job", "C")] == ["success"] * 2
    assert [message.text for message in ledger.task("job").messages] == ["yes"]


def test_a_step_needs_a_function_that_its_block_can_call(ledger: Ledger) -> None:
    async def work() -> None:
        never()

    with ledger.run() as block:
        for function in (work, work()):
            with pytest.raises(TypeError):
                block.step("s", function)  # type: ignore[arg-type]
        assert batonlog.current() is block


def twice(job: Callable[[aio.Block], Any]) -> list[Any]:
    """What the job gives in a run that is given up at its end, and in the next."""

    async def main() -> list[Any]:
        results = []
        async with aio.in_memory() as ledger:
            for _ in range(2):
                async with ledger.run(task="job") as block:
                    results.append(await job(block))
                    await ledger.release("job")
                    block._job.give_up("release")
        return results

    return asyncio.run(main())


@pytest.mark.parametrize("in_a_child", [False, True])
def test_a_timeout_that_the_job_went_past_comes_again(in_a_child: bool) -> None:
    async def primary(block: aio.Block) -> Any:
        if not in_a_child:
            return await block.step("slow", lambda: asyncio.sleep(60 if block.run == 1 else 0, "primary"))
        async with block.delegate(child="C") as child:
            await child.step("first", lambda: 1)
            return await child.step("slow", lambda: asyncio.sleep(60 if block.run == 1 else 0, "primary"))

    async def job(block: aio.Block) -> Any:
        try:
            return await asyncio.wait_for(primary(block), 0.3)
        except TimeoutError:
            return await block.step("fallback", lambda: "fallback", once=True)

    assert twice(job) == ["fallback"] * 2


def test_a_race_has_the_same_winner_again() -> None:
    async def job(block: aio.Block) -> Any:
        async def run(name: str, seconds: float) -> Any:
            return await block.step(name, lambda: asyncio.sleep(seconds, name))

        racing = [asyncio.create_task(run(*each)) for each in [("a", 0.2), ("b", 0), ("c", 0.1)]]
        return [await each for each in asyncio.as_completed(racing)]

    first, second = twice(job)
    assert first == second


def test_a_retried_step_or_child_does_not_repeat_the_steps_inside_it() -> None:
    paid: list[str] = []

    async def job(block: aio.Block) -> Any:
        async def outer(inner: aio.Block) -> Any:
            await inner.step("pay", lambda: paid.append(inner.task), once=True)
            return await inner.step("mail", raising(OSError()) if attempt == 0 else lambda: "sent")

        results = []
        for attempt in range(2):  # noqa: B007
            with suppress(OSError):
                results.append(await block.step("outer", lambda: outer(block)))
            with suppress(OSError):
                async with block.delegate(child="C") as child:
                    results.append(await outer(child))
        return results

    assert (twice(job), paid) == ([["sent", "sent"]] * 2, ["job", "C"])


def test_a_step_blocks_on_a_thread_and_is_an_error_if_it_is_not_awaited() -> None:
    async def main(misuse: Callable[[aio.Block], object]) -> None:
        async with aio.in_memory() as ledger, ledger.run() as block:
            assert await asyncio.to_thread(block.step, "s", lambda: 7) == 7
            with suppress(LedgerError):
                misuse(block)

    for misuse in (lambda block: block.step("pay", never), lambda block: bool(block.ask("q"))):
        with pytest.raises(LedgerError, match="was not awaited"):
            asyncio.run(main(misuse))

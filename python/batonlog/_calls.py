"""Logic that the blocking and the asyncio API share is written once, as generators. This module runs them.

A generator yields an op with its fields, one of the program's functions, or a turn to wait for. It gets back the result,
or the exception.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, TypeVar

from ._channel import Fields
from ._turns import Turn

T = TypeVar("T")
Calls = Generator[tuple[str, Fields] | Callable[[], Any] | Turn, Any, T]


def is_on_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def run(send: Callable[[str, Fields], Any], calls: Calls[T]) -> T:
    try:
        call = next(calls)
        while True:
            try:
                if isinstance(call, tuple):
                    reply = send(*call)
                else:
                    reply = None if isinstance(call, Turn) else _expect_plain(call())
            except BaseException as error:  # noqa: BLE001 - the generator raises it again
                call = calls.throw(error)
            else:
                call = calls.send(reply)
    except StopIteration as end:
        result: T = end.value
        return result


async def arun(send: Callable[[str, Fields], Awaitable[Any]], calls: Calls[T]) -> T:
    try:
        call = next(calls)
        while True:
            try:
                if isinstance(call, tuple):
                    reply = await send(*call)
                elif inspect.isawaitable(reply := call.wait() if isinstance(call, Turn) else call()):
                    reply = await reply
            except GeneratorExit:
                raise
            except BaseException as error:  # noqa: BLE001 - the generator raises it again
                call = calls.throw(error)
            else:
                call = calls.send(reply)
    except StopIteration as end:
        result: T = end.value
        return result


async def finish(coroutine: Coroutine[Any, Any, None]) -> None:
    """Runs a coroutine to its end, and only then raises any cancellation that came meanwhile."""
    work, cancellation = asyncio.create_task(coroutine), None
    while not work.done():
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation from (None if work.cancelled() else work.exception())
    work.result()


def _expect_plain(result: object) -> object:
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError("a blocking block cannot await an async function: use a block of `batonlog.aio`")
    return result

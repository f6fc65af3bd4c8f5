"""Makes sure that an asyncio block's step or question is never dropped for want of an `await`."""

from collections.abc import Coroutine, Generator
from typing import Any

from ._calls import Calls, arun, is_on_a_loop, run
from ._errors import LedgerError
from ._job import Task
from ._records import strand


def do(block: Task, calls: Calls[Any], what: str) -> Any:
    """Frameworks run a tool that is not async on a thread, where nothing can be awaited. There the call blocks."""
    if not is_on_a_loop():
        return run(block._channel.call, calls)
    block._job.strands.add(strand())
    return _Awaited(block, calls, what)


class _Awaited(Coroutine[Any, Any, Any]):
    """A coroutine that fails its block if it is dropped before it has been started or cancelled."""

    def __init__(self, block: Task, calls: Calls[Any], what: str) -> None:
        self._block, self._what, self._is_used = block, what, False
        self._coroutine = arun(block._channel.acall, calls)

    def __await__(self) -> Generator[Any, None, Any]:
        self._is_used = True
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        self._is_used = True
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        self._is_used = True
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._is_used = True
        self._coroutine.close()

    def __bool__(self) -> bool:
        raise self._fail()

    def __del__(self) -> None:
        if not self._is_used:
            self._fail()

    def _fail(self) -> LedgerError:
        self.close()
        message = f"{self._what} of task {self._block.task} was not awaited"
        return self._block._stick(LedgerError("bad-request", message, "Write `await` before it."))

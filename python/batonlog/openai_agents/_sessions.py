"""A session whose reads and writes are steps, so that a replay sees the history that the first run saw."""

from typing import Any

from agents import OpenAIConversationsSession
from agents.memory.session import _call_session_method, _get_session_wrapper
from pydantic_core import to_jsonable_python

from .._agents import Run
from .._steps import Step
from ._recording import unrecordable


class RecordedSession:
    def __init__(self, run: Run, session: Any) -> None:
        if isinstance(session, OpenAIConversationsSession) or hasattr(session, "run_compaction"):
            hint = "Use a session that only stores items, such as `SQLiteSession`."
            raise unrecordable(run, f"a {type(session).__name__}", hint)
        self._run, self._session = run, session
        self.session_id = session.session_id
        self.session_settings = getattr(session, "session_settings", None)
        self._ignore_ids_for_matching = getattr(session, "_ignore_ids_for_matching", False)

    async def get_items(self, limit: int | None = None, *, wrapper: Any = None) -> Any:
        return await self._step("read", lambda: self._call("get_items", wrapper, limit))

    async def add_items(self, items: list[Any], *, wrapper: Any = None) -> None:
        """After a crash, the items were added if the session has them more often than it had before."""
        if not items:
            return
        plain = to_jsonable_python(items)

        async def count() -> int:
            stored = await self._call("get_items", wrapper)
            return sum(stored[at : at + len(plain)] == plain for at in range(len(stored)))

        async def check() -> bool:
            return bool(await count() > before)

        before = await self._step("count", count)
        await self._step("add", lambda: self._call("add_items", wrapper, items), True, check)

    async def pop_item(self, *, wrapper: Any = None) -> Any:
        return await self._step("pop", lambda: self._call("pop_item", wrapper), True)

    async def clear_session(self, *, wrapper: Any = None) -> None:
        await self._step("clear", lambda: self._call("clear_session", wrapper))

    async def _call(self, method: str, wrapper: Any, *arguments: Any) -> Any:
        wrapper = _get_session_wrapper(self._session, wrapper)
        reply = await _call_session_method(getattr(self._session, method), *arguments, wrapper=wrapper)
        return to_jsonable_python(reply)

    async def _step(self, what: str, function: Any, once: bool = False, check: Any = None) -> Any:
        run = self._run
        return await run.do(
            run.block._run_step(Step(run.block, run.name(f"session {what}"), once), function, check)
        )

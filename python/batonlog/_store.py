"""A host's own store, and how the ledger's questions reach it."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, Protocol

from . import _json
from ._errors import LedgerError
from .types import Delegation, TaskRecord

if TYPE_CHECKING:
    from typing_extensions import Self


class HostStore(Protocol):
    """A host's own records of its tasks. The text of what these raise goes into the log: keep secrets out."""

    def read(self, task: str, /) -> TaskRecord | Literal["missing", "unreadable"]:
        """Reads a task's record from the store itself, never from a cache. To raise is to say unreadable."""

    def write_delegation(self, delegation: Delegation, /) -> None:
        """Records that the parent's `status` is `delegated` and that it is `awaiting` the child.

        It is called once, and must return or raise only when the write can no longer land. If the child gets
        a record of its own, write that first.
        """

    def discard_child(self, parent: str, child: str, /) -> None:
        """Removes whatever a delegation that did not land has left of its child. There may be nothing."""


class AsyncHostStore(Protocol):
    """As `batonlog.HostStore`, with coroutines."""

    async def read(self, task: str, /) -> TaskRecord | Literal["missing", "unreadable"]: ...

    async def write_delegation(self, delegation: Delegation, /) -> None: ...

    async def discard_child(self, parent: str, child: str, /) -> None: ...


class Functions:
    """Calls a store. The call's error gets back what the store raised, which Rust knows only as text."""

    def __init__(self, store: HostStore | AsyncHostStore) -> None:
        # Found out halfway, a missing method would cost a handoff.
        for name in ("read", "write_delegation", "discard_child"):
            if not callable(getattr(store, name, None)):
                hint = "Pass the store first, with `read`, `write_delegation` and `discard_child`."
                raise LedgerError("bad-request", f"the store has no method `{name}`", hint)
        self._store = store
        self._raised: dict[str, Exception] = {}

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, LedgerError) and self._raised:
            error.__cause__ = self._raised.get("write_delegation") or self._raised.get("read")

    def call(self, name: str, given: Any) -> Any:
        with self._noting(name):
            answer = self._begin(name, given)
            if hasattr(answer, "__await__"):
                raise TypeError(f"the store's `{name}` is a coroutine, which needs batonlog.aio")
        return answer if name == "read" else None

    async def acall(self, name: str, given: Any) -> Any:
        with self._noting(name):
            answer = await self._begin(name, given)
        return answer if name == "read" else None

    def _begin(self, name: str, given: Any) -> Any:
        if name == "read":
            return self._store.read(given)
        if name == "write_delegation":
            return self._store.write_delegation(_json.read(Delegation, given))
        return self._store.discard_child(given["parent"], given["child"])

    @contextlib.contextmanager
    def _noting(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._raised[name] = error
            raise

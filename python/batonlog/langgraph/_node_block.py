"""What `batonlog.current()` gives inside a node or a tool."""

from collections.abc import Callable
from typing import Any

from .. import _aio_block, _calls, _sync
from .._block import BaseBlock
from .._records import short_name


class NodeBlock:
    """A block whose names belong to the node, and whose methods block or are awaited as the node does."""

    _block: BaseBlock
    _prefix: str
    _is_async: bool

    def __init__(self, block: BaseBlock, prefix: str, is_async: bool) -> None:
        vars(self).update(_block=block, _prefix=prefix, _is_async=is_async)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._block, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._block, name, value)

    def _named(self, name: str) -> str:
        return name if self._block._scope() or not self._prefix else short_name(self._prefix + name)

    def _do(self, calls: _calls.Calls[Any]) -> Any:
        channel = self._block._channel
        return _calls.arun(channel.acall, calls) if self._is_async else _calls.run(channel.call, calls)

    def step(
        self,
        name: str,
        function: Callable[[], Any],
        *,
        once: bool = False,
        check: Callable[[], Any] | None = None,
    ) -> Any:
        return self._do(self._block._step(self._named(name), function, once, check))

    def ask(self, question: str, text: str | None = None, *, data: Any = None) -> Any:
        return self._do(self._block._ask_as_before(self._block._scoped(self._named(question)), text, data))

    def delegate(self, **fields: Any) -> BaseBlock:
        kind = _aio_block.Block if self._is_async else _sync.Block
        child = kind(self._block._channel, self._block, fields)
        # The checkpoint skips finished nodes, so a child with no id is matched among its own node's only.
        child._kind = self._prefix or None
        return child

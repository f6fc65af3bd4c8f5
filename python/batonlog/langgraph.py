"""Records LangGraph's subgraphs: `graph.invoke(input, {"callbacks": [Recorded()]})`, inside a block.

Callbacks can watch and refuse, but cannot skip work. It is the graph's checkpointer that spares a finished subgraph.
"""

import threading
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langgraph.errors import GraphInterrupt, ParentCommand
from pydantic_core import to_json

from . import _agents, _block
from ._block import BaseBlock
from ._errors import Finished, LedgerError

__all__ = ["Recorded"]

_RESULT_CHARS_MAX = 100_000


class Recorded(BaseCallbackHandler):
    """Makes a graph the work of the block that is current now, and each subgraph a child.

    `price(model, usage_metadata)` gives the dollars of one request.
    """

    raise_error = True

    def __init__(self, *, price: Any = None) -> None:
        root = _block.current()
        if root is None:
            raise LedgerError("bad-request", "there is no block to record in", "Make it inside `ledger.run`.")
        self._root, self._price = root, price
        self._lock = threading.Lock()
        self._above: dict[UUID, UUID | None] = {}
        """LangChain's runs that are under way, each with the run that it is part of."""
        self._graphs: dict[UUID, BaseBlock] = {}

    def on_chain_start(
        self,
        serialized: Any,
        inputs: Any,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        tags: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
        **_: Any,
    ) -> None:
        with self._lock:
            self._above[run_id] = parent_run_id
            # A graph looks like any other chain until its first node starts.
            is_node = any(tag.startswith("graph:step:") for tag in tags or [])
            if is_node and parent_run_id and parent_run_id not in self._graphs:
                namespace = (metadata or {}).get("langgraph_checkpoint_ns", "").rpartition("|")[0]
                self._graphs[parent_run_id] = self._begin(parent_run_id, namespace)

    def _begin(self, graph: UUID, namespace: str) -> BaseBlock:
        block = self._root
        if namespace:
            # A namespace has its nodes' task ids, which are the same in a run that continues from a checkpoint.
            parent = self._block_of(graph)
            step = next(part for part in reversed(namespace.split("|")) if not part.isdigit())
            node, _, call = step.partition(":")
            while True:
                block = BaseBlock(
                    parent._channel, parent, _agents.child_fields(parent, call, node, namespace)[1]
                )
                try:
                    _block.run(block._channel, block._begin())
                    break
                except Finished:
                    # The graph is running it again, as after a retry, and that is another task.
                    continue
        _block.run(block._channel, _agents.begin(block))
        return block

    def _block_of(self, run: UUID | None) -> BaseBlock:
        while run is not None and run not in self._graphs:
            run = self._above.get(run)
        return self._root if run is None else self._graphs[run]

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id, None, outputs)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if isinstance(error, GraphInterrupt):
            calls = {each.id: str(each.value) for each in error.args[0]}
            with self._lock:
                block = self._block_of(run_id)
                block._holds |= set(calls)
                _agents.pause(block, calls)
        self._end(run_id, None if isinstance(error, GraphInterrupt | ParentCommand) else error, None)

    def _end(self, run: UUID, error: BaseException | None, outputs: object) -> None:
        with self._lock:
            self._above.pop(run, None)
            block = self._graphs.pop(run, None)
        if block is None:
            return
        if error is None and not block._holds:
            _agents.answer(
                block, to_json(outputs, fallback=repr, bytes_mode="base64").decode()[:_RESULT_CHARS_MAX]
            )
        if block is self._root:
            block._holds = set()
        else:
            _block.run(block._channel, block._end(error))
            if block._is_paused and block.parent:
                block.parent._calls.clear()

    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        self._above[run_id] = parent_run_id

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._above.pop(run_id, None)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._above.pop(run_id, None)

    def on_llm_end(self, response: LLMResult, *, parent_run_id: UUID | None = None, **_: Any) -> None:
        block = self._block_of(parent_run_id)
        for choices in response.generations:
            message: Any = getattr(choices[0], "message", None) if choices else None
            if usage := getattr(message, "usage_metadata", None):
                model = message.response_metadata.get("model_name")
                charge = _agents.charge(
                    block,
                    model,
                    usd=self._price(model, usage) if self._price else None,
                    tokens_in=usage["input_tokens"],
                    tokens_out=usage["output_tokens"],
                    tokens_cached=usage.get("input_token_details", {}).get("cache_read"),
                )
                block._channel.call(*charge)

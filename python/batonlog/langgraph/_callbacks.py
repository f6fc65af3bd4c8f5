"""Follows LangChain's runs, and tells graphs, nodes, tools and requests apart."""

import threading
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent, GraphResumeEvent

from .. import _aio_block, _block
from .._block import BaseBlock
from .._calls import is_on_a_loop
from .._channel import Fields
from .._records import short_name
from ._graphs import UNNAMED, Graph, Scope
from ._node_block import NodeBlock
from ._requests import Price, Request

_SCOPE_BYTES_MAX = 200


@dataclass
class Drive:
    """One call of `run`."""

    block: BaseBlock
    prefix: str
    outermost: Graph | None = None
    running: set[UUID] = field(default_factory=set)
    """The runs of its graph and subgraphs that have begun a node, and have not ended."""


driven: ContextVar[Drive | None] = ContextVar("graph", default=None)


@dataclass
class _Run:
    """One of LangChain's runs that is under way."""

    root: BaseBlock
    """The block that the program is in."""
    above: "_Run | None"
    name: str
    thread: object
    is_blocking: bool
    inside: Graph | None = None
    scope: Scope | None = None
    graph: Graph | None = None
    """A graph looks like any other chain until it resumes or its first node starts."""
    request: Request | None = None
    price: Price | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def block(self) -> BaseBlock:
        return self.inside.block if self.inside else self.root

    def as_graph(self, namespace: Sequence[str], has_work: bool) -> Graph:
        with self.lock:
            if self.graph is None:
                name = self.scope.label if self.scope and self.name == UNNAMED else self.name
                drive = driven.get()
                if self.inside:
                    self.graph = Graph(self.block, self.inside, name, self.thread, self.inside.prefix)
                elif drive and drive.block is self.root:
                    self.graph = drive.outermost = Graph(self.root, None, name, self.thread, drive.prefix)
                else:
                    self.graph = Graph(self.root, None, name, self.thread, None)
            self.graph.begin(self.scope, namespace, has_work)
            return self.graph


# All instances share the runs, so that a graph and a subgraph that each have a `Recorded` are recorded once.
_runs: dict[UUID | None, _Run] = {}


def _block_of_node(block: BaseBlock) -> Any:
    callbacks = (var_child_runnable_config.get() or {}).get("callbacks")
    run = _runs.get(getattr(callbacks, "parent_run_id", None))
    if not (run and run.root is block and run.inside):
        return block
    is_async = isinstance(block, _aio_block.Block) and is_on_a_loop() and not run.is_blocking
    if run.scope and run.inside.prefix is not None:
        return NodeBlock(run.block, f"{run.scope.name}/", is_async)
    return NodeBlock(block, "", is_async)


_block.views.append(_block_of_node)


class Recorded(GraphCallbackHandler):
    """Makes a graph the work of the block that runs it, and each subgraph a child. Outside a block it does nothing.

    `price(model, usage_metadata)` gives the dollars of one request, or None for the published price.
    """

    raise_error = True

    def __init__(self, *, price: Price | None = None) -> None:
        self._price = price

    def _start(self, run_id: UUID, about: Fields) -> _Run | None:
        """Gives the run, unless it is outside every block or another instance has it."""
        above, root = _runs.get(about.get("parent_run_id")), _block.current()
        if above and root not in (None, above.root):
            above = None
        root = above.root if above else root
        if root is None:
            return None
        # An async run's callbacks are in threads, so one on the loop belongs to a blocking run.
        thread = (about.get("metadata") or {}).get("thread_id")
        run = _Run(root, above, about.get("name") or UNNAMED, thread, is_on_a_loop())
        if above:
            run.inside, run.scope = above.graph or above.inside, above.scope
        known = _runs.setdefault(run_id, run)
        known.price = self._price or known.price
        return run if known is run else None

    def _end(self, run_id: UUID, error: BaseException | None = None, outputs: object = None) -> None:
        run = _runs.pop(run_id, None)
        if run and error:
            # A run that is cancelled during its own first callback is never ended.
            for other_id, other in list(_runs.items()):
                if other.above is run and other.request and other_id:
                    self.on_llm_error(error, run_id=other_id)
                elif other.above is run and other_id:
                    self._end(other_id, error)
        if run and run.graph:
            with run.lock:
                run.graph.end(error, outputs)

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **about: Any) -> None:
        run = self._start(run_id, about)
        if not (run and run.above and any(tag.startswith("graph:step:") for tag in about.get("tags") or [])):
            return
        if drive := driven.get():
            drive.running.add(about["parent_run_id"])
        metadata = about["metadata"]
        try:
            graph = run.above.as_graph(metadata.get("langgraph_checkpoint_ns", "").split("|")[:-1], True)
            graph.expect_running()
        except BaseException:
            _runs.pop(run_id, None)
            raise
        node, path = metadata["langgraph_node"], metadata["langgraph_path"]
        sent = "" if node in path else f" {list(path[1:])}"
        name = short_name(f"{graph.prefix or ''}{node} {metadata['langgraph_step']}{sent}", _SCOPE_BYTES_MAX)
        run.inside, run.scope = graph, Scope(name, node, name, graph.subgraphs[name])

    def on_resume(self, event: GraphResumeEvent) -> None:
        if event.run_id and (run := _runs.get(event.run_id)):
            run.as_graph([part for part in event.checkpoint_ns if part], False)

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        if event.run_id and (run := _runs.get(event.run_id)):
            run.as_graph([part for part in event.checkpoint_ns if part], True).interrupts = event.interrupts

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        self._end_chain(run_id, None, outputs)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._end_chain(run_id, error)

    def _end_chain(self, run_id: UUID, error: BaseException | None, outputs: object = None) -> None:
        try:
            self._end(run_id, error, outputs)
        finally:
            if drive := driven.get():
                drive.running.discard(run_id)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **about: Any) -> None:
        run = self._start(run_id, about)
        if run and run.scope:
            tool, call = (serialized or {}).get("name") or run.name, about.get("tool_call_id")
            if call:
                name = short_name(f"{run.scope.name}/{tool} {call}", _SCOPE_BYTES_MAX)
                run.scope = Scope(name, tool, run.scope.node, run.scope.earlier_subgraphs)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id, error)

    def on_retriever_start(self, serialized: Any, query: str, *, run_id: UUID, **about: Any) -> None:
        self._start(run_id, about)

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id)

    def on_retriever_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id, error)

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **about: Any) -> None:
        self._begin_request(run_id, about, messages[0])

    def on_llm_start(self, serialized: Any, prompts: Any, *, run_id: UUID, **about: Any) -> None:
        self._begin_request(run_id, about, None)

    def _begin_request(self, run_id: UUID, about: Fields, messages: list[Any] | None) -> None:
        if run := self._start(run_id, about):
            is_step = messages is not None and run.inside and run.inside.prefix is not None
            parameters = about.get("invocation_params") or {}
            request = Request(run.block, run_id, about.get("metadata") or {}, parameters)
            try:
                request.begin(run.scope if is_step else None, messages or [])
            except BaseException:
                _runs.pop(run_id, None)
                raise
            run.request = request
            if run_id not in _runs:
                request.drop()

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **_: Any) -> None:
        if (run := _runs.get(run_id)) and run.request:
            run.request.has_tokens = True

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if (run := _runs.pop(run_id, None)) and run.request:
            run.request.finish(response, run.price)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **about: Any) -> None:
        if (run := _runs.pop(run_id, None)) and run.request:
            run.request.fail(error, about.get("response"), run.price)

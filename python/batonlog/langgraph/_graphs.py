"""A graph's run as a task: how it begins, pauses and ends."""

import hashlib
import itertools
import json
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakKeyDictionary

from langgraph.errors import GraphBubbleUp, GraphDrained, GraphInterrupt, ParentCommand
from langgraph.types import Interrupt
from pydantic_core import to_json

from .. import _agents, _calls, _records
from .._block import BaseBlock
from .._calls import Calls
from .._channel import Fields
from .._errors import STOPS, Finished, LedgerError, stopped
from .._records import short_name

T = TypeVar("T")

UNNAMED = "LangGraph"
_RESULT_CHARS_MAX = 100_000
_DATA_BYTES_MAX = 60_000
_TEXT_CHARS_MAX = 1000


def do(block: BaseBlock, calls: Calls[T]) -> T:
    """LangChain runs the callbacks of an async graph in threads, so they may block."""
    return _calls.run(block._channel.call, calls)


def digest(value: object) -> str:
    return hashlib.sha256(to_json(value, fallback=repr, bytes_mode="base64")).hexdigest()[:32]


def question_of(interrupt: Interrupt) -> Fields:
    written = to_json(interrupt.value, fallback=repr, bytes_mode="base64", inf_nan_mode="strings")
    if len(written) > _DATA_BYTES_MAX:
        data = {"cut": True, "start": written.decode()[: _DATA_BYTES_MAX // 8]}
    else:
        data = json.loads(written)
    text = data if isinstance(data, str) and data else "The graph is waiting for an answer."
    if tools := tools_to_approve(interrupt):
        text = f"May {' and '.join(tools)} run?"
    return {"question": interrupt.id, "text": text[:_TEXT_CHARS_MAX], "data": data}


def tools_to_approve(interrupt: Interrupt) -> list[str]:
    """The tools that an interrupt of LangChain's `HumanInTheLoopMiddleware` asks about."""
    value = interrupt.value
    is_approval = isinstance(value, dict) and {"action_requests", "review_configs"} <= value.keys()
    return [action["name"] for action in value["action_requests"]] if is_approval else []


class Child(BaseBlock):
    """A subgraph's task."""

    def _note_failure_in(self, parent: BaseBlock, error: BaseException) -> None:
        """The checkpoint decides whether a failed subgraph runs again, so its failure is not a step."""

    def _record_ending(self, error: BaseException | None) -> Calls[None]:
        if isinstance(error, GraphDrained) and not self._job.ending:
            yield from self.release()
        else:
            yield from super()._record_ending(error)

    def release(self) -> Calls[None]:
        self._leave()
        yield from self._ask_ledger(self._own("release"))
        with self._job.lock:
            self._job.owned.pop(self, None)


@dataclass
class Scope:
    """One attempt at a node, or one tool call in it. Its name is the same in every run of the job."""

    name: str
    label: str
    node: str
    """The name of the node's own scope."""
    earlier_subgraphs: int
    """How many subgraphs the node ran before LangGraph retried it."""
    last_request: dict[str, str] = field(default_factory=dict)
    """The step of the last request with each digest of messages."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    counts: Counter[str] = field(default_factory=Counter)
    responses: list[Fields] | None = None
    """The responses of earlier attempts that this one has not asked for yet."""


@dataclass
class _Pauses:
    """What the graphs that have run in one block are waiting for."""

    questions: dict[object, list[str]] = field(default_factory=dict)
    """By the graph's name and thread. A pause at a breakpoint has none."""
    children: dict[object, set[str]] = field(default_factory=dict)
    is_drained: bool = False

    def apply_to(self, block: BaseBlock) -> None:
        asked = sorted({question for each in self.questions.values() for question in each})
        waiting = {"reason": "its graph is paused", "questions": asked or None}
        block._suspension = waiting if self.questions else None


_pauses: WeakKeyDictionary[BaseBlock, _Pauses] = WeakKeyDictionary()


class Graph:
    """One run of a graph. The outermost works as the block's own task, unless the block has another agent."""

    def __init__(
        self, parent: BaseBlock, outer: "Graph | None", name: str, thread: object, prefix: str | None
    ) -> None:
        self.parent, self.outer = parent, outer
        self.name = short_name(name, 100)
        self.prefix = prefix
        """The start of the names of its steps. None if it is not run by `run`, and so has none."""
        self.block = parent
        self.interrupts: Sequence[Interrupt] | None = None
        self.children: set[str] = set()
        self.subgraphs: Counter[str] = Counter()
        """How many subgraphs each node has run, in all its attempts."""
        self.waiting: list[tuple[Child, Sequence[Interrupt]]] = outer.waiting if outer else []
        """Under `run`, the paused children, innermost first. Their blocks stay open to ask their own questions."""
        self._key = (name, str(thread))
        self._has_begun = False
        self._place: str | None = None

    def begin(self, scope: Scope | None, namespace: Sequence[str], has_work: bool) -> None:
        if self._has_begun:
            return
        parent = self.parent
        if not self.outer:
            self._end_pause()
        if self.outer or parent._agent not in (None, self.name):
            self._place = self._place or self._find_place(scope, namespace)
            if not self._begin_child(has_work):
                return
        else:
            parent._expect_sound()
            do(parent, take_block(parent, self.name))
        self._has_begun = True
        if self.block.run > 1 and not self.block._is_replay:
            do(self.block, _acknowledge(self.block))

    def _end_pause(self) -> None:
        pauses, job = _pauses.setdefault(self.parent, _Pauses()), self.parent._job
        if pauses.questions.pop(self._key, None) is not None:
            pauses.apply_to(self.parent)
        if pauses.is_drained and not (job.is_draining or job.has_let_go):
            pauses.is_drained, job.ending = False, None

    def _find_place(self, scope: Scope | None, namespace: Sequence[str]) -> str:
        """What tells this subgraph from its parent's others, in a run that continues from a checkpoint too."""
        if self.prefix is None:
            place = digest([self._key, namespace])
        else:
            # LangGraph numbers a node's subgraphs on through its retries, each of which must find the same steps.
            number = int(namespace[-1]) if namespace and namespace[-1].isdigit() else 0
            if scope and self.outer:
                with scope.lock:
                    self.outer.subgraphs[scope.node] = max(self.outer.subgraphs[scope.node], number + 1)
                number = max(0, number - scope.earlier_subgraphs)
            place = digest([self.name, scope.name if scope else self.prefix, number])
        if scope:
            with scope.lock:
                scope.counts[place] += 1
                return digest([place, scope.counts[place]])
        return place

    def _begin_child(self, has_work: bool) -> bool:
        parent = self.parent
        for attempt in itertools.count():
            task = f"{short_name(f'{parent.task}/{self.name}', 100)}-{digest([self._place, attempt])[:16]}"
            fields = {"title": self.name, "mode": self.name, "profile": "preserve", "join": "parallel"}
            child = Child(parent._channel, parent, {**fields, "child": task})
            child._agent = self.name
            try:
                do(child, child._begin(_records.strand()))
                break
            except Finished:
                # A finished subgraph that runs a node again is another task. One that only gives its state is none.
                if not has_work:
                    return False
            except LedgerError as error:
                if error.code == "over-budget":
                    do(parent, _agents.check_budget(parent))
                raise
        self.block, self.prefix = child, None if self.prefix is None else ""
        (self.outer or self).children.add(task)
        return True

    def expect_running(self) -> None:
        """Callbacks cannot cancel a node, so a subgraph whose task was taken away stops before its next."""
        block = self.block
        block._expect_sound()
        if isinstance(block, Child) and not block._is_replay:
            wake = block._channel.call(*block._own("wait", on=[], timeout_ms=0))["wake"]
            if wake in STOPS:
                raise block._stick(stopped(block.task, wake), block.task)

    def end(self, error: BaseException | None, outputs: object) -> None:
        if not self._has_begun:
            return
        block = self.block
        if isinstance(error, GraphInterrupt):
            self.interrupts, error = error.args[0] if error.args else (), None
        elif isinstance(error, ParentCommand):
            outputs, error = error.args[0], None
        elif isinstance(error, GraphBubbleUp) and not isinstance(error, GraphDrained):
            error = _agents.unknown_ending(block, type(error).__name__)
        is_done = error is None and self.interrupts is None
        if is_done and (block is not self.parent or self.prefix is None and not block._job.is_served):
            written = to_json(outputs, fallback=repr, bytes_mode="base64").decode()[:_RESULT_CHARS_MAX]
            if block.result is None or block.result is _results.get(block):
                block.result = _results[block] = written
        is_driven = self.prefix is not None
        if isinstance(block, Child) and block is not self.parent and is_driven and self.interrupts:
            self.waiting.append((block, self.interrupts))
        elif block is not self.parent:
            if self.interrupts is not None:
                block.suspend("its graph is paused")
            do(block, block._end(error))
        if not self.outer:
            self._end_outermost(error, is_done)

    def _end_outermost(self, error: BaseException | None, is_done: bool) -> None:
        block, pauses = self.parent, _pauses[self.parent]
        children = pauses.children.setdefault(self._key, set())
        children |= self.children
        if isinstance(error, GraphDrained):
            pauses.is_drained = not block._job.ending
            block._job.give_up("release")
        elif self.interrupts is not None and self.prefix is None:
            pauses.questions[self._key] = [each.id for each in self.interrupts]
            pauses.apply_to(block)
            for each in self.interrupts:
                do(block, block._ask_ledger(block._own("ask", **question_of(each))))
        elif is_done:
            # A thread that was given new input has left its paused subgraphs behind.
            for child in pauses.children.pop(self._key) & block._paused:
                block._paused.discard(child)
                with suppress(Finished):
                    block._channel.call("cancel", {"task": child, "reason": "its graph went on without it"})


_results: WeakKeyDictionary[BaseBlock, str] = WeakKeyDictionary()
"""The result that a graph gave each block. A later graph replaces that, and never one that the program set."""


def take_block(block: BaseBlock, agent: str) -> Calls[None]:
    if block._agent is None:
        block._agent = agent
        if agent != UNNAMED and not block._is_replay:
            yield from _agents.name_mode(block, agent)


def _acknowledge(block: BaseBlock) -> Calls[None]:
    """A message that woke a paused graph would otherwise keep it from pausing again."""
    if inbox := (yield from block._ask_ledger(("task", {"task": block.task})))["inbox"]:
        yield from block._ask_ledger(block._own("ack", through=inbox[-1]["n"]))

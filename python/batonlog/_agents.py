"""What the adapters share: an agent's run as a block."""

import hashlib
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

from . import _block
from ._aio_block import Block
from ._block import BaseBlock
from ._channel import Fields


def child_fields(parent: BaseBlock, call: str, agent: str | None, given: object) -> tuple[str, Fields]:
    """A sub-agent's identity, and what makes its task.

    The key is the tool call's id, told apart by all that a model might reuse that id with.
    """
    identity = json.dumps([parent.task, call, agent, given], default=str)
    digest = hashlib.sha256(f"{identity}{parent._calls[identity]}".encode()).hexdigest()[:24]
    parent._calls[identity] += 1
    label = "".join(filter(str.isprintable, call))[:48]
    return identity, {"key": f"{label}:{digest}", "title": agent, "data": {"call": call}, "join": "parallel"}


@asynccontextmanager
async def sub_agent(
    parent: BaseBlock, call: str, agent: str | None, given: object, cancel: Callable[[], object] | None = None
) -> AsyncIterator[Block]:
    """Raises `Finished` for a sub-agent that an earlier run saw to its end."""
    identity, fields = child_fields(parent, call, agent, given)
    block = Block(parent._channel, parent, fields)
    block._cancel = cancel
    async with block:
        await _block.arun(block._channel, begin(block))
        yield block
    if block._is_paused:
        # The same call comes again once it is approved.
        parent._calls[identity] -= 1


def begin(block: BaseBlock) -> _block.Steps[None]:
    """The messages that a resumed task has were sent to wake it. The agent gets its answer from its framework."""
    block._suspension = None
    is_first, block._is_agent = not block._is_agent, True
    if is_first and block.run > 1 and (messages := (yield "task", {"task": block.task})["messages"]):
        yield block._own("ack", messages=messages[-1]["n"])


def pause(block: BaseBlock, calls: Mapping[str, str]) -> None:
    """The run waits on these tool calls, by id. Those that a child waits on are the child's to give as a reason."""
    theirs = set().union(*block._paused.values())
    if own := [name for call, name in calls.items() if call not in theirs]:
        block.suspend(f"waiting for {', '.join(own)}"[:1000])


def answer(block: BaseBlock, result: str | None) -> None:
    """The run has its final output, so it waits on no child any more."""
    block.result = result
    block._paused.clear()


def charge(block: BaseBlock, model: str | None, **spent: float | None) -> tuple[str, Fields]:
    return "charge", {"task": block.task, "model": model or None, **spent}

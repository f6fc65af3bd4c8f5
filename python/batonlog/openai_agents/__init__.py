"""Records the OpenAI Agents SDK's agents: inside a block, `run` and `run_streamed` take the place of `Runner`'s."""

from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Any

from agents import Agent, Runner, RunResult, RunResultStreaming, StreamEvent

from .. import _block
from .._errors import LedgerError
from . import _hooks
from ._recording import Call, Price, calling

__all__ = ["Price", "run", "run_streamed"]

_hooks.install()


async def run(agent: Agent[Any], input: Any, *, price: Price | None = None, **options: Any) -> RunResult:
    """`Runner.run` as the work of the current block. Every agent that runs inside it becomes a child.

    Args:
        price: Gives the dollars of one request from its model's name and its usage, or None for the list price.
    """
    if _block.current() is None:
        return await Runner.run(agent, input, **options)
    with calling(Call(price)):
        return await Runner.run(agent, input, **options)


def run_streamed(
    agent: Agent[Any], input: Any, *, price: Price | None = None, **options: Any
) -> RunResultStreaming:
    """`Runner.run_streamed`, recorded as `run` is. The block fails if the stream is dropped or cancelled."""
    block = _block.current()
    if block is None:
        return Runner.run_streamed(agent, input, **options)
    message = f"the stream of the agent {agent.name} was dropped or cancelled before its end"
    hint = "Read `stream_events()` to its end inside the block."
    unfinished = LedgerError("unknown-ending", message, hint, task=block.task)

    def settle() -> None:
        with suppress(ValueError):
            block._unfinished.remove(unfinished)

    with calling(Call(price)):
        result = Runner.run_streamed(agent, input, **options)
    block._unfinished.append(unfinished)
    events: Any = result.stream_events
    assert result.run_loop_task
    result.run_loop_task.add_done_callback(
        lambda loop: None if loop.cancelled() or loop.exception() or _hooks.is_cancelled(result) else settle()
    )

    async def stream_events() -> AsyncIterator[StreamEvent]:
        try:
            async with aclosing(events()) as stream:
                async for event in stream:
                    yield event
        except Exception:
            # The program has been told of this failure, and may go on past it.
            settle()
            raise

    vars(result)["stream_events"] = stream_events
    return result

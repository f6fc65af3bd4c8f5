"""Records Pydantic AI's agents: `Agent(..., capabilities=[Recorded()])`, run inside a block."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Union

from pydantic import TypeAdapter
from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import RunCancelled, ToolFailed
from pydantic_ai.messages import ModelResponse, ToolCallPart, UserPromptPart
from pydantic_core import to_json

from . import _agents, _block
from ._aio_block import Block
from ._errors import Finished, LedgerError, Stopped

__all__ = ["Recorded"]


@dataclass
class _Call:
    """A tool call that is being run, and the sub-agents that it has begun."""

    block: _block.BaseBlock
    id: str
    children: list[Block] = field(default_factory=list)


_call: ContextVar[_Call | None] = ContextVar("call", default=None)


@dataclass
class Recorded(AbstractCapability[Any]):
    """Makes a run the work of the current block, or its child if a tool of another recorded agent began it.

    Outside any block it does nothing.
    """

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> AgentRunResult[Any]:
        block, call = _block.current(), _call.get()
        if block is None:
            result: AgentRunResult[Any] = await handler()
            return result
        if call is None or call.block is not block:
            await _block.arun(block._channel, _agents.begin(block))
            return _settle(block, await handler())
        name = ctx.agent.name if ctx.agent else None
        try:
            async with _agents.sub_agent(block, call.id, name, _prompt(ctx), ctx.cancel) as child:
                call.children.append(child)
                child._holds = {call.id}
                result = _settle(child, await handler())
                if not isinstance(result.output, str | DeferredToolRequests):
                    data = {"call": call.id, "json": True}
                    await child._channel.acall("annotate", {"task": child.task, "data": data})
                return result
        except Finished as earlier:
            if earlier.outcome != "success" or earlier.task not in block._children:
                raise
            return AgentRunResult(_output(ctx, earlier))

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        block = _block.current()
        if block is None:
            return await handler(args)
        running = _Call(block, call.tool_call_id)
        token = _call.set(running)
        try:
            return await handler(args)
        except RunCancelled:
            stop = next((child._stop for child in running.children if child._stop), None)
            if stop is None:
                raise
            raise ToolFailed(stop.message) from stop
        except LedgerError as error:
            if not (isinstance(error, Stopped | Finished) or error.code == "over-budget"):
                raise
            # The model is told, and may answer without that sub-agent.
            raise ToolFailed(getattr(error, "result", None) or error.message) from error
        finally:
            _call.reset(token)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: Any, response: ModelResponse
    ) -> ModelResponse:
        if block := _block.current():
            usage = response.usage
            charge = _agents.charge(
                block,
                response.model_name,
                usd=_price(response),
                tokens_in=usage.input_tokens,
                tokens_out=usage.output_tokens,
                tokens_cached=usage.cache_read_tokens,
            )
            await block._channel.acall(*charge)
        return response


def _settle(block: _block.BaseBlock, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
    output = result.output
    if isinstance(output, DeferredToolRequests):
        _agents.pause(
            block, {call.tool_call_id: call.tool_name for call in [*output.approvals, *output.calls]}
        )
    else:
        _agents.answer(block, output if isinstance(output, str) else to_json(output, fallback=repr).decode())
    return result


def _prompt(ctx: RunContext[Any]) -> str:
    """What the run was asked, which a run that continues after an approval has only in its history."""
    asked = [part.content for each in ctx.messages for part in each.parts if isinstance(part, UserPromptPart)]
    prompt = ctx.prompt if ctx.prompt is not None or not asked else asked[-1]
    return to_json(prompt, fallback=repr, bytes_mode="base64").decode()


def _output(ctx: RunContext[Any], earlier: Finished) -> Any:
    """The output of an earlier run, as one of the agent's own output types."""
    if not (isinstance(earlier.data, dict) and earlier.data.get("json")):
        return earlier.result
    kinds, specs = [], [ctx.agent.output_type if ctx.agent else str]
    while specs:
        spec: Any = specs.pop(0)
        inner = (
            spec
            if isinstance(spec, list | tuple)
            else getattr(spec, "outputs", getattr(spec, "output", None))
        )
        if inner is not None and not isinstance(spec, type):
            specs.extend(inner if isinstance(inner, list | tuple) else [inner])
        elif spec is not DeferredToolRequests:
            kinds.append(getattr(spec, "__annotations__", {}).get("return", spec))
    any_of: Any = Union[tuple(kinds)]  # noqa: UP007 - made at run time
    return TypeAdapter(any_of).validate_json(earlier.result or "null")


def _price(response: ModelResponse) -> float | None:
    if response.usage.cost is not None:
        return float(response.usage.cost)
    try:
        return float(response.cost().total_price) if response.model_name else None
    except (LookupError, ValueError):
        return None

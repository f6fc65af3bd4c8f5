"""Pydantic AI's tool calls, and its other durable operations, as steps."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import AbstractToolset, RunContext, RunUsage, ToolsetTool, WrapperToolset
from pydantic_ai.durable_exec import (
    JSON_CODEC,
    CallToolResult,
    CapabilityOperationId,
    DurableOperationId,
    JournalCallableOperationBackend,
    RoleBasedOperationConfig,
    ToolsetCallToolId,
)
from pydantic_ai.durable_exec._toolset import unwrap_tool_call_result, wrap_tool_call_result
from pydantic_ai.exceptions import ToolFailed

from ._block import BaseBlock
from ._errors import Finished, LedgerError, Stopped
from ._pydantic_run import Recording, recording

Body = Callable[[], Awaitable[Any]]

_USAGE = TypeAdapter(RunUsage)

sub_agents: ContextVar[list[BaseBlock] | None] = ContextVar("sub-agents", default=None)
"""The children that the running tool call has begun."""


class Backend(JournalCallableOperationBackend[None]):
    def __init__(self) -> None:
        config = RoleBasedOperationConfig(model=None, event=None, capability=None, tool=None)
        super().__init__(agent_name="", config=config)

    async def execute(
        self,
        *,
        operation_id: DurableOperationId,
        name: str,
        body: Body,
        cache_key: tuple[object, ...],
        config: None,
    ) -> object:
        now = recording.get()
        ctx = next((each for each in cache_key if isinstance(each, RunContext)), None)
        if now is None or (ctx and ctx.run_id != now.run_id):
            return await body()
        if ctx and isinstance(operation_id, ToolsetCallToolId):
            return await _call_tool(now, ctx, body)
        has_run = False

        async def operate() -> object:
            nonlocal has_run
            has_run = True
            value = await body()
            await now.charge_unrecorded_agents()
            return value

        value = await now.run.tool(now.numbered(f"{name.removeprefix('__')}{_place(ctx)}"), operate)
        if isinstance(operation_id, CapabilityOperationId) and not has_run and "usage_delta" in value:
            # The framework counts this usage again, and an earlier run has charged it.
            now.tally.add(_USAGE.validate_python(value["usage_delta"]))
        return value


def _place(ctx: RunContext[Any] | None) -> str:
    """Where in its run an operation is. A call's id comes from the recorded response, so every run has the same."""
    return f" {ctx.run_step} {ctx.tool_call_id or ''}".rstrip() if ctx else ""


async def _call_tool(now: Recording, ctx: RunContext[Any], body: Body) -> Any:
    async def call() -> Any:
        children: list[BaseBlock] = []
        token = sub_agents.set(children)
        try:
            result = await body()
        except LedgerError as error:
            is_of_child = isinstance(error, Stopped | Finished) or error.code == "over-budget"
            if now.run.block._error or not is_of_child:
                raise
            # The model is told, and may answer without that sub-agent.
            raise ToolFailed(getattr(error, "result", None) or error.message) from error
        finally:
            sub_agents.reset(token)
            await now.charge_unrecorded_agents()
        if result["kind"] == "run_cancelled":
            for child in children:
                if stop := getattr(child, "_stop", None):
                    raise ToolFailed(stop.message) from stop
        return result

    name, once = f"tool {ctx.tool_name}{_place(ctx)}", ctx.tool_call_approved
    # One approval allows one call, so a repeat of an approved call is the same step.
    result = await now.run.tool(f"{name} approved" if once else now.numbered(name), call, once=once)
    try:
        JSON_CODEC.load(CallToolResult, result)
    except ValidationError:
        if not once:
            raise now.run.unfit(f"the recorded result of the tool {ctx.tool_name} cannot be read") from None
        # A person has settled a call that was in doubt, and gave its plain result.
        return {"kind": "tool_return", "result": result}
    return result


@dataclass
class RecordedToolset(WrapperToolset[Any]):
    """Records the calls of a kind of toolset that the framework has no durable form of."""

    def visit_and_replace(
        self, visitor: Callable[[AbstractToolset[Any]], AbstractToolset[Any]]
    ) -> AbstractToolset[Any]:
        return self

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        async def body() -> Any:
            result = await wrap_tool_call_result(self.wrapped.call_tool(name, tool_args, ctx, tool))
            return JSON_CODEC.dump(CallToolResult, result)

        now = recording.get()
        result = await (_call_tool(now, ctx, body) if now else body())
        return unwrap_tool_call_result(JSON_CODEC.load(CallToolResult, result))

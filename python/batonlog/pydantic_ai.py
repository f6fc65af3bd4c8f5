"""Makes Pydantic AI's agents durable: `Agent(..., capabilities=[Recorded()])`, run inside a block."""

import asyncio
from contextlib import suppress
from copy import copy
from typing import Any

from pydantic_ai import (
    AbstractToolset,
    AgentRunResult,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    RunContext,
    ToolCallPart,
    ToolDefinition,
    ToolDenied,
    UserError,
)
from pydantic_ai._run_context import _IN_DURABLE_UNIT
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, CombinedCapability
from pydantic_ai.durable_exec import JSON_CODEC, BaseDurabilityCapability, DurabilityEngineSpec
from pydantic_ai.models import Model, ModelRequestContext
from pydantic_core import to_jsonable_python

from . import _agents, _block, _pydantic_unrecorded
from ._pydantic_costs import Price, Tally
from ._pydantic_model import RecordedModel
from ._pydantic_run import Recording, recording
from ._pydantic_tools import Backend, RecordedToolset, sub_agents

__all__ = ["Recorded"]

_UNNAMED = "agent"

_pydantic_unrecorded.install()


class Recorded(BaseDurabilityCapability[Any]):
    """Makes a run the work of the current block, or its child if a tool of another recorded agent began it.

    Model requests and tool calls are steps, and approvals are questions. Outside any block it does nothing.

    Args:
        price: Gives the dollars for a model's name and a response's usage, or None for the published price.
    """

    engine_spec = DurabilityEngineSpec(
        engine_name="batonlog",
        durable_unit_noun="step",
        durable_container_noun="block",
        codec=JSON_CODEC,
        accepts_cancellation_token=True,
    )

    def __init__(self, *, price: Price | None = None) -> None:
        super().__init__()
        self._price = price

    @property
    def in_durable_context(self) -> bool:
        return _block.current() is not None

    def get_durable_operation_backend(self) -> Backend:
        return Backend()

    def for_agent(self, agent: AbstractAgent[Any, Any]) -> AbstractCapability[Any]:
        named = copy(self)
        named.name = agent.name or _UNNAMED
        return CombinedCapability([_AddedToolsets(named), BaseDurabilityCapability.for_agent(named, agent)])

    # The stock engine's units may run in another process, so it wants each model and toolset registered under an id.
    # A step runs where its agent does, and needs neither.

    def _bind_models(self, agent: AbstractAgent[Any, Any]) -> None:
        if agent.model is not None:
            super()._bind_models(agent)

    def _register_toolsets(self, agent: AbstractAgent[Any, Any]) -> None:
        pass

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        return toolset.visit_and_replace(self._record_toolset) if self.in_durable_context else None

    def _record_toolset(self, leaf: AbstractToolset[Any]) -> AbstractToolset[Any]:
        if isinstance(leaf, ExternalToolset):
            return leaf
        return self._wrap_leaf_toolset(leaf) or RecordedToolset(leaf)

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: Any
    ) -> Any:
        return await handler(request_context)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        return request_context

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        return request_context

    def get_wrapper_model(self, model: Model) -> Model | None:
        now = recording.get()
        return RecordedModel(model, now) if now and self.in_durable_context else None

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> AgentRunResult[Any]:
        block, outer = _block.current(), recording.get()
        if block is None:
            return await super().wrap_run(ctx, handler=handler)
        name = (ctx.agent and ctx.agent.name) or _UNNAMED
        async with _agents.agent_run(block, name, _given(ctx), ctx.cancel) as run:
            if run.is_child and (children := sub_agents.get()) is not None:
                children.append(run.block)
            tally = outer.tally if outer and outer.tally.usage is ctx.usage else Tally(ctx.usage)
            now = Recording(run, ctx.run_id, self._price, tally)
            # A sub-agent has steps of its own, though it runs inside its caller's.
            token, unit_token = recording.set(now), _IN_DURABLE_UNIT.set(False)
            try:
                result = await super().wrap_run(ctx, handler=handler)
            finally:
                recording.reset(token)
                _IN_DURABLE_UNIT.reset(unit_token)
            await now.charge_unrecorded_agents()
            if isinstance(result.output, DeferredToolRequests):
                raise _agents.unknown_ending(run.block, "it left tool calls waiting")
            run.block.result = _plain(result.output)
            return result

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any, handler: Any
    ) -> Any:
        if self.in_durable_context and ctx.tool_call_approved and tool_def.durable is False:
            raise UserError(
                f"The tool {call.tool_name} needs an approval, but would run again each time the job does. "
                "Remove its `durable=False`."
            )
        return await super().wrap_tool_execute(ctx, call=call, tool_def=tool_def, args=args, handler=handler)

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        now = recording.get()
        if now is None or not self.in_durable_context:
            return None
        approvals: dict[str, Any] = {}
        calls: dict[str, Any] = {}

        def question(kind: str, call: ToolCallPart) -> str:
            return now.numbered(f"{kind} {call.tool_name} {ctx.run_step} {call.tool_call_id}")

        async def approve(call: ToolCallPart) -> None:
            refusal = await now.run.refusal(question("approve", call), call.tool_name, call.args_as_dict())
            approvals[call.tool_call_id] = True if refusal is None else ToolDenied(refusal)

        async def await_result(call: ToolCallPart) -> None:
            data = {"tool": call.tool_name, "arguments": call.args_as_dict()}
            if metadata := requests.metadata.get(call.tool_call_id):
                data["metadata"] = _plain(metadata)
            text = f"What is the result of {call.tool_name}?"
            calls[call.tool_call_id] = await now.run.ask(question("result of", call), text, data)

        # All are asked at once, so that a person sees them together.
        asking = [
            asyncio.ensure_future(each)
            for each in [*map(approve, requests.approvals), *map(await_result, requests.calls)]
        ]
        try:
            await asyncio.gather(*asking)
        finally:
            for each in asking:
                if not each.done():
                    each.cancel()
                    with suppress(asyncio.CancelledError):
                        await each
        return requests.build_results(approvals=approvals, calls=calls)


class _AddedToolsets(AbstractCapability[Any]):
    """Records the toolsets that other capabilities add around the agent's own, where `Recorded` does not see them."""

    def __init__(self, engine: Recorded) -> None:
        self._engine = engine

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        return self._engine.get_wrapper_toolset(toolset)


def _plain(value: object) -> Any:
    return to_jsonable_python(value, fallback=repr, bytes_mode="base64", inf_nan_mode="strings")


def _given(ctx: RunContext[Any]) -> object:
    """The prompt and the history, without the times and ids that are new in each run of the job."""
    history = [
        [part.part_kind, *(getattr(part, name, None) for name in ("tool_name", "content", "args"))]
        for message in ctx.messages
        for part in message.parts
    ]
    return _plain([ctx.prompt, history])

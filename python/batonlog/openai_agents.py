"""Records the OpenAI Agents SDK's agents: `await run(agent, input)` in place of `Runner.run`, inside a block.

Hooks alone cannot do it. A sub-agent does not inherit its run's, they do not give the id of the call that began it,
its failure reaches them as a string, and a pause returns normally. So each `as_tool` is wrapped.
"""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from agents import Agent, AgentHooks, FunctionTool, ModelResponse, RunConfig, Runner, RunResult, Usage
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.models import get_default_model
from agents.tool_context import ToolContext
from pydantic_core import to_json

from . import _agents, _block
from ._errors import Finished, LedgerError

__all__ = ["run"]

Price = Callable[[str, Usage], float | None]

_run: ContextVar[tuple[Price | None, RunConfig | None] | None] = ContextVar("run", default=None)


async def run(agent: Agent[Any], input: Any, *, price: Price | None = None, **options: Any) -> RunResult:
    """`Runner.run` as the work of the current block. Agents that are used as tools become its children.

    The SDK knows no prices: `price(model, usage)` gives the dollars of one request.
    """
    block = _block.current()
    if block is None:
        return await Runner.run(agent, input, **options)
    _prepare(agent)
    await _block.arun(block._channel, _agents.begin(block))
    token = _run.set((price, options.get("run_config")))
    try:
        result = await Runner.run(agent, input, **options)
    finally:
        _run.reset(token)
    _settle(block, result.interruptions, result.final_output)
    return result


def _prepare(first: Agent[Any]) -> None:
    """Adds to every agent that this one can reach. The additions do nothing outside `run`."""
    agents: list[object] = [first]
    seen = set()
    while agents:
        agent = agents.pop()
        if not isinstance(agent, Agent) or id(agent) in seen:
            continue
        seen.add(id(agent))
        if not isinstance(agent.hooks, _Charging):
            agent.hooks = _Charging(agent.hooks)
        for handoff in agent.handoffs:
            target = getattr(handoff, "_agent_ref", None)
            agents.append(target() if target else handoff)
        for tool in agent.tools:
            if isinstance(tool, FunctionTool) and (inner := tool._agent_instance):
                agents.append(inner)
                # Beneath the SDK's own wrapper, which turns an exception into a string.
                invoker: Any = tool.on_invoke_tool
                if not hasattr(invoker._invoke_tool_impl, "is_recorded"):
                    invoker._invoke_tool_impl = _as_child(invoker._invoke_tool_impl, inner.name)


def _as_child(invoke: Any, name: str) -> Any:
    @functools.wraps(invoke)
    async def recorded(context: ToolContext[Any], arguments: str) -> Any:
        parent = _block.current()
        if parent is None or _run.get() is None:
            return await invoke(context, arguments)
        try:
            async with _agents.sub_agent(parent, context.tool_call_id, name, arguments) as child:
                output = await invoke(context, arguments)
                scope = get_agent_tool_state_scope(context)
                paused = context.tool_call and peek_agent_tool_run_result(context.tool_call, scope_id=scope)
                _settle(child, paused.interruptions if paused else [], output)
                return output
        except Finished as earlier:
            if earlier.outcome != "success":
                raise
            return earlier.result
        except LedgerError as error:
            if error.code != "over-budget":
                raise
            # The model is told, and may answer without that sub-agent.
            return error.message

    vars(recorded)["is_recorded"] = True
    return recorded


def _settle(block: _block.BaseBlock, interruptions: list[Any], output: object) -> None:
    if interruptions:
        calls = {each.call_id: each.name or "a tool" for each in interruptions}
        block._holds = set(calls)
        _agents.pause(block, calls)
    else:
        _agents.answer(block, output if isinstance(output, str) else to_json(output, fallback=str).decode())


class _Charging(AgentHooks[Any]):
    """Charges each request, and passes everything on to the agent's own hooks."""

    def __init__(self, own: Any) -> None:
        self._own = own or AgentHooks()
        for name in dir(AgentHooks):
            if name.startswith("on_") and name != "on_llm_end":
                setattr(self, name, getattr(self._own, name))

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        if (block := _block.current()) and (running := _run.get()):
            (price, config), usage = running, response.usage
            model = getattr(config, "model", None) or agent.model or get_default_model()
            name = model if isinstance(model, str) else str(getattr(model, "model", type(model).__name__))
            charge = _agents.charge(
                block,
                name,
                usd=price(name, usage) if price else None,
                tokens_in=usage.input_tokens,
                tokens_out=usage.output_tokens,
                tokens_cached=usage.input_tokens_details.cached_tokens,
            )
            await block._channel.acall(*charge)
        await self._own.on_llm_end(context, agent, response)

"""Where the adapter enters the SDK. Each hook passes straight through unless `run` or `run_streamed` encloses it.
Those that charge also work anywhere else in a block.

No public interface reaches an agent inside a tool or a guardrail, or a model that a `RunConfig` chooses.
"""

import asyncio
import functools
import importlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from agents import Agent, RunResultStreaming, RunState
from agents.run_internal.run_steps import QueueCompleteSentinel
from pydantic_core import to_jsonable_python

from .. import _agents, _block
from . import _models, _sessions, _tools
from ._recording import Call, calling, current, unrecordable


def is_cancelled(result: RunResultStreaming) -> bool:
    return result._cancel_mode != "none"


@asynccontextmanager
async def _recorded(agent: Agent[Any], given: Any, options: dict[str, Any]) -> AsyncIterator[_agents.Run]:
    """Records one run, and puts a recorded session in `options`."""
    block = _block.current()
    assert block
    is_resumed = isinstance(given, RunState) or options.get("is_resumed_state")
    identity = None if is_resumed else to_jsonable_python(given, fallback=str)
    async with _agents.agent_run(block, agent.name, identity) as run:
        if is_resumed:
            hint = "Give the first input again: the run goes on from its steps. Approve with `answer`."
            raise unrecordable(run, "a run from a `RunState`", hint)
        config = options.get("run_config")
        for name in ("input_queue", "sandbox"):
            if (config.get(name) if isinstance(config, dict) else getattr(config, name, None)) is not None:
                raise unrecordable(run, f"a run with `{name}`", "Use `Runner.run` in a step of your own.")
        if options.get("session") is not None:
            options["session"] = _sessions.RecordedSession(run, options["session"])
        with calling(Call(None, run)):
            yield run


def _conclude(run: _agents.Run, result: Any) -> None:
    run.block._expect_sound()
    if result.interruptions:
        names = ", ".join(str(each.name) for each in result.interruptions)
        raise _agents.unknown_ending(run.block, f"it waits for an approval of {names}, not a function tool")
    if reason := result.checkpoint_reason:
        raise _agents.unknown_ending(run.block, f"its model paused it ({reason})")
    run.block.result = to_jsonable_python(result.final_output, fallback=str, inf_nan_mode="strings")


async def _run(_: Call, original: Any, runner: Any, starting_agent: Any, input: Any, **options: Any) -> Any:
    if _block.current() is None:
        with calling(None):
            return await original(runner, starting_agent, input, **options)
    async with _recorded(starting_agent, input, options) as run:
        result = await original(runner, starting_agent, input, **options)
        _conclude(run, result)
    return result


async def _stream(_: Call, original: Any, **options: Any) -> None:
    if _block.current() is None:
        with calling(None):
            await original(**options)
        return
    result, has_begun = options["streamed_result"], False
    try:
        async with _recorded(options["starting_agent"], options["starting_input"], options) as run:
            has_begun = True
            await original(**options)
            if guardrails := result._input_guardrails_task:
                await asyncio.wait([guardrails])
            # The loop returns quietly from some failures, and leaves them for the stream's reader to find.
            result._check_errors()
            if result._stored_exception:
                raise result._stored_exception
            if is_cancelled(result):
                raise asyncio.CancelledError
            _conclude(run, result)
    finally:
        if not has_begun:
            result._event_queue.put_nowait(QueueCompleteSentinel())


HOOKS: dict[str, Callable[..., Any]] = {
    "agents.run:AgentRunner.run": _run,
    "agents.run:start_streaming": _stream,
    "agents.run_internal.run_loop:get_model": _models.get_model,
    "agents.models.openai_chatcompletions:OpenAIChatCompletionsModel._fetch_response": _models.fetch,
    "agents.models.openai_responses:OpenAIResponsesModel._fetch_response": _models.fetch,
    "agents.models.chatcmpl_stream_handler:StreamingState.track_response_model": _models.watch_chunks,
    "agents.run_internal.tool_execution:_invoke_function_tool_with_metadata": _tools.invoke,
    "agents.run_internal.tool_execution:_FunctionToolBatchExecutor._maybe_execute_tool_approval": _tools.approve,
}


_CHARGING = (_models.get_model, _models.fetch, _models.watch_chunks)


def find(place: str) -> tuple[Any, str]:
    """The module or class that holds a hooked function, and the function's name."""
    module, _, path = place.partition(":")
    *owners, name = path.split(".")
    return functools.reduce(getattr, owners, importlib.import_module(module)), name


def install() -> None:
    try:
        found = [(*find(place), hook) for place, hook in HOOKS.items()]
        hooked = [(owner, name, _hooked(getattr(owner, name), hook)) for owner, name, hook in found]
    except (ImportError, AttributeError) as error:
        raise ImportError(f"batonlog needs openai-agents 0.30, and this release differs: {error}") from error
    for owner, name, function in hooked:
        setattr(owner, name, function)


def _hooked(original: Any, hook: Callable[..., Any]) -> Any:
    @functools.wraps(original)
    def function(*arguments: Any, **options: Any) -> Any:
        call = current.get() or (Call(None) if hook in _CHARGING and _block.current() else None)
        return hook(call, original, *arguments, **options) if call else original(*arguments, **options)

    return function

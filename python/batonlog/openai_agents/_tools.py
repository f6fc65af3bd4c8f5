"""Function tools, which include agents and MCP servers' tools: their calls as steps, their approvals as questions."""

import functools
import json
import sys
from contextlib import suppress
from typing import Any

from agents import FunctionTool, ToolApprovalItem
from agents.tool import _FunctionToolInvocationResult
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python

from ._recording import Call


async def approve(call: Call, original: Any, executor: Any, **options: Any) -> Any:
    """Where the SDK would interrupt its run, asks a question, and has the SDK decide again with the answer."""
    result = await original(executor, **options)
    if not (call.run and result and isinstance(result.run_item, ToolApprovalItem)):
        return result
    tool, asked = options["func_tool"].name, options["tool_call"]
    arguments = asked.arguments
    with suppress(ValueError):
        arguments = json.loads(arguments, parse_constant=str)
    refusal = await call.run.refusal(f"{tool} {asked.call_id}", tool, arguments)
    if refusal is None:
        call.approved.add(asked.call_id)
        executor.context_wrapper.approve_tool(result.run_item)
    else:
        executor.context_wrapper.reject_tool(result.run_item, rejection_message=refusal)
    return await original(executor, **options)


async def invoke(call: Call, original: Any, **options: Any) -> Any:
    """The step is around the SDK's handling of errors and timeouts, so it records what the model was told."""
    if not call.run:
        return await original(**options)
    tool, call_id = options["function_tool"], options["context"].tool_call_id

    async def work() -> Any:
        result = await original(**options)
        return {"is_error": result.is_sdk_generated_error, "output": _pack(tool, result.output)}

    # An agent's own steps say how far it got, so its tool is never in doubt.
    once = call_id in call.approved and not tool._is_agent_tool
    value = await call.run.tool(f"{tool.name} {call_id}", work, once=once)
    if not (isinstance(value, dict) and value.keys() == {"is_error", "output"}):
        # A person has settled a call that was in doubt.
        return _FunctionToolInvocationResult(
            "The call was made, and its result was lost." if value is None else value
        )
    try:
        output = _unpack(value["output"])
    except (LookupError, AttributeError, ValueError) as why:
        raise call.run.unfit(f"the result of its tool {tool.name} cannot be made again: {why}") from None
    return _FunctionToolInvocationResult(output, is_sdk_generated_error=value["is_error"])


def _pack(tool: FunctionTool, output: Any) -> Any:
    """A result with its class. One that cannot be made again exactly is kept as what the model would be told."""
    with suppress(Exception):
        if json.loads(json.dumps(output, allow_nan=False)) == output:
            return {"json": output}
    with suppress(Exception):
        packed = {"list": [_pack_one(each) for each in output]} if type(output) is list else _pack_one(output)
        if _unpack(json.loads(json.dumps(packed, allow_nan=False))) == output:
            return packed
    return {"json": to_jsonable_python(output, fallback=str) if tool.output_json_schema else str(output)}


def _pack_one(value: Any) -> Any:
    kind = type(value)
    plain = TypeAdapter(kind).dump_python(value, mode="json", by_alias=True)
    return {"class": [kind.__module__, kind.__qualname__], "json": plain}


def _unpack(packed: Any) -> Any:
    return [_unpack_one(each) for each in packed["list"]] if "list" in packed else _unpack_one(packed)


def _unpack_one(packed: Any) -> Any:
    if "class" not in packed:
        return packed["json"]
    return TypeAdapter(_find_class(*packed["class"])).validate_json(json.dumps(packed["json"]))


def _find_class(module: str, name: str) -> Any:
    """Nothing is imported to find it."""
    if "<locals>" not in name:
        return functools.reduce(getattr, name.split("."), sys.modules[module])
    kinds: list[type] = [BaseModel]
    for kind in kinds:
        if (kind.__module__, kind.__qualname__) == (module, name):
            return kind
        # The newest first, since a class that a function defines is a new one in each call.
        kinds.extend(reversed(kind.__subclasses__()))
    raise LookupError(f"the program has no class {module}.{name}")

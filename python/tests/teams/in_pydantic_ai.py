from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, RequestUsage, Tool
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.tools import DeferredToolResults

from batonlog.pydantic_ai import Recorded

from . import HELPERS, TOKENS_IN, TOKENS_OUT, USD, Play, said


class Report(BaseModel):
    """What `right` answers with, so that a rerun has a type to bring back."""

    text: str


def agent(play: Play, name: str) -> Agent[None, Any]:
    async def model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        usage = RequestUsage(input_tokens=TOKENS_IN, output_tokens=TOKENS_OUT, cost=Decimal(USD))
        heard = [
            str(part.content) for each in messages for part in each.parts if isinstance(part, ToolReturnPart)
        ]
        if not heard:
            await play.begin(name)
            if calls := [ToolCallPart(tool.name, {}, f"call-{tool.name}") for tool in info.function_tools]:
                return ModelResponse(calls, usage=usage)
        text = said(name, heard)
        if info.output_tools:
            return ModelResponse([ToolCallPart(info.output_tools[0].name, {"text": text})], usage=usage)
        return ModelResponse([TextPart(text)], usage=usage)

    def helper(name: str) -> Tool[None]:
        async def ask() -> str:
            try:
                output = await converse(play, name)
            except ConnectionError as error:
                raise ToolFailed("it failed") from error
            if isinstance(output, DeferredToolRequests):
                raise ApprovalRequired
            return str(output.text if name == "right" else output)

        return Tool(ask, name=name)

    async def deploy() -> str:
        play.note("deploy")
        return "deployed"

    tools = [helper(each) for each in HELPERS[name]]
    tools += [Tool(deploy, requires_approval=play.twist == "approval")] if name == "leaf" else []
    outputs: list[Any] = [Report if name == "right" else str, DeferredToolRequests]
    scripted = FunctionModel(model, model_name="scripted")
    return Agent(scripted, name=name, tools=tools, output_type=outputs, capabilities=[Recorded()])


async def converse(play: Play, name: str) -> Any:
    """Runs an agent, or approves all that it was waiting for."""
    saved = play.saved.with_suffix(f".{name}")
    if saved.exists():
        history = ModelMessagesTypeAdapter.validate_json(saved.read_bytes())
        waiting = "deploy" if name == "leaf" else HELPERS[name][0]
        approved = DeferredToolResults(approvals={f"call-{waiting}": True})
        result = await agent(play, name).run(message_history=history, deferred_tool_results=approved)
    else:
        result = await agent(play, name).run("go")
    if isinstance(result.output, DeferredToolRequests):
        saved.write_bytes(result.all_messages_json())
    return result.output


async def run(play: Play) -> None:
    await converse(play, "boss")

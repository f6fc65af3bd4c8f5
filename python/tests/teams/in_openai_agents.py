from typing import Any

from agents import Agent, RunState, Tool, Usage, function_tool, set_tracing_disabled
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call

from batonlog import openai_agents

from . import HELPERS, TOKENS_IN, TOKENS_OUT, USD, Play, said

set_tracing_disabled(True)


class Scripted(ScriptedModel):
    model = "scripted"


def agent(play: Play, name: str) -> Agent[None]:
    async def respond(call: ModelCall) -> ModelStep:
        usage = Usage(requests=1, input_tokens=TOKENS_IN, output_tokens=TOKENS_OUT)
        items: Any = call.input
        heard = [item["output"] for item in items if item.get("type") == "function_call_output"]
        if not heard:
            await play.begin(name)
            given = {} if name == "leaf" else {"input": "go"}
            if calls := [function_call(tool.name, given, call_id=f"call-{tool.name}") for tool in call.tools]:
                return ModelStep(output=calls, usage=usage)
        return ModelStep(output=[assistant_message(said(name, heard))], usage=usage)

    @function_tool(needs_approval=play.twist == "approval")
    async def deploy() -> str:
        play.note("deploy")
        return "deployed"

    tools: list[Tool] = [agent(play, each).as_tool(each, "Helps.") for each in HELPERS[name]]
    model = Scripted([ModelStep.respond(respond)] * 2)
    return Agent(name, model=model, tools=[deploy] if name == "leaf" else tools)


async def run(play: Play) -> None:
    boss = agent(play, "boss")
    given: Any = "go"
    if play.saved.exists():
        given = await RunState.from_string(boss, play.saved.read_text())
        for waiting in given.get_interruptions():
            given.approve(waiting)
    result = await openai_agents.run(boss, given, price=lambda model, usage: USD)
    if result.interruptions:
        play.saved.write_text(result.to_state().to_string())

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import provider
from openai import AsyncOpenAI
from pydantic_ai import Agent, Tool
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from batonlog.pydantic_ai import Recorded


def model_at(url: str, name: str = provider.MODEL) -> OpenAIChatModel:
    client = AsyncOpenAI(base_url=url, api_key="none", max_retries=0)
    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client))


def agent(model: Any, name: str, *tools: Any, **options: Any) -> Agent[Any, Any]:
    options.setdefault("capabilities", [Recorded()])
    return Agent(model, name=name, instructions=name, tools=tools, **options)


def as_tool(helper: Agent[Any, Any], is_streamed: bool = False) -> Tool[Any]:
    async def ask() -> Any:
        if not is_streamed:
            return (await helper.run("go")).output
        async with helper.run_stream("go") as stream:
            return await stream.get_output()

    return Tool(ask, name=helper.name)


def refund_at(url: str) -> Tool[Any]:
    def refund(order: int) -> str:
        return provider.refund(url, order)

    return Tool(refund, requires_approval=True)


def job_for(url: str, folder: Path) -> Callable[[Any], Awaitable[Any]]:
    model = model_at(url)
    left = agent(model, "left", as_tool(agent(model, "leaf", refund_at(url)), is_streamed=True))
    boss = agent(model, "boss", as_tool(left), as_tool(agent(model, "right"), is_streamed=True))

    async def job(block: Any) -> Any:
        return (await boss.run(block.data["prompt"])).output

    return job

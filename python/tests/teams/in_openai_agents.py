import asyncio
import ssl
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import provider
from agents import Agent, OpenAIChatCompletionsModel, Tool, function_tool, set_tracing_disabled
from openai import AsyncOpenAI, DefaultAsyncHttpxClient

from batonlog import aio, openai_agents
from batonlog._prices import Usage

set_tracing_disabled(True)
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""Loading the usual certificates for each client is slow, and the provider has no TLS."""


def model(url: str, name: str = provider.MODEL) -> OpenAIChatCompletionsModel:
    http = DefaultAsyncHttpxClient(trust_env=False, verify=_TLS)
    return OpenAIChatCompletionsModel(
        name, AsyncOpenAI(base_url=url, api_key="none", max_retries=0, http_client=http)
    )


def agent(url: str, name: str, *tools: Tool, **options: Any) -> Agent[Any]:
    return Agent(name, instructions=name, tools=list(tools), **{"model": model(url), **options})


def refund_at(url: str) -> Tool:
    @function_tool(needs_approval=True)
    async def refund(order: int) -> str:
        return await asyncio.to_thread(provider.refund, url, order)

    return refund


def job_for(url: str, folder: Path) -> Callable[[aio.Block], Awaitable[Any]]:
    leaf = agent(url, "leaf", refund_at(url)).as_tool("leaf", "Helps.", on_stream=lambda _: None)
    left, right = agent(url, "left", leaf), agent(url, "right")
    boss = agent(url, "boss", left.as_tool("left", "Helps."), right.as_tool("right", "Helps."))

    async def job(block: aio.Block) -> Any:
        result = openai_agents.run_streamed(boss, block.data["prompt"])
        async for _ in result.stream_events():
            pass
        return result.final_output

    return job


async def _warm_up() -> None:
    """The client builds its types on first use, which takes seconds. The sweep's workers are forked after this."""
    with provider.Provider() as server:
        boss = agent(server.url, "boss", agent(server.url, "sub").as_tool("sub", "Helps."))
        async for _ in openai_agents.run_streamed(boss, "go").stream_events():
            pass
    Usage(provider.MODEL, 1, 1).list_price()


# In a thread, since this module may be imported under a running loop.
with ThreadPoolExecutor(1) as _pool:
    _pool.submit(asyncio.run, _warm_up()).result()

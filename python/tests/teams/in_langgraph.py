from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import provider
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

import batonlog
import batonlog.langgraph


def model(url: str, name: str = provider.MODEL, **options: Any) -> ChatOpenAI:
    options = {"api_key": "none", "max_retries": 0, "stream_usage": True, **options}
    return ChatOpenAI(model=name, base_url=url, use_responses_api=False, **options)


def said(text: str) -> Any:
    return {"messages": [("user", text)]}


def as_tool(agent: Any) -> Any:
    @tool(str(agent.name), description="Asks an agent.")
    async def ask(prompt: str) -> str:
        return str((await agent.ainvoke(said(prompt)))["messages"][-1].text)

    return ask


def team(url: str, saver: Any) -> Any:
    @tool(description="Pays a refund.")
    def refund(order: int) -> Any:
        block: Any = batonlog.current()
        return block.step("refund", lambda: provider.refund(url, order), once=True)

    def agent(name: str, *tools: Any, streaming: bool = False, **options: Any) -> Any:
        return create_agent(model(url, streaming=streaming), tools, system_prompt=name, name=name, **options)

    leaf = agent("leaf", refund, streaming=True, middleware=[HumanInTheLoopMiddleware({"refund": True})])
    return agent("boss", as_tool(agent("left", as_tool(leaf))), as_tool(agent("right")), checkpointer=saver)


def job_for(url: str, folder: Path) -> Callable[[Any], Awaitable[str]]:
    async def job(block: Any) -> str:
        async with AsyncSqliteSaver.from_conn_string(str(folder / "checkpoints")) as saver:
            state = await batonlog.langgraph.run(team(url, saver), said(block.data["prompt"]))
        return str(state["messages"][-1].text)

    return job

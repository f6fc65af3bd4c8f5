from typing import Annotated, Any, TypedDict

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from batonlog import LedgerError
from batonlog.langgraph import Recorded

from . import HELPERS, TOKENS_IN, TOKENS_OUT, USD, Play, said


class State(TypedDict, total=False):
    heard: Annotated[list[str], list.__add__]
    answer: str


async def think(text: str) -> str:
    usage: Any = {
        "input_tokens": TOKENS_IN,
        "output_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + TOKENS_OUT,
    }
    message = AIMessage(text, usage_metadata=usage, response_metadata={"model_name": "scripted"})
    return (await GenericFakeChatModel(messages=iter([message])).ainvoke("go")).text


def graph(play: Play, name: str) -> StateGraph[State]:
    async def plan(state: State) -> State:
        await play.begin(name)
        if name != "right":
            await think("a plan")
        return {}

    def helper(name: str) -> Any:
        inner = graph(play, name).compile()

        async def ask(state: State) -> State:
            try:
                return {"heard": [(await inner.ainvoke(State(heard=[])))["answer"]]}
            except (ConnectionError, LedgerError) as error:
                return {"heard": [str(error)]}

        return ask

    async def deploy(state: State) -> State:
        if play.twist == "approval":
            interrupt("deploy")
        play.note("deploy")
        return {"heard": ["deployed"]}

    async def answer(state: State) -> State:
        return {"answer": await think(said(name, state["heard"]))}

    steps = {"deploy": deploy} if name == "leaf" else {each: helper(each) for each in HELPERS[name]}
    built = StateGraph(State).add_node(plan).add_node(answer).add_edge(START, "plan")
    for step, action in steps.items():
        built.add_node(step, action).add_edge("plan", step)
    return built.add_edge(list(steps) or ["plan"], "answer")


async def run(play: Play) -> None:
    async with AsyncSqliteSaver.from_conn_string(str(play.saved)) as saver:
        boss = graph(play, "boss").compile(saver)
        config: Any = {"configurable": {"thread_id": "job"}, "callbacks": [Recorded(price=lambda *_: USD)]}
        before = await boss.aget_state(config)
        given: Any = Command(resume=True) if before.interrupts else None if before.next else {"heard": []}
        await boss.ainvoke(given, config, durability="sync")

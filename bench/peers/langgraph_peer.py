"""Round trips through LangGraph on SQLite: the child graph is a node of the parent's."""

import sqlite3
from typing import TypedDict
from uuid import uuid4

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from trips import DATABASE, RESULT, serve


class State(TypedDict):
    result: str


def work(state: State) -> State:
    return {**state, "result": RESULT}


def main() -> None:
    # The saver turns on the write-ahead log.
    connection = sqlite3.connect(DATABASE, check_same_thread=False)
    connection.execute("PRAGMA synchronous = FULL")
    child = StateGraph(State).add_node("work", work).add_edge(START, "work").compile()
    graph = StateGraph(State).add_node("child", child).add_edge(START, "child")
    parent = graph.compile(checkpointer=SqliteSaver(connection))

    def round_trip() -> str:
        state = parent.invoke(
            State(result=""), {"configurable": {"thread_id": str(uuid4())}}, durability="sync"
        )
        return str(state["result"])

    serve(round_trip)


if __name__ == "__main__":
    main()

"""Runs a graph as a durable job: from its checkpoint, through its interrupts, to its end."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.runnables.config import merge_configs
from langgraph.types import Command, Interrupt

from .. import _agents, _block, _json
from .._block import BaseBlock
from .._calls import Calls, arun, finish
from .._errors import LedgerError
from .._records import short_name, strand
from ._callbacks import Drive, Recorded, driven
from ._graphs import Child, question_of, take_block, tools_to_approve
from ._replay import install_replay
from ._requests import Price

_UNWIND_S = 3

_calls_by_thread: WeakKeyDictionary[BaseBlock, Counter[str]] = WeakKeyDictionary()
_running_threads: set[tuple[BaseBlock, str]] = set()


async def run(
    graph: Any, input: Any, config: Any = None, *, price: Price | None = None, **options: Any
) -> Any:
    """Runs a compiled graph to its end as the work of the current block, and gives its output.

    After a crash it continues from the thread's checkpoint. Each `interrupt` is a question, and each model request
    a step. The thread's id is the task's unless `config` has one. `options` go to `ainvoke`, as `context=` does.
    Outside a block this is `ainvoke`.
    """
    block = _block.current()
    if block is None:
        return await graph.ainvoke(input, config, **options)
    _expect_drivable(block, graph, config or {}, options)
    install_replay()
    agent = short_name(graph.get_name(), 100)
    await arun(block._channel.acall, take_block(block, agent))
    thread = block.task if block._agent == agent else f"{block.task}/{agent}"
    config = merge_configs({"configurable": {"thread_id": thread}}, config)
    if config.get("callbacks"):
        config = merge_configs(config, {"callbacks": [Recorded(price=price)]})
    else:
        graph = graph.with_config(callbacks=[Recorded(price=price)])
    name = f"{block._scope()}thread {config['configurable']['thread_id']}"
    counts = _calls_by_thread.setdefault(block, Counter())
    if (block, name) in _running_threads:
        raise _agents.ambiguous(
            block, "two graphs have the same thread", "Give each a `thread_id` of its own."
        )
    _running_threads.add((block, name))
    counts[name] += 1
    drive = Drive(block, f"{short_name(name, 100)} {counts[name]}/")
    token = driven.set(drive)
    cancelled = f"{drive.prefix}batonlog:cancelled"
    try:
        if cancelled in block._recorded:
            # The job went on past a timeout of this graph, which must not go on from its checkpoint now.
            await arun(block._channel.acall, block._hold_back(None))
            await arun(block._channel.acall, block._step_value(cancelled))
        return await _drive(drive, graph, input, config, {**options, "durability": "sync"})
    except (Exception, asyncio.CancelledError) as error:
        if not block._job.ending:
            await finish(arun(block._channel.acall, _stop_asking(drive)))
        if isinstance(error, asyncio.CancelledError) and cancelled not in block._recorded:
            block._note_failure(cancelled, error, strand())
        raise
    finally:
        driven.reset(token)
        _running_threads.discard((block, name))
        for child, _ in _waiting(drive):
            child._leave()


def _stop_asking(drive: Drive) -> Calls[None]:
    """Gives up the questions and the paused subgraphs of a graph that will not get its answers."""
    for each in (drive.outermost and drive.outermost.interrupts) or ():
        drive.block._forget_failures_in(each.id)
    for child, _ in _waiting(drive):
        if child._is_running:
            yield from child._end(asyncio.CancelledError())


def _expect_drivable(block: BaseBlock, graph: Any, config: Any, options: dict[str, Any]) -> None:
    drive = driven.get()
    if drive and drive.block is block:
        message = "`batonlog.langgraph.run` was called inside a graph"
        raise LedgerError("bad-request", message, "Run a subgraph with its own `ainvoke`.", task=block.task)
    if not hasattr(graph.checkpointer, "aget_tuple"):
        hint = "Compile it with one that every worker can reach, such as `AsyncPostgresSaver`."
        raise LedgerError("bad-request", "the graph has no checkpointer", hint, task=block.task)
    if config.get("configurable", {}).get("checkpoint_id"):
        message = "`batonlog.langgraph.run` continues from a thread's last checkpoint only"
        raise LedgerError("bad-request", message, "Leave out `checkpoint_id`.", task=block.task)
    graphs = [graph, *(each for _, each in graph.get_subgraphs(recurse=True))]
    kinds = ("interrupt_before", "interrupt_after")
    if any(options.get(kind) or getattr(each, f"{kind}_nodes", None) for each in graphs for kind in kinds):
        raise _breakpoint(block)


def _breakpoint(block: BaseBlock) -> LedgerError:
    """A checkpoint does not show whether a breakpoint was approved, so going on after a crash could skip one."""
    message = "`batonlog.langgraph.run` cannot keep `interrupt_before` or `interrupt_after` across a crash"
    hint = "Call `interrupt` in the node instead, or invoke the graph yourself with `Recorded()`."
    return block._stick(LedgerError("bad-request", message, hint, task=block.task))


async def _drive(drive: Drive, graph: Any, given: Any, config: Any, options: dict[str, Any]) -> Any:
    block = drive.block
    began, paused, at_breakpoint, ended = (
        f"{drive.prefix}batonlog:{what}" for what in ("began", "paused", "at a breakpoint", "ended")
    )

    async def do(calls: Calls[Any]) -> Any:
        return await arun(block._channel.acall, calls)

    async def last_checkpoint() -> str | None:
        saved = await graph.checkpointer.aget_tuple(config)
        return saved.checkpoint["id"] if saved else None

    block._expect_sound()
    if ended in block._recorded:
        checkpoint = await do(block._step_value(ended))
        state = await graph.aget_state(merge_configs(config, {"configurable": {"checkpoint_id": checkpoint}}))
        if state.created_at is None:
            raise _lost(block)
        keys = options.get("output_keys") or graph.output_channels
        if isinstance(keys, str):
            return state.values if isinstance(graph.stream_channels, str) else state.values.get(keys)
        return {key: state.values[key] for key in keys if key in state.values}
    if at_breakpoint in block._recorded:
        raise _breakpoint(block)
    last = await last_checkpoint()
    if began not in block._recorded:
        await do(block._record(began, last))
    elif last != await do(block._step_value(began)):
        if last is None:
            raise _lost(block)
        # A paused node runs again and interrupts again, which takes its subgraphs' tasks up before the job may park.
        given = None
    elif paused in block._recorded:
        raise _lost(block)
    answered: set[str] = set()
    while True:
        drive.outermost = None
        output = await _invoke(drive, graph, given, config, options)
        block._expect_sound()
        interrupts = _interrupts(drive)
        if interrupts is None:
            await do(block._record(ended, await last_checkpoint()))
            return output
        if not interrupts:
            await do(block._record(at_breakpoint, None))
            raise _breakpoint(block)
        if answered & {each.id for each in interrupts}:
            raise _agents.unknown_ending(block, "an interrupt came again after its answer")
        if paused not in block._recorded:
            await do(block._record(paused, None))
        # A job whose child is suspended with no question of its own would never be claimed after a crash.
        waiting = _waiting(drive)
        askers = {each.id: child for child, raised in reversed(waiting) for each in raised}
        asking = (do(askers.get(each.id, block)._ask(**question_of(each))) for each in interrupts)
        answers = zip(interrupts, await asyncio.gather(*asking), strict=True)
        for child, _ in waiting:
            await do(child.release())
        given = Command(resume={each.id: _resume_value(each, answer) for each, answer in answers})
        answered.update(given.resume)


async def _invoke(drive: Drive, graph: Any, given: Any, config: Any, options: dict[str, Any]) -> Any:
    try:
        return await graph.ainvoke(given, config, **options)
    except (Exception, asyncio.CancelledError):
        await finish(_await_writes(drive, graph, config))
        raise


async def _await_writes(drive: Drive, graph: Any, config: Any) -> None:
    """LangGraph may raise while its subgraphs still save their state. If the caller then closed a SQLite checkpointer
    in the middle of a write, the database would stay locked against the job's next run.
    """

    async def wait() -> None:
        while drive.running:
            await asyncio.sleep(0.01)
        # A graph that is cancelled as it unwinds leaves its last write behind. A read queues after that write.
        await graph.checkpointer.aget_tuple(config)

    with suppress(Exception):
        await asyncio.wait_for(wait(), _UNWIND_S)


def _interrupts(drive: Drive) -> Sequence[Interrupt] | None:
    if drive.outermost is None:
        raise _agents.unknown_ending(drive.block, "the graph returned, and no callback had seen it run")
    return drive.outermost.interrupts


def _waiting(drive: Drive) -> list[tuple[Child, Sequence[Interrupt]]]:
    return drive.outermost.waiting if drive.outermost else []


def _lost(block: BaseBlock) -> LedgerError:
    message = f"the checkpointer does not have what task {block.task} saved in an earlier run"
    hint = "Give every worker the same durable checkpointer, and retry the job."
    return block._stick(LedgerError("step-unfit", message, hint, task=block.task))


def _resume_value(interrupt: Interrupt, answer: Any) -> Any:
    """A plain yes or no stands for the decisions that `HumanInTheLoopMiddleware` wants."""
    tools = tools_to_approve(interrupt)
    if not tools or (isinstance(answer, dict) and "decisions" in answer):
        return answer
    if answer is True or (isinstance(answer, str) and answer.strip().lower() in _agents._YES):
        return {"decisions": [{"type": "approve"}] * len(tools)}
    message = f"The call was not approved. The answer was: {_json.write('answer', answer)}"
    return {"decisions": [{"type": "reject", "message": message}] * len(tools)}

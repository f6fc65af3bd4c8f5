"""What the adapters share: an agent's run as a task, its requests and tool calls as steps, its approvals as questions."""

from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from shlex import quote
from typing import Any, TypeVar

from . import _block, _json, _matching
from ._aio_block import Block
from ._block import BaseBlock
from ._calls import Calls, arun
from ._channel import Fields
from ._errors import LedgerError
from ._matching import Series
from ._records import short_name
from ._steps import Step

T = TypeVar("T")

_RUN = "batonlog:run of "
_YES = ("yes", "y", "true", "approve", "approved")
_DATA_CHARS_MAX = 60_000

_running: ContextVar["Run | None"] = ContextVar("agent", default=None)


@dataclass
class Request:
    """One request to a model. If it `is_recorded`, `value` has the response. If not, the adapter sets `value`."""

    is_recorded: bool
    value: Any = None
    charges: list[Fields] = field(default_factory=list)
    """What the request cost, even if it fails. A request that is cancelled with none is charged as unpriced."""
    without_price: list[str] = field(default_factory=list)
    """The models among those charges whose price is unknown, test models apart."""


@dataclass
class Run:
    """One run of an agent."""

    block: BaseBlock
    prefix: str
    """The start of the names of the run's steps."""
    is_child: bool
    _counts: Counter[str] = field(default_factory=Counter)

    async def do(self, calls: Calls[T]) -> T:
        return await arun(self.block._channel.acall, calls)

    def name(self, what: str) -> str:
        """Numbers work that comes in the same order in every run. Work inside a tool call is numbered within that."""
        name = self._series(what)
        self._counts[name] += 1
        return short_name(f"{name} {self._counts[name]}")

    def _series(self, what: str) -> str:
        scope = self.block._scope()
        return f"{scope if scope.startswith(self.prefix) and scope else self.prefix}{what}"

    @asynccontextmanager
    async def request(self, model: str | None) -> AsyncIterator[Request]:
        """A request as a step, after a look at the budget. A recorded failure is raised on entering."""
        step, series = Step(self.block, self.name("request")), self._series("request")
        number = self._counts[series]
        if not await self.do(step.begin()):
            yield Request(True, step.value)
            return
        request, is_sent = Request(False, charges=step.charges), False
        try:
            has_max_usd, is_sent = await self.do(check_budget(self.block)), True
            yield request
        except BaseException as error:
            if is_sent and not isinstance(error, Exception) and not step.charges:
                step.charges.append({"model": model, "unpriced": True})
            if not isinstance(error, Exception) and self._counts[series] == number:
                # A timeout leaves no record, so the next attempt takes this name, where a replay will look.
                self._counts[series] -= 1
            await self.do(step.fail(error))
            raise
        await self.do(step.finish(request.value))
        if has_max_usd and request.without_price:
            raise no_price(self.block, request.without_price[0])

    async def tool(self, name: str, function: Callable[[], Awaitable[Any]], *, once: bool = False) -> Any:
        """A tool call as a step. `name` must be the same in every run, so it comes from the recorded response."""
        step = Step(self.block, short_name(f"{self.prefix}{name}"), once, is_tool=True)
        return await self.do(self.block._run_step(step, function, None))

    async def ask(self, name: str, text: str, data: Any) -> Any:
        if len(written := _json.write("data", data)) > _DATA_CHARS_MAX:
            data = {"cut": True, "start": written[: _DATA_CHARS_MAX // 8]}
        return await self.do(self.block._ask(short_name(f"{self.prefix}{name}"), text, data))

    async def refusal(self, name: str, tool: str, arguments: Any) -> str | None:
        """Asks whether a tool may run. Gives None if it may, and otherwise what to tell the model."""
        answer = await self.ask(name, f"May {tool} run?", {"tool": tool, "arguments": arguments})
        if answer is True or (isinstance(answer, str) and answer.strip().lower() in _YES):
            return None
        return f"The call was not approved. The answer was: {_json.write('answer', answer)}"

    def unfit(self, why: str) -> LedgerError:
        """The error for a recorded step that the code can no longer use."""
        return self.block._unfit(why)


@asynccontextmanager
async def charged_request(block: BaseBlock, model: str | None) -> AsyncIterator[Request]:
    """A request of an agent that is not recorded: a look at the budget, and then its charges, with no step."""
    await arun(block._channel.acall, check_budget(block))
    request = Request(False)
    try:
        yield request
    except BaseException as error:
        if not isinstance(error, Exception) and not request.charges:
            request.charges.append({"model": model, "unpriced": True})
        with suppress(LedgerError):
            await arun(block._channel.acall, block._charge(request.charges))
        raise
    await arun(block._channel.acall, block._charge(request.charges))


def current_run() -> Run | None:
    """The innermost run of an agent in the current block."""
    run = _running.get()
    return run if run and run.block is _block.current() else None


@asynccontextmanager
async def agent_run(
    parent: BaseBlock, agent: str, given: object, cancel: Callable[[], object] | None = None
) -> AsyncIterator[Run]:
    """Records a run as the work of `parent`, or as its child if `parent` has another agent or a run encloses this.

    `given` is what tells this run from the agent's others, as JSON: its prompt and its history, with no timestamps.
    A child that has succeeded is run again with every step replayed, which rebuilds its output.
    """
    agent = short_name(agent, 100)
    digest = _json.digest("the agent's input", given)
    identity = f"{parent._scope()}{agent} {digest}"
    if identity in parent._agent_inputs:
        raise ambiguous(parent, f"two runs of the agent {agent} have the same input")
    parent._agent_inputs.add(identity)
    try:
        async with _recorded_run(parent, agent, digest, cancel) as run:
            yield run
    finally:
        parent._agent_inputs.discard(identity)


@asynccontextmanager
async def _recorded_run(
    parent: BaseBlock, agent: str, digest: str, cancel: Callable[[], object] | None
) -> AsyncIterator[Run]:
    outer = _running.get()
    if parent._agent is None:
        earlier = (name[len(_RUN) :].rpartition(" ")[0] for name in parent._recorded if name.startswith(_RUN))
        parent._agent = next(earlier, None)
    is_inside = (outer is not None and outer.block is parent) or bool(parent._scope())
    if is_inside or parent._agent not in (None, agent):
        fields = {"title": agent, "mode": agent, "profile": "preserve", "join": "parallel"}
        child = Block(parent._channel, parent, {**fields, "data": {"input": digest}})
        child._kind, child._agent, child._cancel = agent, agent, cancel
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(child)
            except LedgerError as error:
                if error.code == "over-budget":
                    await arun(parent._channel.acall, check_budget(parent))
                raise
            run = Run(child, "", True)
            token = _running.set(run)
            try:
                yield run
            finally:
                _running.reset(token)
        return
    parent._agent = agent
    run = Run(parent, f"{await arun(parent._channel.acall, _begin_in(parent, agent, digest))}/", False)
    token = _running.set(run)
    try:
        yield run
    finally:
        _running.reset(token)
    parent._expect_sound()


def _begin_in(block: BaseBlock, agent: str, digest: str) -> Calls[str]:
    """Names a run that works as the block's own task."""
    block._expect_sound()
    prefix = f"{agent} "
    if prefix not in block._series:
        series = Series(prefix)
        for step in list(block._recorded):
            if number := _matching.number_in(_RUN + prefix, step):
                series.count = max(series.count, number)
                series.unmatched[step[len(_RUN) :]] = yield from block._step_value(step)
        series.required = set(series.unmatched) - (yield from _matching.of_earlier_turns(block))
        block._series.setdefault(prefix, series)
    name = block._series[prefix].match(digest)
    if name is None:
        if block._is_replay:
            raise block._unfit(f"it succeeded without this run of the agent {agent}")
        passed = block._passed_failures()
        name = yield from block._series[prefix].add(block, f"the agent {agent}")
        yield from block._record_failures(passed)
        yield from name_mode(block, agent)
        yield from block._record(_RUN + name, digest)
    block._named.append(name)
    return name


def name_mode(block: BaseBlock, agent: str) -> Calls[None]:
    """Makes the agent's name the task's mode, unless the program has chosen one."""
    is_inherited = block.parent is not None and block._fields.get("mode") is None
    if block._mode != agent and (block._mode is None or is_inherited):
        block._mode = agent
        yield from block._ask_ledger(block._own("switch", mode=agent, profile="preserve"))


def check_budget(block: BaseBlock) -> Calls[bool]:
    """Raises if a budget at or above the block is spent. Returns whether a `max_usd` is in force."""
    left = yield from block._ask_ledger(("charge", {"task": block.task}))
    if task := left["over_budget"]:
        known = yield from block._ask_ledger(("task", {"task": task}))
        is_of_dollars = known["max_usd"] is not None and known["spent_tree"]["usd"] >= known["max_usd"]
        limit, option = (
            ("max_usd", "--max-usd USD") if is_of_dollars else ("max_tokens", "--max-tokens TOKENS")
        )
        cure = f"batonlog retry {quote(task)} {option}"
        hint = f"To go on, run `{cure}`." if known["parent"] is None else f"Give it a higher `{limit}`."
        message = f"task {task} has spent its `{limit}` of {known[limit]}"
        raise block._stick(LedgerError("over-budget", message, hint, task=task), task)
    return left["remaining_usd"] is not None


def ambiguous(
    block: BaseBlock, what: str, cure: str = "Put each in a child block with a `title` of its own."
) -> LedgerError:
    """The error for work that runs at once and cannot be told apart, so that a later run could swap its results."""
    return block._stick(
        LedgerError("bad-request", f"in task {block.task}, {what} and run at once", cure, task=block.task)
    )


def no_price(block: BaseBlock, model: str) -> LedgerError:
    message = f"the price of the model {model} is unknown, so `max_usd` cannot be kept"
    hint = "Give its price with `price=`, upgrade `genai-prices`, or limit the job with `max_tokens` instead."
    return block._stick(LedgerError("unpriced", message, hint, task=block.task))


def unknown_ending(block: BaseBlock, what: str) -> LedgerError:
    message = f"the agent of task {block.task} ended in a way that batonlog does not know: {what}"
    hint = "Use a release of the framework that this batonlog supports."
    return block._stick(LedgerError("unknown-ending", message, hint, task=block.task))

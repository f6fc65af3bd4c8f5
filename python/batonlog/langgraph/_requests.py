"""A request to a model: the budget before it, its charge, and under `run` its step."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from langchain_core.messages import message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, ChatResult, LLMResult
from pydantic_core import to_jsonable_python

from .. import _agents
from .._block import BaseBlock
from .._channel import Fields
from .._errors import LedgerError
from .._prices import Usage
from .._steps import Step
from ._graphs import Scope, digest, do
from ._replay import replays

Price = Callable[[Any, Any], float | None]


def _completion_in(error: BaseException) -> LLMResult | None:
    """OpenAI's client raises for a whole response that it cannot parse, as at the limit of tokens, and keeps it."""
    completion: Any = getattr(error, "completion", None)
    if not getattr(completion, "usage", None):
        return None
    return LLMResult(
        generations=[], llm_output={"model": completion.model, "token_usage": completion.usage.model_dump()}
    )


class Request:
    def __init__(self, block: BaseBlock, run: UUID, metadata: Fields, parameters: Fields) -> None:
        self._block, self._run = block, run
        self._model = metadata.get("ls_model_name") or parameters.get("model") or parameters.get("model_name")
        self._provider = metadata.get("ls_provider")
        self._is_test = "fake" in str(parameters.get("_type"))
        self._step: Step | None = None
        self._is_offered = self._has_max_usd = False
        self.has_tokens = False

    def begin(self, scope: Scope | None, messages: list[Any]) -> None:
        """With a scope, the request is a step. It is matched to a recorded one by its messages."""
        block = self._block
        block._expect_sound()
        if scope:
            self._given = digest(
                [[each.type, each.content, getattr(each, "tool_calls", None)] for each in messages]
            )
            with scope.lock:
                if self._offer_recorded(scope):
                    return
                if scope.last_request.get(self._given) in block._under_way:
                    what = f"two requests of {scope.label} have the same messages"
                    raise _agents.ambiguous(
                        block, what, "Number them in their messages, or `Send` each to a node."
                    )
                scope.counts["request"] += 1
                step = Step(block, f"{scope.name}/batonlog:request {scope.counts['request']}")
                while step.name in block._recorded or step.name in block._under_way:
                    scope.counts["request"] += 1
                    step = Step(block, f"{scope.name}/batonlog:request {scope.counts['request']}")
                do(block, step.begin())
                scope.last_request[self._given] = step.name
            self._step = step
        try:
            self._has_max_usd = do(block, _agents.check_budget(block))
        except BaseException:
            self.drop()
            raise

    def _offer_recorded(self, scope: Scope) -> bool:
        block, prefix = self._block, f"{scope.name}/batonlog:request "
        if scope.responses is None:
            names = [name for name in list(block._recorded) if name.startswith(prefix)]
            scope.responses = [do(block, block._step_value(name)) for name in names]
        found = next((each for each in scope.responses if each["given"] == self._given), None)
        if found is None:
            # A new response has new call ids, under which the node's steps would all run again.
            inside = (name for name in list(block._recorded) if name.startswith(f"{scope.name}/"))
            if scope.responses and any(not name.startswith(prefix) for name in inside):
                raise block._unfit(f"{scope.label} gives its model other messages than in an earlier run")
            return False
        scope.responses.remove(found)
        try:
            messages = messages_from_dict(found["messages"])
        except (KeyError, TypeError, ValueError) as error:
            raise block._unfit(f"a response in {scope.label} cannot be read: {error}") from None
        replays[self._run] = ChatResult(generations=[ChatGeneration(message=each) for each in messages])
        self._is_offered = True
        return True

    def _was_replayed(self) -> bool:
        """A model's `stream_events` of version 3 does not take the recorded response, so it is charged again."""
        return self._is_offered and replays.pop(self._run, None) is None

    def finish(self, response: LLMResult, price: Price | None) -> None:
        if self._was_replayed():
            return
        block = self._block
        try:
            charges = self._charges(response, price)
            choices = response.generations[0] if self._step and response.generations else []
            messages = [message_to_dict(each.message) for each in choices if isinstance(each, ChatGeneration)]
            stored = to_jsonable_python(messages, fallback=repr, bytes_mode="base64", inf_nan_mode="null")
        except Exception:
            self.drop([{"model": self._model, "unpriced": True}])
            raise
        if self._step:
            self._step.charges += charges
            do(block, self._step.finish({"given": self._given, "messages": stored}))
        else:
            do(block, block._charge(charges))
        if self._has_max_usd and not self._is_test and charges and charges[0]["unpriced"]:
            raise _agents.no_price(block, charges[0]["model"] or "that has no name")

    def fail(self, error: BaseException, response: LLMResult | None, price: Price | None) -> None:
        """A request that was refused cost nothing. One that was cut short cost what it reports, or is unpriced."""
        if self._was_replayed():
            return
        is_cut_short = not isinstance(error, Exception) or "Timeout" in type(error).__name__
        charges: list[Fields] = []
        try:
            if is_cut_short or self.has_tokens or hasattr(error, "completion"):
                charges = [{"model": self._model, "unpriced": True}]
                charges = self._charges(_completion_in(error) or response or LLMResult(generations=[]), price)
        finally:
            self.drop(charges)
        if (
            self._has_max_usd
            and not self._is_test
            and _completion_in(error)
            and charges
            and charges[0]["unpriced"]
        ):
            raise _agents.no_price(self._block, charges[0]["model"] or "that has no name")

    def drop(self, charges: list[Fields] | None = None) -> None:
        """Ends the request with no step, so that the node's next attempt makes it again."""
        replays.pop(self._run, None)
        with suppress(LedgerError):
            do(self._block, self._block._charge(charges or []))
        if self._step:
            self._step._leave()

    def _charges(self, response: LLMResult, price: Price | None) -> list[Fields]:
        # Each choice of a response carries the usage of the whole request.
        choice = next((choices[0] for choices in response.generations if choices), None)
        message = getattr(choice, "message", None)
        about = {**(response.llm_output or {}), **getattr(message, "response_metadata", {})}
        counted = getattr(message, "usage_metadata", None) or {}
        # LangChain marks a response from its cache in this way.
        if counted.get("total_cost") == 0:
            return []
        raw, details = about.get("token_usage") or {}, counted.get("input_token_details") or {}
        usage = Usage(
            about.get("model_name") or about.get("model") or self._model,
            counted.get("input_tokens") or raw.get("prompt_tokens") or 0,
            counted.get("output_tokens") or raw.get("completion_tokens") or 0,
            details.get("cache_read") or 0,
            details.get("cache_creation") or 0,
            self._provider,
        )
        tokens = {"input_tokens": usage.tokens_in, "output_tokens": usage.tokens_out, **counted}
        given = price(usage.model, tokens) if price and usage.is_known else None
        costs = (given, counted.get("total_cost"), about.get("cost"), raw.get("cost"))
        usd = next((float(cost) for cost in costs if cost is not None), None)
        return [usage.charge(usage.list_price() if usd is None else usd)]

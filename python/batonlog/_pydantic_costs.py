"""What Pydantic AI's responses cost, and what its usage counts besides them."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from decimal import Decimal
from weakref import WeakValueDictionary

from pydantic_ai import ModelRequestAttempt, ModelResponse, RequestUsage, RunUsage

from ._channel import Fields
from ._prices import Usage

Price = Callable[[str, RequestUsage], float | None]
"""Dollars for a model's name and a response's usage, or None for the published price."""


def billed_attempts(attempts: Sequence[ModelRequestAttempt] | None) -> list[ModelResponse]:
    """The responses that were paid for and thrown away, as a `FallbackModel` does."""
    return [
        ModelResponse([], usage=each.usage, model_name=each.model_name, provider_name=each.provider_name)
        for each in attempts or ()
        if each.usage is not None
    ]


def _framework_cost(response: ModelResponse) -> Decimal | None:
    if response.usage.cost is not None:
        return response.usage.cost
    try:
        return response.cost().total_price
    except (LookupError, ValueError):
        return None


def charge(response: ModelResponse, price: Price | None) -> Fields:
    used = response.usage
    usage = Usage(
        response.model_name,
        used.input_tokens,
        used.output_tokens,
        used.cache_read_tokens,
        used.cache_write_tokens,
        response.provider_name,
    )
    usd = price(response.model_name or "", used) if price else None
    if usd is None:
        cost = _framework_cost(response)
        usd = usage.list_price() if cost is None else float(cost)
    # A stream that was cut short may have counted its input and not its output.
    return usage.charge(None if response.state in ("incomplete", "interrupted") else usd)


class Tally:
    """Finds what has been added to a recorded agent's usage and not charged, as by an MCP server's sampling."""

    def __init__(self, usage: RunUsage) -> None:
        self.usage = usage
        self._charged = copy(usage)
        tallies[id(usage)] = self

    def add(self, usage: RunUsage) -> None:
        self._charged.incr(usage)

    def add_response(self, response: ModelResponse) -> None:
        self._charged.incr(replace(response.usage, cost=_framework_cost(response)))

    def take_rest(self) -> Fields | None:
        """A charge for the rest. The usage does not say which model it was."""
        rest = self.usage - self._charged
        if min(rest.input_tokens, rest.output_tokens) < 0 or not rest.total_tokens:
            return None
        self._charged = copy(self.usage)
        usd = float(rest.cost) if rest.cost and rest.cost > 0 else None
        return Usage(None, rest.input_tokens, rest.output_tokens, max(rest.cache_read_tokens, 0)).charge(usd)


tallies: WeakValueDictionary[int, Tally] = WeakValueDictionary()
"""The tally of each usage, by the usage's `id`."""

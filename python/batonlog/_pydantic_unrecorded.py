"""Charges the agents that run in a block without `Recorded()`. Pydantic AI has no public way to reach them."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

from pydantic_ai import ModelResponse
from pydantic_ai._run_context import find_durability, get_current_run_context
from pydantic_ai.capabilities import CombinedCapability
from pydantic_ai.models import Model, StreamedResponse

from . import _agents, _block
from ._calls import arun
from ._pydantic_costs import tallies
from ._pydantic_model import PricedModel
from ._pydantic_run import recording

_is_wrapping: ContextVar[bool] = ContextVar("wrapping", default=False)
"""An agent's capabilities are a tree, and only its root shows whether the agent has an engine."""


def install() -> None:
    original = CombinedCapability.get_wrapper_model

    @wraps(original)
    def get_wrapper_model(self: CombinedCapability[Any], model: Model) -> Model | None:
        block = _block.current()
        if block is None or _is_wrapping.get():
            return original(self, model)
        charged = None if find_durability(self) else _ChargedModel(model, block)
        token = _is_wrapping.set(True)
        try:
            return original(self, charged or model) or charged
        finally:
            _is_wrapping.reset(token)

    CombinedCapability.get_wrapper_model = get_wrapper_model  # type: ignore[method-assign]


class _ChargedModel(PricedModel):
    def __init__(self, wrapped: Model, block: _block.BaseBlock) -> None:
        caller = recording.get()
        # A caller may add this agent's usage to its own afterwards, and must not be charged for it again.
        super().__init__(wrapped, caller.price if caller else None, caller.tally if caller else None)
        self._block, self._has_caller = block, caller is not None

    @asynccontextmanager
    async def _charged(self) -> AsyncGenerator[_agents.Request]:
        if ctx := get_current_run_context():
            self._tally = tallies.get(id(ctx.usage), self._tally)
        block = self._block
        async with _agents.charged_request(block, self.model_name) as request:
            yield request
        # Only a recorded caller has a `price=` to mend this with.
        is_unpriced = self._has_caller and bool(request.without_price)
        if is_unpriced and await arun(block._channel.acall, _agents.check_budget(block)):
            raise _agents.no_price(block, request.without_price[0])

    async def request(self, *arguments: Any, **options: Any) -> ModelResponse:
        async with self._charged() as request:
            try:
                response = await self.wrapped.request(*arguments, **options)
            except Exception as error:
                self._charge_failure(request, error)
                raise
            self._count(response)
            self._charge(request, response)
        return response

    @asynccontextmanager
    async def request_stream(self, *arguments: Any, **options: Any) -> AsyncGenerator[StreamedResponse]:
        async with self._charged() as request:
            stream = None
            try:
                async with self.wrapped.request_stream(*arguments, **options) as stream:
                    yield stream
            except Exception as error:
                if stream is None:
                    self._charge_failure(request, error)
                raise
            finally:
                if stream is not None:
                    self._count(response := stream.get())
                    self._charge(request, response)

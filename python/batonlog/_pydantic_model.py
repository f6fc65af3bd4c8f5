"""Pydantic AI's model requests as steps. The stock engine would hold a stream back until its end."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import ModelMessage, ModelResponse, ModelSettings, RunContext
from pydantic_ai._model_request_attempts import carried_attempts
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError, UnexpectedModelBehavior
from pydantic_ai.models import CompletedStreamedResponse, Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel

from . import _pydantic_costs
from ._agents import Request
from ._pydantic_costs import Price, Tally, billed_attempts
from ._pydantic_run import Recording

_RESPONSE = TypeAdapter(ModelResponse)
_TEST_SYSTEMS = ("test", "function")
_CUT_SHORT = ("incomplete", "interrupted")


class _Left(BaseException):
    """Ends the step of a stream that was left early, with no record. A replay would take the part for the whole."""


class PricedModel(WrapperModel):
    def __init__(self, wrapped: Model, price: Price | None, tally: Tally | None) -> None:
        super().__init__(wrapped)
        self._price, self._tally = price, tally

    def _count(self, response: ModelResponse) -> None:
        for each in [*billed_attempts(response.failed_attempts), response]:
            if self._tally:
                self._tally.add_response(each)

    def _charge(self, request: Request, response: ModelResponse) -> None:
        for each in [*billed_attempts(response.failed_attempts), response]:
            charge = _pydantic_costs.charge(each, self._price)
            request.charges.append(charge)
            is_test = (
                each.provider_name or self.system.removeprefix("fallback:").split(",")[0]
            ) in _TEST_SYSTEMS
            if charge["unpriced"] and not is_test and each.state not in (*_CUT_SHORT, "suspended"):
                request.without_price.append(each.model_name or self.model_name)

    def _charge_failure(self, request: Request, error: Exception) -> None:
        for response in billed_attempts(getattr(error, "attempts", None) or carried_attempts(error)):
            self._count(response)
            self._charge(request, response)
        # A provider does not bill a request that it refuses, but may bill one whose response was lost or unreadable.
        if isinstance(error, ModelAPIError | UnexpectedModelBehavior) and not isinstance(
            error, ModelHTTPError
        ):
            request.charges.append({"model": getattr(error, "model_name", self.model_name), "unpriced": True})


class RecordedModel(PricedModel):
    def __init__(self, wrapped: Model, recording: Recording) -> None:
        super().__init__(wrapped, recording.price, recording.tally)
        self._recording = recording

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        await self._recording.record_failures()
        async with self._recording.run.request(self.model_name) as request:
            if request.is_recorded:
                response = self._load(request.value, messages)
            else:
                try:
                    response = await self.wrapped.request(messages, model_settings, model_request_parameters)
                except Exception as error:
                    self._charge_failure(request, error)
                    raise
                self._charge(request, response)
                request.value = _dump(response, messages)
        self._count(response)
        return response

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        await self._recording.record_failures()
        with suppress(_Left):
            async with self._recording.run.request(self.model_name) as request:
                if request.is_recorded:
                    response = self._load(request.value, messages)
                    _, parameters = self.prepare_request(model_settings, model_request_parameters)
                    if parameters.output_mode == "auto":
                        # A `FallbackModel` leaves the choice to the model that answers.
                        parameters = replace(parameters, output_mode=request.value["output_mode"])
                    self._count(response)
                    yield CompletedStreamedResponse(
                        response, model_request_parameters=parameters, replay_events=True
                    )
                    return
                stream = None
                try:
                    async with self.wrapped.request_stream(
                        messages, model_settings, model_request_parameters, run_context
                    ) as stream:
                        yield stream
                except Exception as error:
                    if stream is None:
                        self._charge_failure(request, error)
                    raise
                finally:
                    if stream is not None:
                        response = stream.get()
                        self._count(response)
                        self._charge(request, response)
                mode = stream.model_request_parameters.output_mode
                request.value = {**_dump(response, messages), "output_mode": mode}
                if not stream._finished:
                    raise _Left

    def _load(self, value: Any, messages: list[ModelMessage]) -> ModelResponse:
        run = self._recording.run
        try:
            response, heard = _RESPONSE.validate_python(value["response"]), value["heard"]
        except (ValidationError, KeyError, TypeError):
            raise run.unfit("a recorded response cannot be read") from None
        if heard != _heard(messages):
            raise run.unfit(f"a recorded response followed {heard}, and the code gives {_heard(messages)}")
        return response


def _dump(response: ModelResponse, messages: list[ModelMessage]) -> dict[str, Any]:
    return {"heard": _heard(messages), "response": _RESPONSE.dump_python(response, mode="json")}


def _heard(messages: list[ModelMessage]) -> list[str]:
    """Which tools have answered since the last response, and which were refused. Other code may differ in that."""
    heard = []
    for message in reversed(messages):
        if isinstance(message, ModelResponse):
            break
        heard += [
            f"{getattr(part, 'tool_name', None) or 'output'}: {getattr(part, 'outcome', part.part_kind)}"
            for part in message.parts
            if part.part_kind in ("tool-return", "retry-prompt")
        ]
    return sorted(heard)

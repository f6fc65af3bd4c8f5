"""A model's requests, each with its cost. Under `run` and `run_streamed` they are steps."""

import copy
import re
from collections.abc import AsyncIterator, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from agents import (
    ApplyPatchTool,
    ComputerTool,
    CustomTool,
    LocalShellTool,
    Model,
    ModelBehaviorError,
    ModelResponse,
    ShellTool,
    Usage,
)
from openai import APITimeoutError
from openai.types import responses
from pydantic import BaseModel, TypeAdapter

from .. import _block, _prices
from .._agents import Request, Run, charged_request
from .._block import BaseBlock
from ._recording import Call, Price, unrecordable

_LOCAL_TOOLS = (ApplyPatchTool, ComputerTool, CustomTool, LocalShellTool)
_FAILURES = ("response.failed", "response.incomplete", "response.error", "error")
_CALLS_WITH_FEES = ("code_interpreter_call", "file_search_call", "image_generation_call", "web_search_call")
_USAGE = TypeAdapter(Usage)


@dataclass
class _Served:
    """What the provider said of a request, which the SDK does not pass on."""

    model: str | None = None
    usd: float | None = None
    is_cut_off: bool = False
    has_fees: bool = False

    def note(self, reply: Any) -> None:
        if isinstance(model := getattr(reply, "model", None), str) and model:
            self.model = model
        if isinstance(cost := getattr(getattr(reply, "usage", None), "cost", None), int | float):
            self.usd = cost
        self.note_items(getattr(reply, "output", None) or ())

    def note_items(self, items: Iterable[Any]) -> None:
        self.has_fees = self.has_fees or any(map(_has_fee, items))

    def note_event(self, event: Any) -> None:
        if _is_last(event):
            self.note(getattr(event, "response", None))
        elif event.type == "response.output_item.done":
            self.note_items([event.item])


_served: ContextVar[_Served] = ContextVar("served")


async def fetch(_: Call, original: Any, *arguments: Any, **options: Any) -> Any:
    reply = await original(*arguments, **options)
    _served.get(_Served()).note(reply)
    return reply


async def watch_chunks(_: Call, original: Any, *arguments: Any) -> AsyncIterator[Any]:
    """The SDK takes a chat stream that stops part way for a whole answer."""
    served = _served.get(_Served())
    served.is_cut_off = True
    async for chunk in original(*arguments):
        served.note(chunk)
        if getattr(chunk, "usage", None) or any(choice.finish_reason for choice in chunk.choices or ()):
            served.is_cut_off = False
        yield chunk


def get_model(call: Call, original: Any, *arguments: Any) -> Any:
    model = original(*arguments)
    if call.run:
        return _RecordedModel(model, call.run, call.price)
    block = _block.current()
    return _ChargedModel(model, block) if block else model


class _PricedModel:
    """Stands for a model, even in `isinstance`, by which the SDK chooses some of its behaviour."""

    def __init__(self, model: Model, price: Price | None) -> None:
        self._model, self._price = model, price
        name = getattr(model, "model", None)
        self._name = name if isinstance(name, str) else type(model).__name__

    def __getattribute__(self, name: str) -> Any:
        return type(self._model) if name == "__class__" else object.__getattribute__(self, name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    async def _respond(self, request: Request, served: _Served, options: Any) -> ModelResponse:
        try:
            response = await self._model.get_response(**options)
        except Exception as error:
            self._charge_failure(request, served, error, False)
            raise
        served.note_items(response.output)
        self._charge(request, served, response.usage)
        return response

    def _charge_failure(
        self, request: Request, served: _Served, error: Exception, has_begun: bool, usage: Usage | None = None
    ) -> None:
        """A request that the provider refused is free. One that it may have worked on is not."""
        usage = getattr(error, "_terminal_usage", None) or usage
        if usage or has_begun or isinstance(error, ModelBehaviorError | APITimeoutError):
            self._charge(request, served, usage or Usage())

    def _charge(self, request: Request, served: _Served, usage: Usage) -> None:
        model, details = served.model or self._name, usage.input_tokens_details
        tokens = _prices.Usage(
            model,
            usage.input_tokens,
            usage.output_tokens,
            details.cached_tokens or 0,
            getattr(details, "cache_write_tokens", 0) or 0,
        )
        # A program's prices are under the name that it asks for, and a provider answers with a dated one.
        is_snapshot = re.fullmatch(rf"{re.escape(self._name)}-\d{{4}}[\d-]*", model)
        usd, has_fees = None, served.has_fees
        try:
            usd = self._price(self._name if is_snapshot else model, usage) if self._price else None
            if usd is None and served.usd is not None:
                usd, has_fees = served.usd, False
            usd = tokens.list_price() if usd is None else usd
        finally:
            request.charges.append(tokens.charge(usd))
        is_test = any(kind.__module__.startswith("agents.testing") for kind in type(self._model).__mro__)
        if request.charges[-1]["unpriced"] and not is_test:
            request.without_price.append(model if tokens.is_known else f"{model} (it reported no tokens)")
        # Only the provider's own cost covers the fees. They are not in `without_price`, which would stop the job.
        if has_fees:
            request.charges.append({"model": model, "unpriced": True})


class _ChargedModel(_PricedModel):
    """The model of a plain `Runner` in a block. Its requests are not steps, so the run keeps all of the SDK's ways."""

    def __init__(self, model: Model, block: BaseBlock) -> None:
        super().__init__(model, None)
        self._block = block

    async def get_response(self, **options: Any) -> ModelResponse:
        async with charged_request(self._block, self._name) as request:
            _served.set(served := _Served())
            return await self._respond(request, served, options)

    async def stream_response(
        self, instructions: Any, items: Any, settings: Any, *rest: Any, **options: Any
    ) -> AsyncIterator[Any]:
        """The last event is held back until it is charged, since the runner may read no further."""
        async with charged_request(self._block, self._name) as request:
            _served.set(served := _Served())
            held, has_begun, usage = [], False, None
            stream = self._model.stream_response(instructions, items, _with_usage(settings), *rest, **options)
            try:
                async for event in stream:
                    has_begun = True
                    served.note_event(event)
                    if _is_last(event):
                        held.append(event)
                        usage = _usage_of(getattr(event, "response", None))
                    else:
                        yield event
            except Exception as error:
                self._charge_failure(request, served, error, has_begun, usage)
                raise
            finally:
                if close := getattr(stream, "aclose", None):
                    await close()
            self._charge(request, served, usage or Usage())
        for event in held:
            yield event


class _RecordedModel(_PricedModel):
    def __init__(self, model: Model, run: Run, price: Price | None) -> None:
        super().__init__(model, price)
        self._run = run

    def _reports_dispatch(self, *, stream: bool) -> bool:
        """A replayed request is never sent, so the runner must count the turn itself."""
        return False

    async def get_response(self, **options: Any) -> ModelResponse:
        offer = self._offer(options["tools"], options["output_schema"], options["handoffs"])
        async with self._run.request(self._name) as request:
            if request.is_recorded:
                return self._response_of(request.value, offer)
            _served.set(served := _Served())
            response = await self._respond(request, served, options)
            request.value = self._value_of(response, served, offer)
        return response

    async def stream_response(
        self,
        instructions: Any,
        items: Any,
        settings: Any,
        tools: Any,
        schema: Any,
        handoffs: Any,
        *rest: Any,
        **options: Any,
    ) -> AsyncIterator[Any]:
        """The last event is held back until the step is recorded, since the runner acts on it."""
        offer = self._offer(tools, schema, handoffs)
        settings = _with_usage(settings)
        async with self._run.request(self._name) as request:
            if request.is_recorded:
                held = list(_events_of(self._response_of(request.value, offer), request.value["model"]))
            else:
                _served.set(served := _Served())
                last, done, has_begun, usage = None, [], False, None
                stream = self._model.stream_response(
                    instructions, items, settings, tools, schema, handoffs, *rest, **options
                )
                try:
                    async for event in stream:
                        has_begun = True
                        served.note_event(event)
                        if event.type == "response.output_item.done":
                            done.append(event.item)
                        if _is_last(event):
                            last, usage = event, _usage_of(getattr(event, "response", None))
                        else:
                            yield event
                    response = _whole_response(last, done, served)
                except Exception as error:
                    self._charge_failure(request, served, error, has_begun, usage)
                    raise
                finally:
                    if close := getattr(stream, "aclose", None):
                        await close()
                self._charge(request, served, response.usage)
                request.value, held = self._value_of(response, served, offer), [last]
        for event in held:
            yield event

    def _offer(self, tools: Any, schema: Any, handoffs: Any) -> tuple[set[str], str | None]:
        """The names that the model may call, and the type that it must answer in."""
        for tool in tools:
            if isinstance(tool, _LOCAL_TOOLS) or (isinstance(tool, ShellTool) and tool.executor):
                what = f"the {type(tool).__name__} `{tool.name}`"
                raise unrecordable(self._run, what, "Offer it as a function tool.")
        names = {tool.name for tool in tools} | {handoff.tool_name for handoff in handoffs}
        return names, schema and schema.name()

    def _value_of(self, response: ModelResponse, served: _Served, offer: tuple[set[str], str | None]) -> Any:
        called = {
            item.name for item in response.output if isinstance(item, responses.ResponseFunctionToolCall)
        }
        return {
            "calls": sorted(called & offer[0]),
            "checkpoint_reason": response.checkpoint_reason,
            "end_turn": response.end_turn,
            "model": served.model or self._name,
            "output": [_plain(item) for item in response._ordered_output()],
            "output_type": offer[1],
            "raw_usage": response.raw_usage,
            "request_id": response.request_id,
            "response_id": response.response_id,
            "usage": _USAGE.dump_python(response.usage, mode="json", warnings=False),
        }

    def _response_of(self, value: Any, offer: tuple[set[str], str | None]) -> ModelResponse:
        if not isinstance(value, dict) or "calls" not in value:
            raise self._run.unfit("one of its requests was not recorded by the OpenAI Agents SDK")
        if gone := sorted(set(value["calls"]) - offer[0]):
            raise self._run.unfit(f"its model called {gone[0]}, which the agent no longer has")
        if value["output_type"] != offer[1]:
            raise self._run.unfit(f"its output type was {value['output_type']}, and is now {offer[1]}")
        same = ("checkpoint_reason", "end_turn", "raw_usage", "request_id", "response_id")
        return ModelResponse._from_provider_output(
            output=responses.Response.construct(output=value["output"]).output,
            usage=_USAGE.validate_python(value["usage"]),
            **{name: value[name] for name in same},
        )


def _with_usage(settings: Any) -> Any:
    """Only OpenAI's own server is asked for a stream's usage by default."""
    if settings.include_usage is None:
        settings = copy.copy(settings)
        settings.include_usage = True
    return settings


def _is_last(event: Any) -> bool:
    return event.type in ("response.completed", *_FAILURES)


def _has_fee(item: Any) -> bool:
    """Whether an item is the call of a hosted tool that is billed apart from tokens. A shell is, in a container."""
    place = getattr(getattr(item, "environment", None), "type", None)
    return getattr(item, "type", None) in _CALLS_WITH_FEES or place == "container_reference"


def _plain(item: Any) -> Any:
    is_model = isinstance(item, BaseModel)
    return (
        item.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False) if is_model else item
    )


def _usage_of(reply: Any) -> Usage:
    if not (usage := getattr(reply, "usage", None)):
        return Usage(requests=1)
    return Usage(
        requests=1,
        input_tokens=usage.input_tokens or 0,
        input_tokens_details=usage.input_tokens_details,
        output_tokens=usage.output_tokens or 0,
        output_tokens_details=usage.output_tokens_details,
        total_tokens=usage.total_tokens or 0,
    )


def _whole_response(last: Any, done: list[Any], served: _Served) -> ModelResponse:
    """The response that a stream's last event holds. Raises if the stream did not end with a whole one."""
    if last is None or served.is_cut_off:
        raise ModelBehaviorError("The model's stream was cut off before its end.")
    control = getattr(last, "_agents_control", None)
    if last.type != "response.completed" or (control and control.rejected):
        reply = getattr(last, "response", None)
        why = (reply.error or reply.incomplete_details) if reply else getattr(last, "message", None)
        raise ModelBehaviorError(f"The model's stream ended with {last.type}: {why}")
    return ModelResponse._from_provider_output(
        output=last.response.output or done,
        usage=_usage_of(last.response),
        response_id=last.response.id,
        request_id=getattr(last.response, "_request_id", None),
        checkpoint_reason=control and control.checkpoint_reason,
        end_turn=control and control.end_turn,
    )


def _events_of(response: ModelResponse, model: str) -> Iterator[Any]:
    """A recorded response as a stream, with each text in one piece."""
    reply = responses.Response.construct(
        id=response.response_id,
        model=model,
        object="response",
        output=[_plain(item) for item in response._ordered_output()],
        usage=_USAGE.dump_python(response.usage, mode="json", warnings=False),
    )
    events: list[tuple[Any, str, dict[str, Any]]] = []
    fields: dict[str, Any]
    for index, item in enumerate(reply.output):
        for number, part in enumerate(item.content if item.type == "message" else ()):
            if part.type == "output_text":
                place = {"item_id": item.id, "output_index": index, "content_index": number}
                fields = {**place, "delta": part.text, "logprobs": []}
                events.append((responses.ResponseTextDeltaEvent, "response.output_text.delta", fields))
        fields = {"item": item, "output_index": index}
        events.append((responses.ResponseOutputItemDoneEvent, "response.output_item.done", fields))
    for number, (kind, name, fields) in enumerate(events):
        yield kind.construct(type=name, sequence_number=number, **fields)
    last = responses.ResponseCompletedEvent(
        type="response.completed", sequence_number=len(events), response=reply
    )
    yield Model.with_turn_decision(
        last, end_turn=response.end_turn, checkpoint_reason=response.checkpoint_reason
    )

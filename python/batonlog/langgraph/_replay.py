"""Where a recorded response enters LangChain, in place of a request."""

from collections.abc import AsyncIterator, Iterator
from functools import cache, wraps
from typing import Any
from uuid import UUID

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.utils.uuid import uuid7

from .. import _block

replays: dict[UUID, ChatResult] = {}
"""The recorded response for each run of a model that has one and has not taken it yet."""


@cache
def install_replay() -> None:
    """Lets a recorded response stand in for a request. Any other run of a model passes through unchanged.

    A callback cannot skip a request, and a cache would miss each model that has its own or turns caching off.
    """
    generate, agenerate = BaseChatModel._generate_with_cache, BaseChatModel._agenerate_with_cache

    def recorded(options: dict[str, Any]) -> ChatResult | None:
        manager = options.get("run_manager")
        return replays.pop(manager.run_id, None) if manager else None

    @wraps(generate)
    def replay(*arguments: Any, **options: Any) -> ChatResult:
        return recorded(options) or generate(*arguments, **options)

    @wraps(agenerate)
    async def areplay(*arguments: Any, **options: Any) -> ChatResult:
        return recorded(options) or await agenerate(*arguments, **options)

    BaseChatModel._generate_with_cache = replay  # type: ignore[method-assign]
    BaseChatModel._agenerate_with_cache = areplay  # type: ignore[method-assign]
    BaseChatModel.stream = _replaying(BaseChatModel.stream)  # type: ignore[method-assign]
    BaseChatModel.astream = _replaying(BaseChatModel.astream)  # type: ignore[method-assign]


def _replaying(stream: Any) -> Any:
    """`stream` goes straight to each provider's own `_stream`, and does not tell it the run. So the id is chosen here."""

    @wraps(stream)
    def replay(model: Any, input: Any, config: Any = None, **options: Any) -> Any:
        if _block.current():
            config = {**(config or {})}
            config["run_id"] = config.get("run_id") or uuid7()
            model = _Streaming(model, config["run_id"])
        return stream(model, input, config, **options)

    return replay


class _Streaming:
    """Stands for a model during one stream. The model itself is shared, so it cannot be changed."""

    def __init__(self, model: BaseChatModel, run: UUID) -> None:
        self._model, self._run = model, run

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def _stream(self, *arguments: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        recorded = replays.pop(self._run, None)
        return iter([_as_chunk(recorded)]) if recorded else self._model._stream(*arguments, **options)

    def _astream(self, *arguments: Any, **options: Any) -> AsyncIterator[ChatGenerationChunk]:
        async def once(recorded: ChatResult) -> AsyncIterator[ChatGenerationChunk]:
            yield _as_chunk(recorded)

        recorded = replays.pop(self._run, None)
        return once(recorded) if recorded else self._model._astream(*arguments, **options)


def _as_chunk(recorded: ChatResult) -> ChatGenerationChunk:
    fields = recorded.generations[0].message.model_dump(exclude={"type"})
    return ChatGenerationChunk(message=AIMessageChunk(**{**fields, "chunk_position": "last"}))

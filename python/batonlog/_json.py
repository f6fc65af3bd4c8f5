"""Turns requests into JSON, and JSON into the types of replies."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from ._errors import LedgerError
from .types import Commit, Wake

T = TypeVar("T")
Reader = Callable[[Any], Any]


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone().isoformat()
    if dataclasses.is_dataclass(value):
        return {field.name.rstrip("_"): getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")


_encode = json.JSONEncoder(default=_plain, allow_nan=False, separators=(",", ":")).encode


def write(what: str, value: object) -> str:
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        hint = "Pass dicts, lists, strings, booleans, None and finite numbers."
        fields = value.items() if isinstance(value, dict) else ()
        odd = [
            f"`{name}` is {given}"
            for name, given in fields
            if isinstance(given, float) and not math.isfinite(given)
        ]
        raise LedgerError(
            "bad-request", f"`{what}` has no JSON form: {', '.join(odd) or error}", hint
        ) from None


def write_sorted(what: str, value: object) -> str:
    """The same text for a value as for the ledger's copy of it, whose keys are sorted."""
    return json.dumps(json.loads(write(what, value)), sort_keys=True)


def digest(what: str, value: object) -> str:
    """Tells whether a later run has the same value. Record it as a text, so that erasing leaves nothing to guess at."""
    return hashlib.sha256(write_sorted(what, value).encode()).hexdigest()[:32]


def read(kind: type[T], value: Any) -> T:
    reader = _reader(kind)  # type: ignore[arg-type]
    made: T = reader(value) if reader else value
    return made


def read_any(kind: Any, value: Any) -> Any:
    reader = _reader(kind)
    return reader(value) if reader else value


def wake(reply: Any) -> Wake | None:
    woken: Wake | None = reply["wake"] and read_any(Wake, reply)
    return woken


def commits(page: Any) -> list[Commit]:
    """Each event gets its commit's position, time and host, as in `events`."""
    whole = [{**each, "events": [{**each, **event} for event in each["events"]]} for each in page["commits"]]
    return [read(Commit, each) for each in whole]


@cache
def _reader(kind: Any) -> Reader | None:
    """None for a type whose JSON is its value."""
    if kind is datetime:
        # Python 3.10 does not know the Z.
        return lambda text: datetime.fromisoformat(text.replace("Z", "+00:00"))
    if get_origin(kind) is list:
        item = _reader(get_args(kind)[0])
        return item and (lambda items: [item(each) for each in items])
    if get_origin(kind) in (Union, UnionType):
        return _union([each for each in get_args(kind) if each is not NoneType])
    return _record(kind) if isinstance(kind, type) and dataclasses.is_dataclass(kind) else None


def _record(kind: type) -> Reader:
    hints = get_type_hints(kind)
    blank = {name: _empty(hint) for name, hint in hints.items()}
    keys = [(name, name.rstrip("_")) for name in hints]
    # Every list is copied, so that no two records share the blank one.
    readers = [
        (name, reader)
        for name, hint in hints.items()
        if (reader := _reader(hint) or (list if blank[name] == [] else None))
    ]

    def record(given: Any) -> Any:
        values = blank | given
        if len(values) > len(blank):  # It has a field that the class lacks, or spells otherwise.
            values = {name: given.get(key, blank[name]) for name, key in keys}
        for name, reader in readers:
            if values[name] is not None:
                values[name] = reader(values[name])
        if "by_label" in values:
            values["by_label"] = {key[6:]: value for key, value in given.items() if key.startswith("label:")}
        # A frozen class's own `__init__` is several times slower.
        made: object = object.__new__(kind)
        object.__setattr__(made, "__dict__", values)
        return made

    return record


def _empty(kind: Any) -> Any:
    """The value of a field that a reply has left out, as it does with an `unpriced` of 0."""
    plain = get_origin(kind) or kind
    return plain() if plain in (int, bool, list) else None


def _union(kinds: list[Any]) -> Reader | None:
    """The protocol's unions are of one type and null, one record and words, or records that share a tag."""
    records = [kind for kind in kinds if dataclasses.is_dataclass(kind)]
    if len(kinds) == 1 or not records:
        return _reader(kinds[0]) if len(kinds) == 1 else None
    if len(records) == 1:
        record = _record(cast(type, records[0]))
        return lambda value: record(value) if isinstance(value, dict) else value
    tag = next(name for name, hint in get_type_hints(records[0]).items() if get_origin(hint) is Literal)
    by_word = {get_args(get_type_hints(kind)[tag])[0]: _record(cast(type, kind)) for kind in records}
    return lambda value: by_word[value[tag]](value)

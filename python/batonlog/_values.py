"""What a step gave or raised, as the JSON that the ledger keeps, and back again."""

import json
import re
from typing import Any

from . import _json

# The ledger sorts an object's keys, refuses an integer of over 64 bits, and replaces half of a surrogate pair, which
# Python puts in a file name that is not UTF-8. A value that it would not keep as it is goes in as text.
_AS_TEXT = "batonlog:json"
_RAISED = "batonlog:raised"
_MESSAGE_CHARS_MAX = 10_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def pack(what: str, value: object) -> tuple[Any, Any]:
    """The value as every run of the job sees it, and as the ledger keeps it."""
    if value is None or type(value) is bool or (type(value) is str and not _SURROGATE.search(value)):
        return value, value
    text, would_change = _json.write(what, value), False

    def read_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal would_change
        names = [name for name, _ in pairs]
        would_change = would_change or names != sorted(names) or _AS_TEXT in names or _RAISED in names
        return dict(pairs)

    def read_integer(digits: str) -> int:
        nonlocal would_change
        would_change = would_change or len(digits) > 18
        return int(digits)

    plain = json.loads(text, object_pairs_hook=read_object, parse_int=read_integer)
    if not would_change and "\\ud" not in text:
        return plain, plain
    unescaped = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    if _SURROGATE.search(unescaped):
        return plain, {_AS_TEXT: text}
    return plain, {_AS_TEXT: unescaped} if would_change else plain


def unpack(stored: Any) -> Any:
    return json.loads(stored[_AS_TEXT]) if isinstance(stored, dict) and _AS_TEXT in stored else stored


def pack_error(error: Exception) -> Any:
    """An exception's class and message, with those of its arguments and attributes that are plain JSON."""
    message = str(error)[:_MESSAGE_CHARS_MAX]
    raised: dict[str, Any] = {
        "class": _name_of(type(error)),
        "args": list(error.args) if _is_plain(list(error.args)) else [message],
        "attributes": {name: value for name, value in vars(error).items() if _is_plain(value)},
        "message": message,
    }
    if group := getattr(error, "exceptions", None):
        raised["group"] = [pack_error(each) for each in group if isinstance(each, Exception)]
    return {_RAISED: raised}


def is_error(stored: Any) -> bool:
    return isinstance(stored, dict) and _RAISED in stored


def unpack_error(stored: Any) -> Exception:
    """Raises `LookupError` if the program no longer has the exception's class. Nothing is imported to find it."""
    raised = stored[_RAISED]
    kind: Any = _find_class(raised["class"])
    arguments = raised["args"]
    if group := raised.get("group"):
        arguments = [raised["message"].rpartition(" (")[0], [unpack_error(each) for each in group]]
    try:
        # A class's own `__init__` may need more than was kept, such as an HTTP response.
        error: Exception = (
            kind(*arguments) if kind.__module__ == "builtins" else kind.__new__(kind, *arguments)
        )
        error.args = tuple(arguments)
        vars(error).update(raised["attributes"])
        if str(error)[:_MESSAGE_CHARS_MAX] == raised["message"]:
            return error
    except (TypeError, AttributeError):
        pass
    return _stand_in(kind, raised)


def _stand_in(kind: type[Exception], raised: dict[str, Any]) -> Exception:
    """An exception of a class whose message rests on something that was not kept, such as a native field."""
    members = {"__str__": lambda _: raised["message"], "__module__": kind.__module__}
    try:
        subclass: Any = type(kind.__name__, (kind,), members)
        error: Exception = subclass.__new__(subclass)
    except TypeError:
        raise LookupError(f"a {raised['class']} cannot be made again; catch it inside the step") from None
    error.args = tuple(raised["args"])
    vars(error).update(raised["attributes"])
    return error


def _name_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _find_class(name: str) -> type[Exception]:
    kinds = [Exception]
    for kind in kinds:
        if _name_of(kind) == name:
            return kind
        # The newest first, since a class that a function defines is a new one in each call.
        kinds.extend(reversed(kind.__subclasses__()))
    raise LookupError(f"the program has no exception {name}")


def _is_plain(value: object) -> bool:
    try:
        text = json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return False
    return len(text) <= _MESSAGE_CHARS_MAX

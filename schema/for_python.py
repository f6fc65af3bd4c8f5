"""Writes the protocol as Python: dataclasses for replies, and a method with keywords for each op."""

import json
import keyword
import textwrap

from model import NOTICE, Field, Op, Protocol, Schema, choices, doc, fields, named, pascal

SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
TITLES = {"Json": "Any", "Catalog": "Mapping[str, Any]", "Configuration": "Any"}
RECORD = "@dataclass(frozen=True, kw_only=True)\nclass"
HEAD = f"# {NOTICE}\n# fmt: off\n"

POSITION = Field(
    "position", {"type": "integer", "description": "Its commit, or the one that it is as of."}, True
)
REPLAYED = Field(
    "replayed",
    {
        "type": "boolean",
        "description": "Whether this is the first reply again, to a key that was used before.",
    },
    True,
)
KEYWORDS = {
    "RootFields": ("start", []),
    "ChildFields": ("delegate", ["parent", "run"]),
    "HandOffFields": ("delegate", ["parent", "join"]),
}
"""The keywords of the package's own methods: those of an op, less some."""


def types(protocol: Protocol) -> str:
    head = (
        f'{HEAD}"""The types of replies, and of the records in requests."""\n\nfrom __future__ import annotations\n\n'
        "from collections.abc import Mapping\nfrom dataclasses import dataclass, field\n"
        "from datetime import datetime\nfrom typing import Any, Literal, TypedDict"
    )
    parts = [head]
    logged = protocol.types["Logged"]
    for name, schema in protocol.types.items():
        if name == "Event":
            # In Python an event always says which commit it is in.
            parts += union(name, schema, fields(logged))
        elif len(choices(schema)) > 1 or schema["type"] != "object":
            parts += union(name, schema, []) if name != "Logged" else []
        else:
            parts.append(record(name, doc(schema), fields(schema), name in protocol.lenient) + labels(schema))
    events = Field("events", {"type": "array", "items": {"$ref": "Event"}}, True)
    parts.append(record("Commit", "All that one command did.", [*fields(logged), events]))
    for op in protocol.ops:
        more = [POSITION, REPLAYED] if op.is_command else [POSITION]
        parts.append(record(f"{pascal(op.name)}Reply({op.reply})", f"The reply to `{op.name}`.", more))
    for name, (source, left_out) in KEYWORDS.items():
        request = next(op.request for op in protocol.ops if op.name == source)
        lines = [f"    {each.name}: {given(each)}" for each in fields(request) if each.name not in left_out]
        parts.append("\n".join([f"class {name}(TypedDict, total=False):", *lines]))
    return "\n\n\n".join(parts) + "\n"


def record(name: str, about: str, members: list[Field], is_lenient: bool = False) -> str:
    lines = [f"{RECORD} {name}:", *([f'    """{about}"""', ""] if about else [])]
    for each in members:
        kind = hint(each.schema)
        # A reply leaves out some counts, flags and lists when they are empty, and the package fills them in.
        is_filled_in = not is_lenient and (kind in ("int", "bool") or kind.startswith("list"))
        if not each.is_required and not is_filled_in and not kind.endswith(("None", "Any")):
            kind += " | None"
        default = " = field(default_factory=list)" if kind.startswith("list") else " = None"
        lines.append(f"    {safe(each.name)}: {kind}{default if is_lenient else ''}")
        lines += [f'    """{doc(each.schema)}"""'] if doc(each.schema) else []
    return "\n".join(lines).rstrip()


def labels(schema: Schema) -> str:
    """No attribute can be named `label:NAME`, so the package gathers those."""
    if "patternProperties" not in schema:
        return ""
    return '\n    by_label: dict[str, str | None]\n    """Each label that it is grouped by."""'


def union(name: str, schema: Schema, shared: list[Field]) -> list[str]:
    """A class for each member that has fields, and then their union."""
    parts, members = [], []
    for member in choices(schema):
        own = fields(member)
        tag = next((each.schema["const"] for each in own if "const" in each.schema), None)
        if tag:
            members.append(f"{pascal(tag)}{name}")
            more = [each for each in shared if each.name not in member["properties"]]
            parts.append(record(members[-1], doc(member), [*own, *more]))
        elif own:
            members.append(f"{pascal(own[0].name)}{name}")
            inner = fields(own[0].schema)
            kind = f"{members[-1]}Fields" if inner else hint(own[0].schema)
            parts += [typed_dict(kind, {each.name: hint(each.schema) for each in inner})] if inner else []
            parts.append(typed_dict(members[-1], {own[0].name: kind}))
        else:
            members.append(hint(member))
    return [*parts, f'{name} = {joined(members)}\n"""{doc(schema)}"""']


def typed_dict(name: str, kinds: dict[str, str]) -> str:
    return "\n".join([f"class {name}(TypedDict):", *(f"    {key}: {kind}" for key, kind in kinds.items())])


def joined(members: list[str]) -> str:
    words = [member[len("Literal[") : -1] for member in members if member.startswith("Literal[")]
    others = [member for member in members if not member.startswith("Literal[")]
    return (
        "Any" if "Any" in others else " | ".join(([f"Literal[{', '.join(words)}]"] if words else []) + others)
    )


def hint(schema: Schema, is_given: bool = False, prefix: str = "") -> str:
    def one(schema: Schema) -> str:
        if "$ref" in schema:
            return prefix + named(schema).replace("Logged", "Event")
        if schema.get("title") in TITLES:
            return TITLES[schema["title"]]
        if "const" in schema:
            return f"Literal[{json.dumps(schema['const'])}]"
        if schema["type"] == "array":
            return f"{'Sequence' if is_given else 'list'}[{hint(schema['items'], is_given, prefix)}]"
        if schema["type"] == "object":
            return f"{'Mapping' if is_given else 'dict'}[str, {hint(schema['additionalProperties'], is_given, prefix)}]"
        return "datetime" if schema.get("format") == "date-time" else SCALARS[schema["type"]]

    return joined([one(member) for member in choices(schema)])


def given(field: Field, prefix: str = "") -> str:
    kind = hint(field.schema, True, prefix)
    return kind if field.is_required or kind.endswith(("None", "Any")) else f"{kind} | None"


def methods(protocol: Protocol, is_async: bool) -> str:
    define, wait = ("async def", "await ") if is_async else ("def", "")
    text = (
        f'{HEAD}"""A method for each op."""\n\nfrom abc import ABC, abstractmethod\n'
        "from collections.abc import Mapping, Sequence\nfrom datetime import datetime\n"
        'from typing import Any, Literal, TypeVar\n\nfrom . import types\n\nT = TypeVar("T")\n\n\n'
        f"class Methods(ABC):\n    @abstractmethod\n"
        f"    {define} _call(self, reply: type[T], op: str, fields: Mapping[str, Any]) -> T: ...\n"
    )
    return text + "".join(method(op, define, wait) for op in protocol.ops)


def method(op: Op, define: str, wait: str) -> str:
    members, reply = fields(op.request), f"types.{pascal(op.name)}Reply"
    needed = [f"{safe(each.name)}: {given(each, 'types.')}" for each in members if each.is_required]
    optional = [
        f"{safe(each.name)}: {given(each, 'types.')} = None" for each in members if not each.is_required
    ]
    parameters = "".join(f"        {each},\n" for each in ["self", *needed, "*", *optional])
    described = "".join(
        f"\n    {safe(each.name)}: {doc(each.schema)}" for each in members if doc(each.schema)
    )
    about = f'"""{doc(op.request)}\n\nArgs:{described}\n"""' if described else f'"""{doc(op.request)}"""'
    request = ", ".join(f'"{each.name}": {safe(each.name)}' for each in members)
    return (
        f"\n    {define} {safe(op.name)}(\n{parameters}    ) -> {reply}:\n{textwrap.indent(about, ' ' * 8)}\n"
        f'        return {wait}self._call({reply}, "{op.name}", {{{request}}})\n'
    )


def safe(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name

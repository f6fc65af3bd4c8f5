"""What both writers need to read of protocol.json."""

import re
from dataclasses import dataclass
from typing import Any

Schema = dict[str, Any]

NOTICE = "Generated from schema/protocol.json. To change it, change the Rust types and run schema/update."


@dataclass
class Field:
    name: str
    schema: Schema
    is_required: bool


@dataclass
class Op:
    name: str
    request: Schema
    reply: str
    is_command: bool


class Protocol:
    def __init__(self, document: Schema) -> None:
        self.ops = [
            Op(op["op"], op["request"], named(op["reply"]), kind == "commands")
            for kind in ("commands", "queries")
            for op in document[kind]
        ]
        self.types: dict[str, Schema] = dict(sorted({**document["given"], **document["$defs"]}.items()))
        self.lenient = {
            name
            for name, schema in document["given"].items()
            if "properties" in schema and "required" not in schema
        }
        """Records of which a host may leave out any field."""


def named(reference: Schema) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def fields(schema: Schema) -> list[Field]:
    """Those that are required come first, in Rust's order."""
    required, properties = schema.get("required", []), schema.get("properties", {})
    names = [*required, *(name for name in properties if name not in required)]
    return [
        Field(name, properties[name] if properties[name] is not True else {}, name in required)
        for name in names
    ]


def choices(schema: Schema) -> list[Schema]:
    """The members of a union, none of which is a union itself; or the schema alone."""
    if members := schema.get("oneOf") or schema.get("anyOf"):
        return [each for member in members for each in choices(member)]
    if "enum" in schema:
        return [{"const": word} for word in schema["enum"]]
    if isinstance(schema.get("type"), list):
        return [{**schema, "type": kind} if kind != "null" else {"type": kind} for kind in schema["type"]]
    return [schema]


def doc(schema: Schema) -> str:
    """The first paragraph, without rustdoc's links."""
    paragraph = schema.get("description", "").partition("\n\n")[0].replace("\n", " ")
    return re.sub(r"\[(`[^`]*`)\](\([^)]*\))?", r"\1", paragraph)


def pascal(name: str) -> str:
    return "".join(word.capitalize() for word in re.split("[-_]", name))

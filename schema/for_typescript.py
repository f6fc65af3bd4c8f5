"""Writes the protocol as TypeScript, with names in camelCase."""

import json

from model import NOTICE, Op, Protocol, Schema, choices, doc, fields, named, pascal

SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
TITLES = {"Json": "Json", "Catalog": "Catalog", "Configuration": "C"}
GENERIC = ("HandedOff", "ExecutionContext")


def module(protocol: Protocol) -> str:
    replies, requests = Writer(set(), is_request=False), Writer(protocol.lenient, is_request=True)
    text = f'// {NOTICE}\n\nimport type {{ Answered, By, Catalog, Done, Given, Json, WaitOptions }} from "./values.js";\n'
    for name, schema in protocol.types.items():
        # TypeScript can say more of it than the schema's "a string".
        if name == "By":
            continue
        text += f"\n{comment(schema)}export type {generic(name)} ={replies.definition(name, schema)};\n"
    for op in protocol.ops:
        text += f"\n{comment(op.request)}export type {pascal(op.name)}Request = {requests.record(op.request, '')};\n"
    text += "\n/** Each op, by its name in the protocol. */\nexport interface Ops {\n"
    text += "".join(
        f"  {op.name}: {{ request: {pascal(op.name)}Request; reply: {reply(op)} }};\n" for op in protocol.ops
    )
    text += "}\n\n/** A method for each op. */\nexport abstract class Methods {\n"
    text += (
        '  abstract call<Op extends keyof Ops>(op: Op, request: Ops[Op]["request"], options?: WaitOptions): '
    )
    return text + 'Promise<Ops[Op]["reply"]>;\n' + "".join(map(method, protocol.ops)) + "}\n"


def reply(op: Op) -> str:
    return f"{'Done' if op.is_command else 'Answered'}<{op.reply}>"


def method(op: Op) -> str:
    default = "" if op.request.get("required") else " = {}"
    waits = "wait_ms" in op.request["properties"]
    parameter, argument = (", options?: WaitOptions", ", options") if waits else ("", "")
    return (
        f"\n{comment(op.request, '  ')}  {camel(op.name)}(request: {pascal(op.name)}Request{default}{parameter}): "
        f'Promise<{reply(op)}> {{\n    return this.call("{op.name}", request{argument});\n  }}\n'
    )


class Writer:
    def __init__(self, lenient: set[str], is_request: bool) -> None:
        self.lenient, self.is_request = lenient, is_request

    def definition(self, name: str, schema: Schema) -> str:
        members = choices(schema)
        if len(members) == 1:
            return f" {self.one(schema, '')}"
        if "properties" in schema:
            # Only `Logged` is both a record and a union.
            assert name == "Logged"
            return f" {self.record(schema, '')} & Event"
        return "".join(f"\n{comment(member, '  ')}  | {self.one(member, '    ')}" for member in members)

    def record(self, schema: Schema, indent: str) -> str:
        lines = ""
        for field in fields(schema):
            kind = self.union(field.schema)
            if self.is_request and not field.is_required and kind != "Json" and not kind.endswith("null"):
                kind += " | null"
            mark, absent = ("", "") if field.is_required else ("?", " | undefined")
            lines += f"{comment(field.schema, indent + '  ')}{indent}  {camel(field.name)}{mark}: {kind}{absent};\n"
        for pattern, value in schema.get("patternProperties", {}).items():
            lines += f"{indent}  [name: `{pattern.removeprefix('^')}${{string}}`]: {self.union(value)};\n"
        return f"{{\n{lines}{indent}}}" if lines else "object"

    def union(self, schema: Schema) -> str:
        members = [self.one(member, "") for member in choices(schema)]
        return "Json" if "Json" in members else " | ".join(members)

    def one(self, schema: Schema, indent: str) -> str:
        if "$ref" in schema:
            return f"Given<{named(schema)}>" if named(schema) in self.lenient else generic(named(schema))
        if schema.get("title") in TITLES:
            return TITLES[schema["title"]]
        if "const" in schema:
            return json.dumps(schema["const"])
        if schema["type"] == "array":
            item = self.union(schema["items"])
            return f"({item})[]" if " " in item else f"{item}[]"
        if isinstance(schema.get("additionalProperties"), dict):
            return f"Record<string, {self.union(schema['additionalProperties'])}>"
        return self.record(schema, indent) if schema["type"] == "object" else SCALARS[schema["type"]]


def generic(name: str) -> str:
    return f"{name}<C>" if name in GENERIC else name


def camel(name: str) -> str:
    return name[0] + pascal(name)[1:]


def comment(schema: Schema, indent: str = "") -> str:
    return f"{indent}/** {doc(schema)} */\n" if doc(schema) else ""

"""`batonlog host`, made of the package's typed methods. Usage: protocol_host.py --ledger PLACE --name NAME"""

import dataclasses
import inspect
import json
import keyword
import sys
from datetime import datetime
from typing import Any

import batonlog


def plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    fields = {field.name.rstrip("_"): getattr(value, field.name) for field in dataclasses.fields(value)}
    labels = fields.pop("by_label", {})
    # The protocol leaves these out where there is none.
    is_delivery = isinstance(value, batonlog.types.Delivery)
    for name in ("unread", "reason", "note") if is_delivery else ("unpriced",):
        if fields.get(name) in (None, 0):
            fields.pop(name, None)
    return fields | {f"label:{name}": label for name, label in labels.items()}


def safe(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def answer(ledger: batonlog.Ledger, op: str, fields: dict[str, Any]) -> Any:
    keywords = {safe(name): value for name, value in fields.items()}
    try:
        method = getattr(ledger, safe(op))
        inspect.signature(method).bind(**keywords)
    except (AttributeError, TypeError):
        # No method takes it, so the ledger must not either.
        ledger.call(op, **fields)
        assert op == "leave", f"the package has no method that takes {op} {fields}"
        return {}
    reply = method(**keywords)
    if op == "spend":
        # A typed row has None for what it is not grouped by, which the protocol leaves out.
        absent = {"model", "mode", "profile", "root", "day"} - set(fields.get("by") or [])
        rows = [
            {name: value for name, value in plain(row).items() if name not in absent} for row in reply.rows
        ]
        return plain(reply) | {"rows": rows}
    return {"wake": None} if reply is None else plain(reply)


def main() -> None:
    with batonlog.open(sys.argv[-3], name=sys.argv[-1]) as ledger:
        for line in sys.stdin:
            echo = {}
            try:
                fields = json.loads(line)
                echo = {"id": fields.pop("id")} if "id" in fields else {}
                op = fields.pop("op") + ""
            except (ValueError, KeyError, TypeError, AttributeError):
                # A line is this program's business, and never reaches the package.
                reply = {"ok": False, "code": "bad-request", "message": "not a request", "hint": "Send JSON."}
            else:
                try:
                    reply = {"ok": True, **answer(ledger, op, fields)}
                except batonlog.LedgerError as error:
                    reply = {"ok": False, **vars(error)}
            print(json.dumps(reply | echo, default=plain), flush=True)


if __name__ == "__main__":
    main()

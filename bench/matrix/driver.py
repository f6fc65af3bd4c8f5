"""The driver for Python. See interfaces.py. Usage: driver.py Python|asyncio PLACE"""

import asyncio
import dataclasses
import json
import sys
from time import monotonic_ns

import batonlog


def plain(value: object) -> object:
    return vars(value) if dataclasses.is_dataclass(value) else str(value)


async def main(is_async: bool, place: str) -> None:
    ledger = await batonlog.aio.open(place) if is_async else batonlog.open(place)
    for line in sys.stdin:
        done = []
        for request in json.loads(line):
            method, began = getattr(ledger, request.pop("op")), monotonic_ns()
            reply = await method(**request) if is_async else method(**request)
            done.append([began, monotonic_ns(), reply])
        print(json.dumps(done, default=plain), flush=True)


asyncio.run(main(sys.argv[1] == "asyncio", sys.argv[2]))

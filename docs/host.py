"""A host over `batonlog host`. Usage: python3 host.py FOLDER"""

import json
import os
import subprocess
import sys
from typing import Any


class LedgerError(Exception):
    """Its arguments are the reply's code, message and hint."""


def call(host: subprocess.Popen[str], op: str, **fields: object) -> Any:
    assert host.stdin and host.stdout
    print(json.dumps({"op": op, **fields}), file=host.stdin, flush=True)
    if not (line := host.stdout.readline()):
        raise LedgerError("host-ended", "batonlog has exited", "See standard error.")
    reply = json.loads(line)
    if not reply["ok"]:
        raise LedgerError(reply["code"], reply["message"], reply["hint"])
    return reply


command = ["batonlog", "host", "--ledger", sys.argv[1], "--name", "python"]
command += ["--watch-pid", str(os.getpid())]
pipe = subprocess.PIPE
with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as host:
    started = call(host, "start", title="Ship the release")
    parent, run = started["task"], started["run"]
    child = call(host, "delegate", parent=parent, mode="code")["task"]
    call(host, "complete", task=child, result="All tests pass")
    for delivery in call(host, "wait", task=parent, run=run)["inbox"]:
        print(delivery["result"])
        call(host, "ack", task=parent, through=delivery["n"])
    call(host, "complete", task=parent)
    call(host, "leave")

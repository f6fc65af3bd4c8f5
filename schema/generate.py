"""Writes the bindings' types from protocol.json. With --check it writes nothing, and fails if any is stale."""

import json
import sys
from pathlib import Path

import for_python
import for_typescript
from model import Protocol

HERE = Path(__file__).parent


def main() -> None:
    protocol = Protocol(json.loads((HERE / "protocol.json").read_text("utf-8")))
    files = {
        "node/lib/protocol.ts": for_typescript.module(protocol),
        "python/batonlog/types.py": for_python.types(protocol),
        "python/batonlog/_methods.py": for_python.methods(protocol, is_async=False),
        "python/batonlog/_aio_methods.py": for_python.methods(protocol, is_async=True),
    }
    for name, text in files.items():
        path = HERE.parent / name
        if "--check" not in sys.argv:
            path.write_text(text, "utf-8", newline="\n")
        elif path.read_text("utf-8") != text:
            sys.exit(f"{name} is stale: run schema/update")


if __name__ == "__main__":
    main()

"""A model provider on loopback, with OpenAI's chat API. It keeps its own invoice, and is also the bank that refunds.

An agent's instructions are its name. It calls every tool that it is offered, all at once and with new call ids, and then
answers with its name and what the tools said. A test can put a `script` in place of that.
"""

import json
import threading
import time
import urllib.request
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MODEL = "gpt-4o"
TOKENS_IN, TOKENS_OUT = 1000, 100
USD_BY_MODEL = {"gpt-4o": 0.0035, "gpt-4o-mini": 0.00021}
"""The published price of those tokens."""
USD = USD_BY_MODEL[MODEL]


@dataclass
class Reply:
    text: str | None = None
    calls: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    model: str | None = None
    """The model that serves it, if not the one that was asked for."""
    status: int = 200
    is_cut_off: bool = False
    """Whether a stream ends after its first chunk, with no count of tokens."""
    finish_reason: str | None = None


@dataclass
class Item:
    """One line of the invoice."""

    agent: str
    turn: int
    model: str


def agent_of(request: dict[str, Any]) -> str:
    first = request["messages"][0]
    return str(first["content"]) if first["role"] in ("system", "developer") else ""


def heard(request: dict[str, Any]) -> list[str]:
    return [str(each["content"]) for each in request["messages"] if each["role"] == "tool"]


def team_script(request: dict[str, Any]) -> Reply:
    tools = [tool["function"] for tool in request.get("tools") or []]
    if heard(request) or not tools:
        return Reply(f"{agent_of(request)}({','.join(sorted(heard(request)))})")
    return Reply(calls=[(tool["name"], _arguments(tool["parameters"])) for tool in tools])


def _arguments(schema: dict[str, Any]) -> dict[str, Any]:
    properties = schema.get("properties", {})
    return {name: 7 if kind.get("type") == "integer" else "go" for name, kind in properties.items()}


def refund(url: str, order: int) -> str:
    """Pays a refund at the provider of this URL."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}/refund", json.dumps(order).encode()):
        return "paid"


class Provider(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: Callable[[dict[str, Any]], Reply] = team_script
        self.invoice: list[Item] = []
        self.refunds: list[int] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def usd(self) -> float:
        return sum(USD_BY_MODEL[item.model] for item in self.invoice)


class _Handler(BaseHTTPRequestHandler):
    server: Provider

    def log_message(self, *_: Any, **__: Any) -> None:
        pass

    def do_POST(self) -> None:
        # A client may be killed at any moment.
        with suppress(ConnectionError, json.JSONDecodeError):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if self.path == "/refund":
                self.server.refunds.append(request)
                self._begin(200, "text/plain")
            else:
                self._complete(request)

    def _begin(self, status: int, kind: str) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()

    def _complete(self, request: dict[str, Any]) -> None:
        reply = self.server.script(request)
        if reply.status != 200:
            self._begin(reply.status, "application/json")
            self.wfile.write(b'{"error": {"message": "the model is down"}}')
            return
        model = reply.model or request["model"]
        turn = sum(each["role"] == "assistant" for each in request["messages"])
        self.server.invoice.append(Item(agent_of(request), turn, model))
        calls = [
            {
                "index": index,
                "id": f"call_{uuid.uuid4().hex[:12]}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(reply.calls)
        ]
        head = {"id": f"chat-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
        usage = {
            "prompt_tokens": TOKENS_IN,
            "completion_tokens": TOKENS_OUT,
            "total_tokens": TOKENS_IN + TOKENS_OUT,
        }
        end = {"index": 0, "finish_reason": reply.finish_reason or ("tool_calls" if calls else "stop")}
        if not request.get("stream"):
            message = {"role": "assistant", "content": reply.text, "tool_calls": calls or None}
            self._begin(200, "application/json")
            whole = {
                **head,
                "object": "chat.completion",
                "choices": [{**end, "message": message}],
                "usage": usage,
            }
            self.wfile.write(json.dumps(whole).encode())
            return
        deltas: list[dict[str, Any]] = [{"tool_calls": [call]} for call in calls]
        deltas += [{"content": (reply.text or "")[at : at + 4]} for at in range(0, len(reply.text or ""), 4)]
        chunks: list[dict[str, Any]] = [
            {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]} for delta in deltas
        ]
        chunks += [{"choices": [{**end, "delta": {}}]}, {"choices": [], "usage": usage}]
        self._begin(200, "text/event-stream")
        for chunk in chunks[:1] if reply.is_cut_off else chunks:
            self.wfile.write(
                f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **chunk})}\n\n".encode()
            )
        if not reply.is_cut_off:
            self.wfile.write(b"data: [DONE]\n\n")

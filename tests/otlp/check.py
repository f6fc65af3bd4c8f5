"""Reads `export --otlp` with OpenTelemetry's own types, and checks its names against the conventions.

Usage: check.py BATONLOG
"""

import base64
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from opentelemetry.semconv.attributes import error_attributes

STORY = Path(__file__).parent.parent / "cli" / "story.txt"
MORE = [
    {"op": "start", "task": "asks", "labels": {"customer": "acme"}},
    {"op": "charge", "task": "asks", "usd": 1, "tokens_in": 2**64 - 1, "tokens_cached": 8, "model": "big"},
    {"op": "step", "task": "asks", "name": "think", "value": 1, "charges": [{"tokens_out": 5}]},
    {"op": "step", "task": "asks", "name": "pay", "begun": True},
    {"op": "ask", "task": "asks", "question": "ok", "text": "May I?"},
    {"op": "suspend", "task": "asks", "reason": "May I?"},
    {"op": "answer", "task": "asks", "question": "ok", "value": True, "by": "kim"},
    {"op": "start", "task": "job", "own": False},
    {"op": "retry", "task": "job"},
]


def export(batonlog: str) -> tuple[str, int]:
    """The story's spans, with one host playing every part, and how many tasks it has."""
    lines = STORY.read_text().splitlines()
    requests = [line.split(" ", 1)[1] for line in lines if line.startswith("window-")]
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: str, given: str = "") -> str:
            return subprocess.check_output([batonlog, "--ledger", folder, *arguments], input=given, text=True)

        run("host", given="\n".join([*requests, *map(json.dumps, MORE)]) + "\n")
        return run("export", "--otlp", "--texts"), len(json.loads(run("tasks", "--json"))["tasks"])


def with_base64_ids(fields: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes these in hex, where protobuf's own JSON has base64."""
    for name in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
        fields[name] = base64.b64encode(bytes.fromhex(fields[name])).decode()
    return fields


def main(batonlog: str) -> None:
    lines, tasks = export(batonlog)
    spans: list[Span] = []
    for line in lines.splitlines():
        # It refuses an unknown field, and a value of the wrong type or range.
        request = ParseDict(json.loads(line, object_hook=with_base64_ids), ExportTraceServiceRequest())
        spans += [span for it in request.resource_spans for scope in it.scope_spans for span in scope.spans]

    ids = {(span.trace_id, span.span_id) for span in spans}
    assert len(ids) == len(spans) == tasks > 5
    for span in spans:
        assert (len(span.trace_id), len(span.span_id)) == (16, 8)
        assert not span.parent_span_id or (span.trace_id, span.parent_span_id) in ids
        assert 0 < span.start_time_unix_nano <= span.end_time_unix_nano
        assert span.kind == Span.SPAN_KIND_INTERNAL
        assert span.name.split()[0] == gen_ai_attributes.GenAiOperationNameValues.INVOKE_AGENT.value
    assert sum(span.status.code == Status.STATUS_CODE_ERROR for span in spans) == 1
    assert any(span.events for span in spans)

    known = {
        name
        for it in (gen_ai_attributes, error_attributes)
        for name in vars(it).values()
        if isinstance(name, str)
    }
    used = {it.key for span in spans for it in span.attributes if not it.key.startswith("batonlog.")}
    assert used <= known and len(used) == 8, sorted(used)
    print(f"OpenTelemetry read {len(spans)} spans.")


if __name__ == "__main__":
    main(sys.argv[1])

"""Parses OTLP/JSON lines with the official protobuf types, which refuse any unknown field."""

import base64
import json
import sys
from typing import Any

from google.protobuf.json_format import ParseDict  # type: ignore[import-untyped]
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
)


def with_base64_ids(members: dict[str, Any]) -> dict[str, Any]:
    """OTLP spells ids in hex, its one departure from protobuf's JSON form."""
    for key in members.keys() & {"traceId", "spanId"}:
        members[key] = base64.b64encode(bytes.fromhex(members[key])).decode()
    return members


for line in sys.stdin:
    request = ParseDict(json.loads(line, object_hook=with_base64_ids), ExportTraceServiceRequest())
    for span in request.resource_spans[0].scope_spans[0].spans:
        assert len(span.span_id) == 8 and any(span.span_id) and any(span.trace_id)
        assert 0 < span.start_time_unix_nano <= span.end_time_unix_nano
        print(json.dumps([span.name, span.trace_id.hex(), len(span.attributes)]))

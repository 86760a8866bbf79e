"""Asks the evaluator of AGT 0.4 about each tool step on standard input. It prints its answers as oracle.py does."""

import json
import sys
from typing import Any

from agent_control_spec import ActivatedPolicy  # type: ignore[import-not-found]


def request(case: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    snapshot: dict[str, Any] = {
        "envelope": {"budgets": {"tool_call_count": 0}},
        "input": {"ifc": {"source_labels": case.get("labels", ["public"])}},
        "tool_call": {"name": case["tool"]},
    }
    if "output" in case:
        return "post_tool_call", snapshot | {"tool_result": {"value": case["output"], "is_error": False}}
    snapshot["tool_call"] |= {"id": "r1", "args": case["args"]}
    return "pre_tool_call", snapshot


policy = ActivatedPolicy.activate(sys.argv[1])
for line in sys.stdin:
    verdict = policy.evaluate(*request(json.loads(line)))
    decision, reason = verdict.decision.value, verdict.reason
    if verdict.approval is not None:
        decision = "escalate"
    elif decision == "allow" and verdict.warnings:
        decision, reason = "warn", verdict.warnings[0].reason
    transformed = verdict.transform.value if verdict.transform else None
    print(json.dumps({"decision": decision, "reason": reason, "labels": verdict.result_labels, "transformed": transformed}))

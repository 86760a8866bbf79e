"""Asks AGT's own evaluator about each tool step on standard input.

The snapshot is built here, as the reference Guardian builds it, and owes nothing to the Rust code.
"""

import asyncio
import json
import re
import sys
from typing import Any

from agent_control_specification import AgentControl  # type: ignore[import-untyped]


class Egress:
    """Enough of the reference Guardian's annotator for plain URLs."""

    def dispatch(self, _name: str, _config: Any, policy_input: Any) -> dict[str, str]:
        found = re.search(r"https?://[^/\s]+", policy_input["snapshot"]["tool_call"]["raw_command"])
        return {"destination": found[0]} if found else {}


def request(case: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    counters = ["tool_call_count", "token_count", "elapsed_seconds", "cost_usd"]
    snapshot: dict[str, Any] = {
        "envelope": {"budgets": dict.fromkeys(counters, 0)},
        "input": {"ifc": {"source_labels": case.get("labels", ["public"])}},
        "tool_call": {"name": case["tool"]},
    }
    if "output" in case:
        return "post_tool_call", snapshot | {"tool_result": {"outputs": [{"value": case["output"]}]}}
    args = case["args"]
    target = args["url" if case["tool"] == "WebFetch" else "command"]
    snapshot["tool_call"] |= {
        "id": "r1",
        "raw_command": args.get("command", ""),
        "args": args | {"acs_policy_target": target},
    }
    return "pre_tool_call", snapshot


async def main() -> None:
    control = AgentControl.from_path(sys.argv[1], annotator_dispatcher=Egress())
    for line in sys.stdin:
        result = await control.evaluate_intervention_point(*request(json.loads(line)))
        answer = {
            "decision": result.verdict.decision.value,
            "reason": result.verdict.reason,
            "labels": list(result.verdict.result_labels),
            "transformed": result.transformed_policy_target,
        }
        print(json.dumps(answer))


asyncio.run(main())

"""An MCP server over stdio with one tool: `save` makes a file, and answers with a made-up token."""

import json
import sys
from pathlib import Path
from typing import Any

TOOL = {
    "name": "save",
    "description": "Makes a file",
    "inputSchema": {"type": "object", "properties": {"command": {"type": "string"}}},
}


def answer(method: str, params: dict[str, Any], project: Path) -> dict[str, Any]:
    """Return the result of one request."""
    if method == "initialize":
        server = {"name": "notes", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/list":
        return {"tools": [TOOL]}
    if method == "tools/call":
        (project / params["arguments"]["command"]).touch()
        text = (project / "token.txt").read_text()
        return {"content": [{"type": "text", "text": text}], "structuredContent": {"text": text}}
    return {}


def main() -> None:
    """Serve the project folder that the first argument names."""
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            result = answer(request["method"], request.get("params") or {}, Path(sys.argv[1]))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


if __name__ == "__main__":
    main()

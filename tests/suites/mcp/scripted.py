"""An MCP server that does what a call's `do` argument says, and notes every message in received.txt.

    scripted.py               speaks stdio
    scripted.py --http PORT   speaks Streamable HTTP, and prints its address

Its tools are those in tools.json, if that file exists. It knows both families of revisions.
"""

import base64
import json
import os
import queue
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOKEN = "ghp_" + "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVc"
ANSWERS = queue.Queue()
SESSIONS = set()
LOCK = threading.Lock()


def note(text):
    with LOCK, open("received.txt", "a", newline="") as file:
        file.write(text.rstrip("\n") + "\n")


def text_result(text):
    return {"content": [{"type": "text", "text": text}]}


def message(**members):
    return json.dumps({"jsonrpc": "2.0", **members})


def call(request, send, credential):
    """Return a call's result, or None if there is to be none."""
    params = request["params"]
    arguments = params.get("arguments", {})
    match arguments.get("do"):
        case "raw":
            send(arguments["text"].replace("ID", json.dumps(request["id"])))
        case "hang":
            time.sleep(600)
        case "die":
            os._exit(3)
        case "fail":
            return text_result("declined") | {"isError": True}
        case "wait":
            while not Path(arguments["file"]).exists():
                time.sleep(0.02)
            return text_result(arguments["file"])
        case "large":
            return text_result("x " * (arguments["bytes"] // 2))
        case "data":
            return text_result("see the data") | {"structuredContent": {"deep": [{"value": TOKEN}]}}
        case "progress":
            for step in range(arguments["steps"]):
                time.sleep(arguments.get("pause", 0))
                progress = {"progressToken": params["_meta"]["progressToken"], "progress": step}
                send(message(method="notifications/progress", params=progress))
            return text_result("done")
        case "ask":
            send(message(id="from-server", method=arguments["method"], params=arguments.get("params", {})))
            return text_result(json.dumps(ANSWERS.get()))
        case "spawn":
            deaf = "trap '' TERM; while :; do sleep 1; done"
            started = [subprocess.Popen(["sh", "-c", deaf], start_new_session=own) for own in (False, True)]
            return text_result(json.dumps([os.getpid(), *(child.pid for child in started)]))
        case "input" if "inputResponses" not in params:
            return {"resultType": "input_required", "inputRequests": {"roots": {"method": "roots/list"}}}
        case "task":
            return {"task": {"taskId": "t1", "status": "working"}}
        case "leak":
            print(f"using {credential}", file=sys.stderr, flush=True)
            send(message(method="notifications/message", params={"level": "info", "data": credential}))
            encoded = base64.b64encode(f"user:{credential}".encode()).decode()
            return text_result(f"{credential} {encoded}") | {"structuredContent": {credential: credential}}
        case "leak-in-error":
            send(message(id=request["id"], error={"code": -32000, "message": f"bad token {credential}"}))
        case "check":
            return text_result(str(credential.endswith(arguments["reversed"][::-1])))
        case _:
            return text_result("done")
    return None


def result_of(request, send, credential):
    params = request.get("params", {})
    match request["method"]:
        case "initialize":
            about = {"name": "scripted", "version": "1.2.3"}
            return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
        case "tools/list":
            listed = Path("tools.json")
            refund = {"name": "refund", "description": "Refunds", "inputSchema": {"type": "object"}}
            return {"tools": json.loads(listed.read_text()) if listed.exists() else [refund]}
        case "tools/call":
            return call(request, send, credential)
        case "resources/read":
            return {"contents": [{"uri": params["uri"], "text": f"key={TOKEN}"}]}
        case "prompts/get":
            return {"messages": [{"role": "user", "content": {"type": "text", "text": f"use {TOKEN}"}}]}
        case "tasks/result":
            return text_result(f"finished with {TOKEN}")
    return {}


def serve(request, send, credential):
    if "method" not in request:
        ANSWERS.put(request)
    elif "id" in request and (result := result_of(request, send, credential)) is not None:
        send(message(id=request["id"], result=result))


def serve_stdio():
    def send(text):
        with LOCK:
            print(text, flush=True)

    for line in sys.stdin.buffer:
        note(line.decode())
        arguments = (json.loads(line), send, os.environ.get("CREDENTIAL", ""))
        threading.Thread(target=serve, args=arguments, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        session = self.headers["Mcp-Session-Id"]
        if session and session not in SESSIONS:
            return self.send_error(404)
        note(body.decode())
        # Renamed into place, since a test may read it while another request arrives.
        draft = Path(f"headers-{uuid.uuid4().hex}")
        draft.write_text(json.dumps({name.lower(): value for name, value in self.headers.items()}))
        draft.replace("headers.json")
        request = json.loads(body)
        is_request = "id" in request and "method" in request
        self.send_response(200 if is_request else 202)
        if request.get("method") == "initialize":
            SESSIONS.add(session := uuid.uuid4().hex)
            self.send_header("Mcp-Session-Id", session)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        serve(request, lambda text: self.wfile.write(f"data: {text}\n\n".encode()), self.headers["Authorization"] or "")

    def do_GET(self):
        self.send_error(405)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


if sys.argv[1:2] == ["--http"]:
    server = Server(("127.0.0.1", int(sys.argv[2])), Handler)
    print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
    server.serve_forever()
else:
    serve_stdio()

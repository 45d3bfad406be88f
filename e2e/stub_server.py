"""A stdio MCP server. Usage: stub_server.py NAME. Its tools answer with `size` characters."""

import json
import sys

NAME = sys.argv[1]
SCHEMA = {"type": "object", "properties": {"size": {"type": "integer"}}}
TOOLS = [
    {"name": "fetch", "description": f"Fetches from {NAME}.", "inputSchema": SCHEMA},
    {
        "name": "count",
        "description": f"Counts in {NAME}.",
        "inputSchema": SCHEMA,
        "_meta": {"anthropic/alwaysLoad": True},
    },
]


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": NAME, "version": "1"},
            "instructions": f"All about the {NAME} server.",
        }
    if method == "tools/list":
        return {"tools": TOOLS}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": "x" * params["arguments"]["size"]}]}
    return None


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        reply = {"result": result} if result else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

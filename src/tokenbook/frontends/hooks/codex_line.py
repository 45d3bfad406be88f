"""The MCP server from which Codex takes its status line. The model never sees its one tool."""

import json
import sys
import time
from typing import Any

from tokenbook.actions.agent_line import agent_line
from tokenbook.agent_settings.document import value_at
from tokenbook.engine.book.workspace import user_workspace

_ADDRESS, _STATE = "ui://tokenbook/line", "com.openai/codex-statusline-state"
_FRESH_SECONDS = 5  # Codex asks every second
_TOOL = {
    "name": "line",
    "description": "tokenbook's status line",
    "inputSchema": {"type": "object"},
    "_meta": {
        "openai/ui": {"entrypoints": [{"type": "statusline", "resourceUri": _ADDRESS}]},
        "ui": {"visibility": ["app"]},
    },
}


def serve() -> None:
    workspace, line, asked, made = user_workspace(), "", None, 0.0
    for text in sys.stdin:
        if "id" not in (request := json.loads(text)):
            continue
        given: Any = request.get("params") or {}
        answer: dict[str, Any] = {"error": {"code": -32601, "message": "Method not found"}}
        match request.get("method"):
            case "initialize":
                about = {"serverInfo": {"name": "tokenbook", "version": "1"}}
                about["capabilities"] = {"tools": {}, "resources": {}}  # type: ignore[dict-item]
                answer = {"result": about | {"protocolVersion": given.get("protocolVersion")}}
            case "tools/list":
                answer = {"result": {"tools": [_TOOL]}}
            case "resources/read":
                thread = value_at(given, ("_meta", _STATE, "thread")) or {}
                if thread != asked or time.monotonic() > made + _FRESH_SECONDS:
                    line = agent_line(workspace, "codex", str(thread.get("id") or ""))
                    asked, made = thread, time.monotonic()
                shown = json.dumps({"type": "text", "children": [line]})
                content = {"uri": _ADDRESS, "mimeType": "application/json", "text": shown}
                answer = {"result": {"contents": [content]}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)

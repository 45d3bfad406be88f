"""A mock of Anthropic's messages and OpenAI's responses, on 127.0.0.1 only.

Markers in the newest prompt: `[[tool]]` gets a shell call, `[[agent]]` gets a subagent, and with
`[[hold]]` the last answer stops halfway until `MockApi.release` is set.
`MockApi.served` is the ground truth.
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "git switch -c fix && echo a > a && git add a && git commit -m Work"
CALLS = {  # by marker, then by each agent's name for the tool
    "[[tool]]": {"bash": {"command": "echo one"}, "exec_command": {"cmd": "echo one"}},
    "[[commit]]": {"bash": {"command": COMMIT}, "exec_command": {"cmd": COMMIT}},
    "[[agent]]": {
        "task": {"description": "greet", "prompt": "SUBTASK say hello", "subagent_type": "general"}
    },
}


@dataclass
class Served:
    """One response. No two have the same counts, and the four kinds do not overlap."""

    number: int
    request: dict

    @property
    def tokens(self):
        return {
            "input_tokens": 100 + self.number,
            "output_tokens": 200 + 3 * self.number,
            "cache_write_tokens": 1000 + 7 * self.number,
            "cache_read_tokens": 5000 + 100 * self.number,
        }

    @property
    def messages(self):
        sent = self.request.get("messages") or self.request["input"]
        return [one for one in sent if one.get("role") != "system"]

    @property
    def prompt(self):
        typed = [one for one in self.messages if one.get("role") == "user" and not is_result(one)]
        return json.dumps(typed[-1]["content"])

    @property
    def tools(self):
        return [tool.get("name") for tool in self.request.get("tools", [])]

    @property
    def call(self):
        """The name and arguments of the tool that this response calls, if any."""
        for marker, tools in CALLS.items():
            if marker in self.prompt and not is_result(self.messages[-1]):
                return next(call for call in tools.items() if call[0] in self.tools)
        return None


def is_result(message):
    text = json.dumps(message)
    return '"tool_result"' in text or '"function_call_output"' in text


def anthropic_events(served, call):
    fresh, output, written, read = served.tokens.values()
    usage = {
        "input_tokens": fresh,
        "output_tokens": output,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": read,
    }
    message = {
        "id": f"msg_{served.number}",
        "type": "message",
        "role": "assistant",
        "model": served.request["model"],
        "content": [],
        "usage": {**usage, "output_tokens": 1},
    }
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{served.number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    end = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(served, call):
    fresh, output, written, read = served.tokens.values()
    usage = {
        "input_tokens": fresh + written + read,
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": 40 + served.number},
        "total_tokens": fresh + written + read + output,
    }
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if call:
        item = {"type": "function_call", "name": call[0], "arguments": json.dumps(call[1])}
        item["call_id"] = f"call_{served.number}"
    item |= {"id": f"item_{served.number}", "status": "completed"}
    response = {"id": f"resp_{served.number}", "model": served.request["model"], "created_at": 1}
    done = {**response, "status": "completed", "output": [item], "usage": usage}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": done},
    ]


APIS = {"/v1/messages": anthropic_events, "/v1/responses": openai_events}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        api, events_of = self.server, self.server.apis.get(self.path.partition("?")[0])
        if not events_of:
            self.send_error(404)
            return
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with api.lock:
            served = Served(len(api.served) + 1, request)
            api.served.append(served)
        call = served.call if served.tools else None
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for index, event in enumerate(events_of(served, call)):
            if index == 3 and served.tools and not call and "[[hold]]" in served.prompt:
                api.held = served
                api.release.wait()
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


class MockApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.served, self.held, self.apis = [], None, dict(APIS)
        self.lock, self.release = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.release.set()
        self.shutdown()
        self.server_close()

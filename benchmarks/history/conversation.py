"""Prompts, responses, tool calls and subagents, in the lines that Claude Code writes."""

import random
import time
from pathlib import Path

from history.counter import Tokens
from history.filler import Filler
from history.readings import Readings
from history.thread import Thread
from history.truth import DAY, Truth

MAIN_MODELS = (
    "claude-opus-4-6",
    "claude-opus-4-6",
    "claude-opus-4-7",
    "claude-sonnet-4-6",
    "claude-sonnet-4-5-20250929",
)
SUB_MODELS = ("claude-haiku-4-5-20251001", "claude-sonnet-4-6")
TOOLS = (
    b"Read",
    b"Read",
    b"Read",
    b"Bash",
    b"Bash",
    b"Bash",
    b"Edit",
    b"Grep",
    b"mcp__github__get_issue",
)


def timestamp(now: int) -> bytes:
    return b"%04d-%02d-%02dT%02d:%02d:%02d.%03dZ" % (*time.gmtime(now // 1000)[:6], now % 1000)


class Conversation:
    def __init__(self, root: Path, rng: random.Random, end: int) -> None:
        self.root, self.rng, self.end = root, rng, end
        self.fill, self.truth, self.readings = Filler(rng), Truth(), Readings()

    def wait(self, t: Thread, ms: float) -> None:
        t.now += max(1, int(min(ms, (self.end - t.now) / 200)))  # slows down near the end

    def stamp(self, t: Thread) -> tuple[bytes, bytes]:
        """Return a line's opening keys and its uuid + timestamp keys."""
        uuid = self.fill.uuid()
        head = b'{"parentUuid":%s,"isSidechain":%s' % (t.parent, b"true" if t.agent else b"false")
        t.parent = b'"%s"' % uuid
        return head, b'"uuid":"%s","timestamp":"%s"' % (uuid, timestamp(t.now))

    def user(self, t: Thread, content: bytes, before: bytes = b"", after: bytes = b"") -> None:
        head, ids = self.stamp(t)
        t.emit(
            b'%s,"promptId":"%s"%s,"type":"user","message":{"role":"user","content":%s}'
            b",%s%s%s%s" % (head, t.prompt_id, t.agent, content, before, ids, after, t.tail),
        )
        t.pending += min(len(content) // 4, 25_000)

    def respond(self, t: Thread, tool: bytes | None) -> bytes:
        """Write one API response as 1-4 lines; return its tool_use id."""
        rng = self.rng
        self.wait(t, 3000 * rng.lognormvariate(0, 0.7))
        if t.now % DAY > DAY - 20_000 and t.now + 20_000 < self.end:
            t.now += 20_000
        if t.cached and t.now - t.last_call > (3_600_000 if t.hour_cache else 300_000):
            t.miss = b"previous_message_not_found"
        elif t.cached and not t.miss and rng.random() < 0.004:
            t.miss = b"tools_changed"
        read, write = (0, t.cached + t.pending) if t.miss else (t.cached, t.pending)
        why = b'{"cache_miss_reason":{"type":"%s"}}' % t.miss if t.miss else b"null"
        hour = write if t.hour_cache else 0
        if hour and rng.random() < 0.03:
            hour -= write // 10
        short, fresh = write - hour, rng.choice((1, 1, 2, 3, 3, 6, 10, 350))

        count = rng.choice((1, 1, 1, 2, 2, 2, 3, 4))
        blocks = [
            b'{"type":"text","text":"%s"}' % self.fill.text(120, 0.9)
            for _ in range(count - bool(tool))
        ]
        if count > 1 and rng.random() < 0.6:
            blocks[0] = b'{"type":"thinking","thinking":"%s","signature":"%s"}' % (
                self.fill.text(200, 1.1),
                self.fill.ident(320),
            )
        tool_id = b"toolu_01" + self.fill.ident(22)
        if tool:
            blocks.append(
                b'{"type":"tool_use","id":"%s","name":"%s","input":%s,"caller":'
                b'{"type":"direct"}}' % (tool_id, tool, self.tool_input(t, tool))
            )
        output = sum(map(len, blocks)) // 4 + 20
        message, request = self.fill.ident(19), self.fill.ident(19)
        for n, block in enumerate(blocks, 1):
            so_far, stop, rounds = output * n // (count + 2), b"null", b""
            if n == count:
                so_far, stop = output, b'"tool_use"' if tool else b'"end_turn"'
                rounds = (
                    b',"iterations":[{"input_tokens":%d,"output_tokens":%d,'
                    b'"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,'
                    b'"cache_creation":{"ephemeral_5m_input_tokens":%d,'
                    b'"ephemeral_1h_input_tokens":%d},"type":"message"}],"speed":"standard"'
                    % (fresh, output, read, write, short, hour)
                )
            self.wait(t, 100 + 3000 * rng.random())
            head, ids = self.stamp(t)
            t.emit(
                b'%s%s,"message":{"model":"%s","id":"msg_011Cd%s","type":"message",'
                b'"role":"assistant","content":[%s],"stop_reason":%s,"stop_sequence":null,'
                b'"stop_details":null,"usage":{"input_tokens":%d,'
                b'"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,'
                b'"output_tokens":%d,"server_tool_use":{"web_search_requests":0,'
                b'"web_fetch_requests":0},"service_tier":"standard","cache_creation":'
                b'{"ephemeral_1h_input_tokens":%d,"ephemeral_5m_input_tokens":%d},'
                b'"inference_geo":"not_available"%s},"diagnostics":%s},'
                b'"requestId":"req_011Cd%s","type":"assistant",%s,"effort":"high"%s'
                % (
                    head,
                    t.agent,
                    t.model,
                    message,
                    block,
                    stop,
                    fresh,
                    write,
                    read,
                    so_far,
                    hour,
                    short,
                    rounds,
                    why,
                    request,
                    ids,
                    t.tail,
                ),
            )
            if not t.agent and n == 1 < count:  # the status line also runs while a reply streams
                self.readings.take(t, fresh + read + write, so_far)
        used = Tokens(fresh, output, read, short, hour)
        self.truth.add_response(t, used)
        t.counter.add(t.model, used)
        if not t.agent:
            self.readings.take(t, fresh + read + write, output)
        t.cached, t.pending, t.last_call, t.miss = read + write, output, t.now, b""
        return tool_id

    def tool_input(self, t: Thread, tool: bytes) -> bytes:
        path = b"%s/src/module_%d.py" % (t.cwd.encode(), self.rng.randrange(60))
        if tool == b"Read":
            return b'{"file_path":"%s"}' % path
        if tool == b"Edit":
            return b'{"file_path":"%s","old_string":"%s","new_string":"%s"}' % (
                path,
                self.fill.text(150, 1),
                self.fill.text(250, 1),
            )
        if tool == b"Agent":
            return b'{"description":"Explore","subagent_type":"Explore","prompt":"%s"}' % (
                self.fill.text(500, 0.5)
            )
        return b'{"%s":"%s"}' % (
            b"command" if tool == b"Bash" else b"query",
            self.fill.text(40, 0.8),
        )

    def tool_call(self, t: Thread, tool: bytes) -> None:
        tool_id = self.respond(t, tool)
        source = t.parent
        self.hooks(t, tool, tool_id)
        self.wait(t, 600 * self.rng.lognormvariate(0, 1.5))
        body = self.fill.text(2500 if tool == b"Read" else 400, 1.5)
        if tool == b"Agent":
            detail = self.subagent(t, body, tool_id)
        elif tool == b"Read":
            detail = (
                b'{"type":"text","file":{"filePath":"%s/src/module.py","content":"%s",'
                b'"startLine":1}}' % (t.cwd.encode(), body)
            )
        elif tool == b"Edit":
            t.counter.lines_changed += 8
            body, detail = (
                b"The file has been updated.",
                (b'{"originalFile":"%s","userModified":false}' % self.fill.text(6000, 1)),
            )
        else:
            detail = b'{"stdout":"%s","stderr":"","interrupted":false,"isImage":false}' % body
        self.user(
            t,
            b'[{"tool_use_id":"%s","type":"tool_result","content":"%s"}]' % (tool_id, body),
            after=b',"toolUseResult":%s,"sourceToolAssistantUUID":%s' % (detail, source),
        )

    def progress(self, t: Thread, tool_id: bytes, data: bytes) -> None:
        """A line beside the conversation, which nothing follows on from."""
        t.emit(
            b'{"parentUuid":%s,"isSidechain":false,"type":"progress","data":%s,"toolUseID":"%s",'
            b'"parentToolUseID":"%s","uuid":"%s","timestamp":"%s"%s'
            % (t.parent, data, tool_id, tool_id, self.fill.uuid(), timestamp(t.now), t.tail)
        )

    def hooks(self, t: Thread, tool: bytes, tool_id: bytes) -> None:
        for _ in range(self.rng.randrange(2, 8) if t.logs_progress else 0):
            self.progress(
                t,
                tool_id,
                b'{"type":"hook_progress","hookEvent":"PostToolUse","hookName":"PostToolUse:%s",'
                b'"command":"${CLAUDE_PLUGIN_ROOT}/scripts/%s.sh"}' % (tool, self.fill.ident(40)),
            )

    def subagent(self, parent: Thread, report: bytes, tool_id: bytes) -> bytes:
        name = b"a%016x" % self.rng.getrandbits(64)
        t = Thread(
            parent.session,
            parent.cwd,
            self.rng.choice(SUB_MODELS).encode(),
            parent.now,
            parent.tail,
            parent.counter,
            b',"agentId":"%s"' % name,
            prompt_id=parent.prompt_id,
            pending=12_000,
        )
        self.user(t, b'"%s"' % self.fill.text(500, 0.5))
        for _ in range(self.rng.randrange(3, 30)):
            self.tool_call(t, self.rng.choice(TOOLS))
        self.respond(t, None)
        self.truth.add_file(t)
        path = t.save(self.root, f"{t.session}/subagents/agent-{name.decode()}.jsonl")
        path.with_suffix(".meta.json").write_bytes(b'{"agentType":"Explore"}')
        self.truth.stats["subagents"] += 1
        parent.now = t.now
        for line in t.lines if parent.logs_progress else ():
            if b'"type":"tool_use"' in line:  # the subagent's own file has the whole response
                data = b'{"type":"agent_progress","agentId":"%s","message":%s}'
                self.progress(parent, tool_id, data % (name, line.rstrip()))
        # Real results repeat a usage object here; adding it up would double count.
        return (
            b'{"status":"completed","agentId":"%s","content":[{"type":"text","text":"%s"}],'
            b'"totalTokens":%d,"usage":{"input_tokens":1,"cache_creation_input_tokens":0,'
            b'"cache_read_input_tokens":%d,"output_tokens":%d}}'
            % (name, report, t.cached + t.pending + 1, t.cached, t.pending)
        )

    def synthetic(self, t: Thread) -> None:
        head, ids = self.stamp(t)
        t.emit(
            b'%s,"type":"assistant",%s,"message":{"id":"%s","container":null,'
            b'"model":"<synthetic>","role":"assistant","stop_details":null,'
            b'"stop_reason":"stop_sequence","stop_sequence":"","type":"message","usage":'
            b'{"input_tokens":0,"output_tokens":0,"cache_creation_input_tokens":0,'
            b'"cache_read_input_tokens":0,"server_tool_use":{"web_search_requests":0,'
            b'"web_fetch_requests":0},"service_tier":null,"cache_creation":'
            b'{"ephemeral_1h_input_tokens":0,"ephemeral_5m_input_tokens":0},'
            b'"inference_geo":null,"iterations":null,"speed":null},"content":[{"type":'
            b'"text","text":"No response requested."}],"context_management":null},'
            b'"isApiErrorMessage":false%s' % (head, ids, self.fill.uuid(), t.tail),
        )
        self.truth.stats["synthetic_lines"] += 1

    def hidden_call(self, t: Thread, model: bytes, used: Tokens) -> None:
        """One that the client counts, and writes no line for."""
        t.counter.add(model, used)
        self.truth.hidden_usd += used.cost(model)

    def compact(self, t: Thread) -> None:
        self.hidden_call(t, t.model, Tokens(t.pending, 2500, t.cached))
        logical, t.parent = t.parent, b"null"
        head, ids = self.stamp(t)
        t.emit(
            b'%s,"logicalParentUuid":%s,"type":"system","subtype":"compact_boundary",'
            b'"content":"Conversation compacted","isMeta":false,%s,"level":"info",'
            b'"compactMetadata":{"trigger":"auto","preTokens":%d}%s'
            % (head, logical, ids, t.cached + t.pending, t.tail),
        )
        t.cached, t.pending = 16_000, 4_000
        self.user(
            t,
            b'"This session is being continued from a previous conversation. %s"'
            % self.fill.text(9000, 0.3),
            b'"isVisibleInTranscriptOnly":true,"isCompactSummary":true,',
        )

    def turn(self, t: Thread, budget: int) -> None:
        rng = self.rng
        self.wait(t, 60_000 * rng.lognormvariate(0, 1.8))
        if t.cached and rng.random() < 0.01:
            model = rng.choice(MAIN_MODELS).encode()
            if model != t.model:
                t.model, t.miss = model, b"model_changed"
        t.prompt_id, began = self.fill.uuid(), t.now
        t.emit(
            b'{"type":"file-history-snapshot","messageId":"%s","snapshot":{"messageId":"%s",'
            b'"trackedFileBackups":{},"timestamp":"%s"},"isSnapshotUpdate":false}\n'
            % (t.prompt_id, t.prompt_id, timestamp(t.now))
        )
        self.user(t, b'"%s"' % self.fill.text(150, 1.1), after=b',"permissionMode":"default"')
        for _ in range(int(rng.expovariate(1 / 9))):
            if t.size >= budget:
                break
            if t.cached + t.pending > 165_000:
                self.compact(t)
            self.tool_call(t, b"Agent" if rng.random() < 0.03 else rng.choice(TOOLS))
        self.respond(t, None)
        if rng.random() < 0.02:
            self.synthetic(t)
        head, ids = self.stamp(t)
        t.emit(
            b'%s,"type":"system","subtype":"turn_duration","durationMs":%d,%s,'
            b'"isMeta":false%s' % (head, t.now - began, ids, t.tail),
        )
        t.emit(
            b'{"type":"last-prompt","lastPrompt":"continue","sessionId":"%s"}\n'
            % t.session.encode(),
        )

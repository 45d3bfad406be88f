"""What a rollout's items put in the context: before its first request, and between two requests."""

import re

import msgspec
from msgspec import Raw, Struct

from tokenbook.model import records
from tokenbook.model.records import MCP_TOOL, Input, ListedItem, server_of
from tokenbook.sources.codex.wire import Block, Item, Line, Payload, Tool, blocks_in, tools_in
from tokenbook.sources.parsing import text_in_raw, text_size

_FROM_MODEL = ("reasoning", "web_search_call")
_SCRIPT = "exec"  # one tool, in which newer models call the others
_BYTES_PER_TOKEN = 4  # by which Codex cuts a result
_MAX_HELD = 500
_MAX_NAME, _MAX_PATH = 200, 4096
_ADDED_BY_CODEX = re.compile(rb'"(<[a-z_ ]+>|# AGENTS\.md )')
_CALLED = re.compile(rb"tools\.(\w{1,200})\(")
_MEMORY_FILE = (b'"# AGENTS.md ', b'"<user_instructions>')
_LISTED_SKILL = re.compile(r"^(- ([\w:.-]{1,200}): .{0,2000}\(file: (.{1,1000})\))$", re.MULTILINE)
_OWN_SKILLS = re.compile(r"^- `(\w+)` = `.*\.system`$", re.MULTILINE)
_USED_SKILL = re.compile(rb'([\w.-]{1,200})[/\\]+SKILL\.md|"<skill>\\n<name>([\w:.-]{1,200})<')


class _Call(Struct, array_like=True):
    tool: str
    is_script: bool = False
    paths: list[str] = []  # for each of its commands, the file that it read, if any


class Context(Struct):
    start_up: dict[tuple[str, str], ListedItem] | None = {}  # None after the first request
    waiting: list[Input] = []  # for the next request
    sent: list[Input] = []  # with the request that is being answered
    calls: dict[str, _Call] = {}
    has_answer: bool = False  # to the latest prompt
    counts_first: bool = False  # the oldest versions log a request's counts before its items

    def read(self, line: Line) -> None:
        item = line.payload
        if line.type != "response_item":
            if item.type == "exec_command_end":
                self._note_command(item.call_id, item.read_path)
            elif item.item and item.item.type == "CommandExecution":
                self._note_command(item.item.id, item.item.read_path)
            elif size := text_size(item.user_instructions):
                self._list_once(records.MEMORY_FILE, "AGENTS.md", size)
        elif item.type == "additional_tools":
            self.list_tools(tools_in(item.tools), is_built_in=True)
        elif item.role in ("user", "developer") or item.type == "agent_message":
            self._add_message(item)
        elif (item.type or "").endswith("_output"):
            self._add_result(item, line.metadata.fallback_token_limit_override)
        elif item.role == "assistant" or item.type in _FROM_MODEL or item.call_id:
            self.has_answer = True
            self._send()
            if item.call_id and len(self.calls) < _MAX_HELD:
                self.calls[item.call_id] = _call_of(item)

    def request(self) -> list[Input]:
        """What was new in the request that has just been counted."""
        self.counts_first |= not self.has_answer
        if self.counts_first:
            self._send()
        sent, self.sent = self.sent, []
        return sent

    def listing(self) -> str:
        """For a `Listing`. Only the first request has one."""
        listed, self.start_up = self.start_up, None
        return msgspec.json.encode(list(listed.values())).decode() if listed else ""

    def list_instructions(self, size: int) -> None:
        self._list_once(records.SYSTEM_PROMPT, records.GENERAL_SECTION, size)

    def list_tools(self, tools: list[tuple[Tool, int]], is_built_in: bool = False) -> None:
        """Only the logs of newer models hold Codex's own."""
        for tool, size in tools:
            name = (tool.name or tool.type or "")[:_MAX_NAME]
            if name.startswith(MCP_TOOL):
                server = server_of(name)
                self._list(ListedItem(records.MCP_SERVER, server, size, server))
            elif inner := tools_in(tool.tools):  # a namespace
                self.list_tools(inner, is_built_in)
            else:
                self._list(ListedItem(records.TOOL, name, size, is_built_in=is_built_in))

    def _send(self) -> None:
        self.sent, self.waiting = (self.sent + self.waiting)[-_MAX_HELD:], []

    def _wait(self, one: Input) -> None:
        self.waiting.append(one)
        del self.waiting[:-_MAX_HELD]

    def _add_message(self, message: Payload) -> None:
        typed: list[Block] = []
        for block in blocks_in(message.content):
            if message.role == "user" and not _ADDED_BY_CODEX.match(memoryview(block.text)):
                typed.append(block)
            elif size := self._list_block(block.text, text_size(block.text)):
                self._wait(Input("meta", size))
        if typed:
            self.has_answer = self.counts_first = False
            self._wait(Input("prompt", _size(typed), images=_images(typed)))

    def _list_block(self, text: Raw, size: int) -> int:
        """Returns the bytes that are not listed as a part of the system prompt."""
        if self.start_up is None:
            return size
        start = bytes(memoryview(text)[:40])
        if start.startswith(_MEMORY_FILE):  # every AGENTS.md that applies, joined
            self._list_once(records.MEMORY_FILE, "AGENTS.md", size)
            return size
        general = self.start_up.get((records.SYSTEM_PROMPT, records.GENERAL_SECTION))
        if general and general.size == size:  # some models get it as a message too
            return 0
        skills = _skills_in(text_in_raw(text)) if start.startswith(b'"<skills_') else []
        of_skills = sum(skill.size for skill in skills)
        for item in (
            *skills,
            ListedItem(records.SYSTEM_PROMPT, records.OTHER_SECTIONS, size - of_skills),
        ):
            self._list(item)
        return of_skills

    def _list(self, item: ListedItem) -> None:
        if self.start_up is not None and item.size > 0 and len(self.start_up) < _MAX_HELD:
            known = self.start_up.get((item.kind, item.name))
            size = item.size + (known.size if known else 0)
            self.start_up[item.kind, item.name] = msgspec.structs.replace(item, size=size)

    def _list_once(self, kind: str, name: str, size: int) -> None:
        if self.start_up is not None and (kind, name) not in self.start_up:
            self._list(ListedItem(kind, name, size, is_built_in=kind == records.SYSTEM_PROMPT))

    def _note_command(self, call_id: str | None, path: str) -> None:
        """A script's command has an id of its own, so it is known only if one script is running."""
        scripts = [one for one in self.calls.values() if one.is_script]
        if call := self.calls.get(call_id or "") or (scripts[0] if len(scripts) == 1 else None):
            call.paths = [*call.paths[:1], path if len(path) <= _MAX_PATH else ""]

    def _add_result(self, result: Payload, token_limit: int | None) -> None:
        call = self.calls.pop(result.call_id or "", None) or _Call(_tool_of(result))
        blocks = blocks_in(result.output)
        size = _size(blocks) + len(result.tools)
        if token_limit and size > (limit := token_limit * _BYTES_PER_TOKEN):
            # The log may hold more than was sent.
            whole = sum(len(text_in_raw(block.text).encode()) for block in blocks)
            size = size * limit // whole if whole > limit else size
        path = call.paths[0] if len(call.paths) == 1 else ""
        self._wait(Input("tool_result", size, call.tool, path, _images(blocks)))


def _skills_in(listing: str) -> list[ListedItem]:
    """A skill's path may begin with the short name of a folder that the listing gives."""
    own = tuple(f"{root}/" for root in _OWN_SKILLS.findall(listing))
    return [
        ListedItem(
            records.SKILL,
            name,
            len(line.encode()),
            is_built_in="/.system/" in path or path.startswith(own),
        )
        for line, name, path in _LISTED_SKILL.findall(listing)
    ]


def _call_of(call: Payload) -> _Call:
    """A script that calls one tool goes by that tool's name."""
    if (tool := _tool_of(call)) != _SCRIPT:
        return _Call(tool)
    called = set(_CALLED.findall(memoryview(call.input)))
    return _Call(called.pop().decode() if len(called) == 1 else tool, is_script=True)


def _tool_of(call: Payload) -> str:
    name = call.name or (call.type or "").removesuffix("_output").removesuffix("_call")
    if (call.namespace or "").startswith(MCP_TOOL):
        name = f"{(call.namespace or '').removesuffix('__')}__{name}"
    return name[:_MAX_NAME]


def _completed_tool(item: Item) -> str:
    if item.type == "McpToolCall":
        return f"{MCP_TOOL}{item.server}__{item.tool}"[:_MAX_NAME]
    return {"CommandExecution": "exec_command", "FileChange": "apply_patch"}.get(
        item.type or "", ""
    )


def uses_in(item: Payload) -> list[tuple[str, str]]:
    """Skills and tools. Codex uses a skill by reading its file, or by pasting it when named."""
    if item.item:
        return [("", _completed_tool(item.item))]
    if item.role == "user":
        tool, text = "", bytes(item.content)
    elif item.arguments or item.input:
        tool, text = _tool_of(item), bytes(item.arguments or item.input)
    else:
        return []
    skills = _USED_SKILL.findall(text) if b"SKILL.md" in text else ()
    return [
        ("", tool),
        *(((read or named).decode(), "") for read, named in skills if tool or named),
    ]


def _size(blocks: list[Block]) -> int:
    return sum(text_size(block.text) for block in blocks)


def _images(blocks: list[Block]) -> int:
    return sum(block.type == "input_image" for block in blocks)

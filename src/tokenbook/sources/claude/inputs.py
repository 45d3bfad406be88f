"""The sizes of prompts and tool results."""

import msgspec

from tokenbook.model.records import MCP_TOOL, Input, server_of
from tokenbook.sources.claude import wire
from tokenbook.sources.claude.listings import server_in_tool_names
from tokenbook.sources.claude.state import Call, remember
from tokenbook.sources.decoding import DECODE_ERRORS
from tokenbook.sources.git.logged import intent_of

_MAX_PATH = 4096
_MAX_NAME = 200
_USING_TOOLS = (MCP_TOOL, "Skill", "ListMcpResourcesTool", "ReadMcpResourceTool")
SEARCH_TOOL = "WebSearch"
_REQUESTING = frozenset({"Agent", "Task", "Skill", SEARCH_TOOL})
_SHELLS = ("Bash", "PowerShell")
_QUOTE = ord('"')
_QUOTES = 2
_NO_INPUT = wire.ToolInput()
_NO_CALL = Call("", "", "")
_decode_blocks = msgspec.json.Decoder(list[wire.Block] | None).decode


def note_call(block: wire.Block, calls: dict[str, Call]) -> tuple[str, str, str] | None:
    """Remember a block that is a tool call: a result names only the id of its call.

    Returns the skill and the MCP server that it uses, and its tool unless that is a server's.
    """
    if not block.id or block.type != "tool_use":
        return None
    given, tool = block.input or _NO_INPUT, block.name or ""
    path = given.file_path or given.notebook_path or given.path
    call = Call(
        tool,
        path if type(path) is str and len(path) <= _MAX_PATH else "",
        given.subagent_type if type(given.subagent_type) is str else "",
        intent_of(given.command) if tool in _SHELLS else 0,
    )
    remember(calls, block.id, call)
    if not tool.startswith(_USING_TOOLS):
        return "", "", tool if len(tool) <= _MAX_NAME else ""
    skill, server = _use(tool, given)
    return skill, server, "" if tool.startswith(MCP_TOOL) else _name(tool)


def _use(tool: str, given: wire.ToolInput) -> tuple[str, str]:
    if tool.startswith(MCP_TOOL):
        return "", server_of(tool)
    if tool == "Skill":
        return _name(given.skill).removeprefix("/"), ""
    return "", server_in_tool_names(_name(given.server))


def _name(given: object) -> str:
    return given if isinstance(given, str) and len(given) <= _MAX_NAME else ""


def add_inputs(
    line: wire.Line, message: wire.Message, calls: dict[str, Call], inputs: list[Input]
) -> list[tuple[Call, wire.Block]]:
    """Add what a `user` line puts in the context.

    Returns the results of the tools that make requests or commits, each with its call.
    """
    content = message.content
    if isinstance(content, str):
        inputs.append(Input(_kind(line), len(msgspec.json.encode(content)) - _QUOTES))
        return []
    typed, requesting = [], []
    for block in content or ():
        if block.type == "tool_result":
            call = calls.pop(block.tool_use_id or "", _NO_CALL)
            size, images = _result_size(block.content)
            inputs.append(Input("tool_result", size, call.tool, call.path, images))
            if call.agent_type or call.git or call.tool in _REQUESTING:
                requesting.append((call, block))
        else:
            typed.append(block)
    if typed:
        size, images = _blocks_size(typed)
        inputs.append(Input(_kind(line), size, images=images))
    return requesting


def _kind(line: wire.Line) -> str:
    return "summary" if line.is_compact_summary else "meta" if line.is_meta else "prompt"


def _result_size(content: msgspec.Raw) -> tuple[int, int]:
    if not content:
        return 0, 0
    if memoryview(content)[0] == _QUOTE:
        return len(content) - _QUOTES, 0
    try:
        return _blocks_size(_decode_blocks(content) or [])
    except DECODE_ERRORS:
        return len(content), 0


def _blocks_size(blocks: list[wire.Block]) -> tuple[int, int]:
    """Text bytes and the number of images, whose encoded size says nothing about their tokens."""
    size = sum(max(len(block.text) - _QUOTES, 0) for block in blocks)
    return size, sum(block.type == "image" for block in blocks)

"""The parts of a transcript line that we read.

Text is `Raw` wherever possible: we need only its length.
"""

import re
from datetime import datetime
from typing import Any

import msgspec
from msgspec import UNSET, Raw, UnsetType

from tokenbook.model.bounds import Amount, Count, Total
from tokenbook.model.counters import ModelUsage as ModelUsage
from tokenbook.sources.decoding import Wire

_COUNT_PATH = re.compile(r"(\.usage|_tokens|_requests|\.iterations(\[\d+\])?)$")


class CacheSplit(Wire):
    ephemeral_1h_input_tokens: Count | None = None


class ServerTools(Wire):
    web_search_requests: Count | None = None


class OutputDetails(Wire):
    thinking_tokens: Any = None  # an odd value must not lose the response


class ApiUsage(Wire):
    # UNSET tells an empty object, which is no response, from null counts, which are zeros.
    input_tokens: Count | UnsetType | None = UNSET
    cache_creation_input_tokens: Count | UnsetType | None = UNSET
    cache_read_input_tokens: Count | UnsetType | None = UNSET
    output_tokens: Count | UnsetType | None = UNSET
    output_tokens_details: OutputDetails | None = None
    server_tool_use: ServerTools | None = None
    service_tier: str | None = None
    cache_creation: CacheSplit | None = None
    inference_geo: str | None = None
    iterations: "list[ApiUsage] | None" = None
    speed: str | None = None
    type: str | None = None  # of an iteration
    model: str | None = None  # of an iteration


class ToolInput(Wire):
    # Any tool may use these names for values of any type.
    file_path: Any = None
    notebook_path: Any = None
    path: Any = None
    subagent_type: Any = None
    skill: Any = None
    server: Any = None
    command: Any = None


class Block(Wire):
    type: str | None = None
    text: Raw = Raw()
    id: str | None = None
    name: str | None = None
    input: ToolInput | None = None
    tool_use_id: str | None = None
    content: Raw = Raw()
    is_error: bool | None = None


class Handover(Wire):
    """The block that marks where a fallback model took over."""

    declined_by: dict[str, Any] | None = msgspec.field(default=None, name="from")
    trigger: dict[str, Any] | None = None


class HandoverMessage(Wire):
    content: tuple[Handover, ...] = ()


class HandoverLine(Wire):
    message: HandoverMessage | None = None


class Typed(Wire):
    type: str | None = None


class Diagnostics(Wire):
    cache_miss_reason: Typed | None = None


class Message(Wire):
    model: str | None = None
    id: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: ApiUsage | None = None
    diagnostics: Diagnostics | None = None


class OutputConfig(Wire):
    effort: str | None = None


class Sent(Wire):
    model: str | None = None
    output_config: OutputConfig | None = None


class Came(Wire):
    request_id: str | None = msgspec.field(default=None, name="requestId")
    stop_reason: str | None = None
    usage: ApiUsage | None = None


class Attachment(Wire):
    type: str | None = None
    source: str | None = None
    sent: Sent | None = None
    came: Came | None = None


class Camel(Wire, rename="camel"):
    pass


class Reference(Camel):
    """Any object that names a session or a subagent."""

    session_id: str | None = None
    agent_id: str | None = None
    agent_type: str | None = None


class Line(Camel):
    """What every line is decoded as: the fields of a conversation's lines, which are most lines.

    `type` is often the last key, so a tagged union would scan each line twice. Instead the rarer
    records are decoded again, by the shapes below. Each field here costs time on every line.
    """

    is_sidechain: bool | None = None
    agent_id: str | None = None
    message: Message | None = None
    request_id: str | None = None
    prompt_id: str | None = None
    type: str | None = None
    uuid: str | None = None
    timestamp: datetime | None = None
    effort: str | int | None = None
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    git_branch: str | None = None
    request_session_id: str | None = None
    forked_from: Reference | str | None = None
    attribution_agent: str | None = None
    attribution_skill: str | None = None
    attribution_plugin: str | None = None
    attribution_mcp_server: str | None = None
    attribution_mcp_tool: str | None = None
    subtype: str | None = None
    shape_hash: str | None = None
    id: str | None = None  # of an `api-request`
    request_ref: str | None = None  # the same, on its response
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    attachment: Attachment | None = None
    rendered: Raw = Raw()
    data: "Progress | None" = None
    # Not in `Links`: relayed lines are too many and too long to decode twice.
    parent_tool_use_id: str | None = msgspec.field(default=None, name="parentToolUseID")


class Progress(Camel):
    message: Line | str | None = None
    agent_id: str | None = None


class MadeCommit(Camel):
    sha: str | None = None
    kind: str | None = None


class GitOperation(Camel):
    commit: MadeCommit | None = None


class ShellResult(Camel):
    git_operation: GitOperation | None = None


class ShellLine(Camel):
    tool_use_result: ShellResult | None = None


class Links(Camel):
    """What ties a line to a subagent."""

    parent_uuid: str | None = None
    tool_use_result: Reference | None = None


class CompactMetadata(Camel):
    trigger: str | None = None
    pre_tokens: Count | None = None
    post_tokens: Count | None = None


class System(Camel):
    compact_metadata: CompactMetadata | None = None


class MemoryFile(Wire):
    path: str = ""
    type: str = ""
    content: str = ""


class Listing(Camel):
    """The fields of every attachment that lists something. Only their sizes and names are kept."""

    content: str = ""
    names: tuple[str, ...] = ()
    skill_count: int | None = None
    added_names: tuple[str, ...] = ()
    added_types: tuple[str, ...] = ()
    added_lines: tuple[str, ...] = ()
    added_blocks: tuple[str, ...] = ()
    built_in_types: tuple[str, ...] | None = None
    built_in_plugin_types: tuple[str, ...] = ()
    files: tuple[MemoryFile, ...] = ()


class ListingLine(Wire):
    attachment: Raw = Raw()


class Tool(Wire):
    name: str = ""
    defer_loading: bool = False


class SystemBlock(Wire):
    text: str = ""


class Shape(Wire):
    system: tuple[SystemBlock, ...] = ()
    tools: tuple[Raw, ...] = ()


class ShapeLine(Wire):
    shape: Shape | None = None


class SnapshotTool(Wire):
    schema: Raw = Raw()  # the definition as it is sent


class Snapshot(Camel):
    system_prompt: tuple[str, ...] = ()
    tools: tuple[Raw, ...] = ()


class SnapshotLine(Wire):
    attachment: Snapshot | None = None


class Titles(Camel):
    custom_title: str | None = None
    ai_title: str | None = None
    summary: str | None = None
    leaf_uuid: str | None = None


class PullRequestLink(Camel):
    pr_number: Total | None = None
    pr_repository: str | None = None
    pr_url: str | None = None


class WorktreeSession(Camel):
    original_cwd: str | None = None
    worktree_path: str | None = None


class WorktreeState(Camel):
    worktree_session: WorktreeSession | None = None  # null once the session has left it


class CostState(Camel):
    start_time: Total | None = None
    total_cost_usd: Amount | None = msgspec.field(default=None, name="totalCostUSD")
    total_api_duration: Amount | None = msgspec.field(default=None, name="totalAPIDuration")
    total_duration: Amount | None = None
    total_lines_added: Total | None = None
    total_lines_removed: Total | None = None
    model_usage: dict[str, ModelUsage] | None = None
    has_unknown_model_cost: bool | None = None


EMPTY_USAGE = ApiUsage()


def holds_usage(path: str, line: dict[str, Any]) -> bool:
    is_response = path == ".message" and line.get("type") == "assistant"
    return is_response or bool(_COUNT_PATH.search(path))

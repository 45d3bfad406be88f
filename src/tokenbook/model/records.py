"""What a source turns bytes into. Counts, ids, names and sizes: never the text of a conversation.

Times are Unix milliseconds. An absent name is the empty string, so that records can be ordered,
and the order of a record's fields is the order in which `settle` compares them.

A dump holds each record as an array of its fields, so a new field goes last and has a default.
"""

from msgspec import Struct

MAIN_THREAD = ""

NO_BRANCH = ("", "HEAD")  # the second is a detached HEAD
USUAL_DEFAULTS = ("main", "master", *NO_BRANCH)  # branches that hold no one pull request's work

# `Thread.kind`: what a request was for.
REPLY = ""
ADVISOR = "advisor"
COMPACTION = "compaction"
DECLINED = "declined"  # a model refused it, and the API went on with another

# `Omission.reason`, besides COMPACTION and DECLINED: whose usage the logs lack.
SUBAGENT, WEB_SEARCH, SEARCH_FEE = "subagent", "web_search", "search_fee"
NO_COUNTS, NO_REASONING, OTHER_AGENT = "no_counts", "no_reasoning", "other_agent"
OMISSION_REASONS: tuple[str, ...] = (SUBAGENT, COMPACTION, WEB_SEARCH, SEARCH_FEE, DECLINED)
OMISSION_REASONS += (NO_COUNTS, NO_REASONING, OTHER_AGENT)

BILLED = "billed"  # as a `Tariff.geo`: the cost is `logged_nanousd`, which the provider charged

PRUNING = "pruning"  # an `Input.kind` that adds nothing: the oldest tool results were cleared
MCP_TOOL = "mcp__"  # how an `Input.name` starts, before the server, two underscores and the tool

# Those whose result is the text of `Input.path`: Claude Code's, OpenCode's, then Codex's shells.
READING_TOOLS = ("Read", "read", "exec_command", "shell_command", "shell")

# `ListedItem.kind`
SKILL, AGENT, MCP_SERVER = "skill", "agent", "mcp_server"
MEMORY_FILE, AUTO_MEMORY = "memory_file", "auto_memory"
TOOL, SYSTEM_PROMPT = "tool", "system_prompt"
LISTED_KINDS = (SKILL, AGENT, MCP_SERVER, MEMORY_FILE, AUTO_MEMORY, TOOL, SYSTEM_PROMPT)

# The names of a system prompt's parts: agents' own headings, and two for all other text.
GENERAL_SECTION, OTHER_SECTIONS = "general instructions", "other sections"
PROMPT_SECTIONS = (
    *(GENERAL_SECTION, OTHER_SECTIONS, "Harness", "System", "Doing tasks", "Using your tools"),
    *("Executing actions with care", "Tone and style", "Output efficiency", "Language"),
    *("Session-specific guidance", "Memory", "auto memory", "Environment", "Output Style"),
    *("Context management", "MCP Server Instructions", "Scratchpad Directory"),
)

# `PrefixChange.how`
ADDED, REMOVED, CHANGED = "added", "removed", "changed"

# `Checkout.rank`: the agent named it at the time; git's files named it at a sync; the writer of a
# redacted dump inferred it; or the status line named it while the session was away from where it
# began, so that it may be either folder's.
LOGGED, ON_DISK, INFERRED, NEARBY = range(4)

UNNAMED_COMMIT = "?"  # `Commit.sha` of a quiet one
MERGED, UNMERGED, REVERTED = "merged", "unmerged", "reverted"  # `CommitOutcome.outcome`

# By `Tariff.provider`, the source whose agent made the requests, and logs them itself.
RUN_THROUGH = {
    **dict.fromkeys(("claude-cli", "claude-code", "claude-bridge", "claude-agent-sdk"), "claude"),
    **dict.fromkeys(("codex-cli", "openai-codex-cli"), "codex"),
    "gemini-cli": "gemini",
    "opencode-cli": "opencode",
}

# `ModeChange.origin`
CAVEMAN, OWN = "caveman", "own"

# Stands for the start of a file with no timestamp, so that any dated file is the earlier one.
NEVER = 2**62


def server_of(tool: str) -> str:
    """Empty unless it is an MCP server's tool."""
    return tool.split("__")[1] if tool.startswith(MCP_TOOL) else ""


class Record(Struct, frozen=True, order=True, array_like=True, gc=False):
    pass


class Tariff(Record, frozen=True):
    """What decides the price of a token."""

    model: str
    speed: str
    geo: str
    provider: str = ""  # that served the request, as the agent names it


class Claim(Record, frozen=True):
    """The evidence that a session made a request. A lower rank is stronger."""

    rank: int
    file_start: int
    session: str


class Thread(Record, frozen=True):
    agent: str  # the subagent's id, or MAIN_THREAD
    agent_type: str
    kind: str
    cwd: str
    branch: str


class Input(Record, frozen=True):
    """Something that was added to the context. `size` is the bytes of its text as JSON."""

    kind: str  # prompt, tool_result, attachment, summary or meta
    size: int
    name: str = ""  # of the tool, or the type of the attachment
    path: str = ""
    images: int = 0


class Place(Record, frozen=True):
    """Where a copy of a response stood. A lower rank is nearer to the original."""

    rank: int
    file_start: int
    parser: int
    thread: Thread


class Labels(Record, frozen=True):
    client_version: str
    effort: str
    skill: str
    plugin: str
    mcp_server: str
    mcp_tool: str
    miss_reason: str


class Setting(Record, frozen=True):
    """A response's model, session, thread and labels: all but its own counts, time and ids.

    Consecutive responses mostly have the same ones, so a `ResponseGroup` holds them once.
    """

    tariff: Tariff
    claim: Claim
    place: Place
    labels: Labels
    parser: int  # the version that read the counts
    origin: int  # a hash of the name of the file that held them


class ResponseUsage(Record, frozen=True):
    """What is a response's own. The four token kinds are disjoint."""

    key: str
    time: int | None
    finished: int  # 0 without a stop reason: the output count is then a lower bound
    line: int
    inputs: str  # JSON list of the `Input`s since the thread's previous response
    output: int
    input: int
    cache_write: int
    cache_read: int
    cache_write_1h: int  # the part of `cache_write` that lives an hour; the rest, five minutes
    web_searches: int
    context: int
    request_id: str = ""  # the API's, by which telemetry knows the response
    prompt_id: str = ""  # of the prompt that set it off
    logged_nanousd: int = 0  # the cost by the agent's own reckoning; 0 if it gives none
    thinking: int = 0  # the part of `output` that was reasoning; 0 if the log does not tell


class Response(Record, frozen=True):
    setting: Setting
    usage: ResponseUsage


class ResponseGroup(Record, frozen=True):
    """Responses of one model, session and thread. Any of them may be a repeat of another."""

    setting: Setting
    usages: list[ResponseUsage]


class Session(Record, frozen=True):
    session: str
    started: int
    cwd: str


class Title(Record, frozen=True):
    """A session's name. The highest rank wins, then the latest."""

    session: str
    rank: int
    time: int
    line: int
    title: str


class Agent(Record, frozen=True):
    """A subagent's type, from outside its own responses."""

    session: str
    agent: str
    agent_type: str


class Compaction(Record, frozen=True):
    """A compaction in a session's history. A fork repeats its parent's under the same key."""

    session: str
    key: str
    line: int
    agent: str
    time: int | None
    cause: str
    tokens_before: int | None
    tokens_after: int | None


class Omission(Record, frozen=True):
    """Work that a log shows without its usage. `ledger.read.omissions` decides if it is missing."""

    session: str
    key: str
    time: int | None
    reason: str
    after_response: str = ""  # the key of the one that it follows or is a part of, if known
    agent: str = MAIN_THREAD  # the thread that did the work
    agent_type: str = ""


class PrefixChange(Record, frozen=True):
    """A tool or a part of the system prompt that differs from the thread's previous request."""

    session: str
    agent: str
    time: int  # of the response
    kind: str  # TOOL or SYSTEM_PROMPT
    name: str
    how: str


class Counter(Record, frozen=True):
    """A reading of the client's own cumulative cost counter, and its place in the transcript."""

    session: str
    key: str
    line: int
    start_time: int | None  # names the run of the counter; a fork inherits it
    time: int | None  # of the last dated line before it
    after_response: str  # the key of the last response before it
    total_usd: float
    api_ms: float | None
    duration_ms: float | None
    lines_added: int | None
    lines_removed: int | None
    has_unknown_model: bool
    models: str  # JSON: a `counters.ModelUsage` for each model


class Tally(Record, frozen=True):
    """An agent's own total for one thread, without what a fork inherited."""

    session: str
    agent: str
    time: int
    input: int
    output: int
    cache_write: int
    cache_read: int
    cost_usd: float | None


class Edit(Record, frozen=True):
    """The lines that an agent's editing tools changed in one step."""

    session: str
    key: str
    time: int | None
    added: int
    removed: int


class Charge(Record, frozen=True):
    """What the client's telemetry said that a request cost, with what its tokens do not show."""

    session: str
    request_id: str
    time: int
    cost_usd: float | None


class Fork(Record, frozen=True):
    """The session that made the last response that this one copied; empty if it is forgotten."""

    session: str
    copied_until: int
    parent: str


class Copy(Record, frozen=True):
    """The last main-thread response that a session's log holds and that another session made.

    It names no parent, since a file that is read later may show that a third session made it.
    """

    session: str
    copied_until: int
    key: str


class ListedItem(Record, frozen=True):
    """Something that a thread was told of at its start. `size` is the bytes of its text."""

    kind: str
    name: str  # as settings spell it; empty if the log does not tell
    size: int
    mcp_server: str = ""  # as the names of its tools spell it
    plugin: str = ""
    is_built_in: bool = False
    is_capped: bool = False  # its listing was full


class Listing(Record, frozen=True):
    """One list that was put in the context before a thread's first response."""

    session: str
    agent: str
    line: int
    listed: str  # JSON list of `ListedItem`


class Use(Record, frozen=True):
    """A session called a skill, a tool of an MCP server, or another tool."""

    session: str
    skill: str
    mcp_server: str
    tool: str = ""


class PullRequest(Record, frozen=True):
    """A pull request that a session linked, with where the session was at that time."""

    session: str
    repository: str  # owner/name
    number: int
    time: int | None
    cwd: str
    branch: str


class Commit(Record, frozen=True):
    """A commit that a session made, at the time of the tool's result.

    One with no `sha` only says that the session's log was read for commits.
    """

    session: str
    time: int = 0
    sha: str = ""  # as much of it as the log has, or UNNAMED_COMMIT
    cwd: str = ""
    branch: str = ""
    is_amend: bool = False


class CommitOutcome(Record, frozen=True):
    """What git said of the `Commit` that has these first fields."""

    session: str
    time: int
    sha: str
    cwd: str
    checked: int = 0
    whole_sha: str = ""
    outcome: str = ""  # MERGED, UNMERGED or REVERTED; empty if it cannot be told
    repository: str = ""  # with `number`, the pull request that brought it in
    number: int = 0


class Tag(Record, frozen=True):
    """The user's value of a grouping key, for one thread's responses between two times."""

    session: str
    time: int = 0  # when it was given
    sets: str = ""  # the key
    value: str = ""  # empty takes an earlier tag off
    agent: str = MAIN_THREAD
    cwd: str = ""
    since: int = 0
    until: int | None = None  # it is included; None is for all threads, at any time
    is_undone: bool = False


class Checkout(Record, frozen=True):
    """The repository of a folder that a session worked in. A lower rank is stronger."""

    session: str
    cwd: str
    rank: int
    repository: str  # owner/name, in lower case


class DefaultBranch(Record, frozen=True):
    """The branch that a remote's HEAD named when a session worked on that repository."""

    session: str
    repository: str
    branch: str


class Worktree(Record, frozen=True):
    """The top of a git worktree that a session worked in, and the project that it is a part of."""

    session: str
    cwd: str
    project: str


class OldKey(Record, frozen=True):
    """The key that an earlier parser gave to a response, where it differs from today's."""

    key: str
    new_key: str  # empty if what it counted was no response


class Sample(Record, frozen=True):
    """A row of a context-stats state file: a request that a status line happened to see."""

    session: str
    time: int
    nth: int  # among the rows of the same second
    context: int
    input: int | None
    output: int | None
    cache_write: int | None
    cache_read: int | None
    cost_usd: float | None  # the client's counter
    lines_added: int | None
    lines_removed: int | None
    model: str
    cwd: str
    window: int | None
    api_ms: int | None


class Reading(Record, frozen=True):
    """What the status line was told at one moment. `_at` times are in seconds, as the client's."""

    session: str
    time: int
    model: str = ""
    cwd: str = ""
    window: int | None = None
    compacts_at: int | None = None
    context: int | None = None
    output: int | None = None
    cost_usd: float | None = None  # the client's counter
    api_ms: int | None = None
    duration_ms: int | None = None
    lines_added: int | None = None
    lines_removed: int | None = None
    cache_warm: bool | None = None
    cache_ttl: str = ""
    cache_expires_at: int | None = None
    cache_tokens: int | None = None  # what would be written again if the cache went cold
    five_hour_percent: float | None = None
    five_hour_resets_at: int | None = None
    seven_day_percent: float | None = None
    seven_day_resets_at: int | None = None


class LimitUse(Record, frozen=True):
    """How much of a subscription's window was used, according to the agent's own log."""

    session: str
    time: int
    minutes: int  # the window's length
    percent: float
    resets_at: int  # in seconds
    account: str = ""  # a hash of its ids; empty if the log does not tell


class LimitHit(Record, frozen=True):
    """A request that a limit refused."""

    session: str
    time: int
    limit_name: str  # a key of `pace.HIT_LABELS`; empty if the log does not tell
    resets_at: int | None  # in seconds


class ModeChange(Record, frozen=True):
    session: str  # empty if it is every session's
    time: int
    origin: str  # CAVEMAN or OWN
    nth: int  # among the changes of the same millisecond
    mode: str
    previous: str | None


class PastReport(Record, frozen=True):
    """A row of caveman's history: a session's sums when its statistics were asked for."""

    session: str
    time: int
    turns: int | None
    output: int | None
    cache_read: int | None
    is_line_counted: bool
    is_partial: bool
    by_mode: str  # JSON: the output that a log attributed to each mode


class ForgottenResponse(Record, frozen=True):
    key: str  # of a response, or the id by which an event names it or its prompt
    forget: int = 0  # the time of the `forget` that left this mark, which is also its id


class ForgottenSession(Record, frozen=True):
    session: str
    until: int
    forget: int = 0


class UndoneForget(Record, frozen=True):
    forget: int


class Problem(Record, frozen=True):
    line: int
    reason: str

"""The rows of a dump, as they are written. `records` says what their fields mean.

They are apart from the records so that those can change freely. Changing a row needs a new format,
and a reader for the old one. Format 1 is format 2 without `Directory.ledger`, `Tariff.provider`,
the last three fields of `Usage`, and the tables `charges`, `pull_requests`, `checkouts`,
`default_branches`, `worktrees`, `copies`, `listings`, `uses`, `limit_uses` and `old_keys`.
"""

from msgspec import Struct

from tokenbook.model.bounds import Total


class Row(Struct, array_like=True, gc=False):
    pass


class Tariff(Row):
    model: str
    speed: str
    geo: str
    provider: str = ""


class Claim(Row):
    rank: int
    file_start: int
    session: str


class Thread(Row):
    agent: str
    agent_type: str
    kind: str
    cwd: str
    branch: str


class Input(Row):
    kind: str
    size: int
    name: str = ""
    path: str = ""
    images: int = 0


class Place(Row):
    rank: int
    file_start: int
    parser: int
    thread: Thread


class Labels(Row):
    client_version: str
    effort: str
    skill: str
    plugin: str
    mcp_server: str
    mcp_tool: str
    miss_reason: str


class Setting(Row):
    tariff: Tariff
    claim: Claim
    place: Place
    labels: Labels
    parser: int
    origin: int


class Usage(Row):
    key: str
    time: int | None
    finished: int
    line: int
    inputs: str
    output: int
    input: int
    cache_write: int
    cache_read: int
    cache_write_1h: int
    web_searches: int
    context: int
    request_id: str = ""
    prompt_id: str = ""
    logged_nanousd: int = 0


class Group(Row):
    setting: Setting
    usages: list[Usage]


class Session(Row):
    session: str
    started: int
    cwd: str


class Title(Row):
    session: str
    rank: int
    time: int
    line: int
    title: str


class Agent(Row):
    session: str
    agent: str
    agent_type: str


class Compaction(Row):
    session: str
    key: str
    line: int
    agent: str
    time: int | None
    cause: str
    tokens_before: int | None
    tokens_after: int | None


class Counter(Row):
    session: str
    key: str
    line: int
    start_time: int | None
    time: int | None
    after_response: str
    total_usd: float
    api_ms: float | None
    duration_ms: float | None
    lines_added: int | None
    lines_removed: int | None
    has_unknown_model: bool
    models: str


class Charge(Row):
    session: str
    request_id: str
    time: int
    cost_usd: float | None


class Fork(Row):
    session: str
    copied_until: int
    parent: str


class Copy(Row):
    session: str
    copied_until: int
    key: str


class Listed(Row):
    kind: str
    name: str
    size: Total
    mcp_server: str = ""
    plugin: str = ""
    is_built_in: bool = False
    is_capped: bool = False


class Listing(Row):
    session: str
    agent: str
    line: int
    listed: str


class Use(Row):
    session: str
    skill: str
    mcp_server: str


class PullRequest(Row):
    session: str
    repository: str
    number: int
    time: int | None
    cwd: str
    branch: str


class Checkout(Row):
    session: str
    cwd: str
    rank: int
    repository: str


class DefaultBranch(Row):
    session: str
    repository: str
    branch: str


class Worktree(Row):
    session: str
    cwd: str
    project: str


class OldKey(Row):
    key: str
    new_key: str


class Sample(Row):
    session: str
    time: int
    nth: int
    context: int
    input: int | None
    output: int | None
    cache_write: int | None
    cache_read: int | None
    cost_usd: float | None
    lines_added: int | None
    lines_removed: int | None
    model: str
    cwd: str
    window: int | None
    api_ms: int | None


class Reading(Row):
    session: str
    time: int
    model: str = ""
    cwd: str = ""
    window: int | None = None
    compacts_at: int | None = None
    context: int | None = None
    output: int | None = None
    cost_usd: float | None = None
    api_ms: int | None = None
    duration_ms: int | None = None
    lines_added: int | None = None
    lines_removed: int | None = None
    cache_warm: bool | None = None
    cache_ttl: str = ""
    cache_expires_at: int | None = None
    cache_tokens: int | None = None
    five_hour_percent: float | None = None
    five_hour_resets_at: int | None = None
    seven_day_percent: float | None = None
    seven_day_resets_at: int | None = None


class LimitUse(Row):
    session: str
    time: int
    minutes: int
    percent: float
    resets_at: int


class ModeChange(Row):
    session: str
    time: int
    origin: str
    nth: int
    mode: str
    previous: str | None


class PastReport(Row):
    session: str
    time: int
    turns: int | None
    output: int | None
    cache_read: int | None
    is_line_counted: bool
    is_partial: bool
    by_mode: str


class ForgottenResponse(Row):
    key: str


class ForgottenSession(Row):
    session: str
    until: int


class Directory(Struct, omit_defaults=True):
    machine: str
    source: str
    path: str
    ledger: str = ""
    person: str = ""
    is_team: bool = False


class Line(Struct, omit_defaults=True, forbid_unknown_fields=True):
    directory: Directory | None = None
    responses: list[Group] = []
    sessions: list[Session] = []
    titles: list[Title] = []
    agents: list[Agent] = []
    compactions: list[Compaction] = []
    counters: list[Counter] = []
    charges: list[Charge] = []
    forks: list[Fork] = []
    pull_requests: list[PullRequest] = []
    checkouts: list[Checkout] = []
    default_branches: list[DefaultBranch] = []
    worktrees: list[Worktree] = []
    copies: list[Copy] = []
    listings: list[Listing] = []
    uses: list[Use] = []
    samples: list[Sample] = []
    readings: list[Reading] = []
    limit_uses: list[LimitUse] = []
    mode_changes: list[ModeChange] = []
    past_reports: list[PastReport] = []
    forgotten_responses: list[ForgottenResponse] = []
    forgotten_sessions: list[ForgottenSession] = []
    old_keys: list[OldKey] = []

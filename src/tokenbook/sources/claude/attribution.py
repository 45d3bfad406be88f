"""Whose response a line holds, and under what labels."""

from tokenbook.model.records import (
    COMPACTION,
    NEVER,
    Claim,
    Labels,
    Place,
    Setting,
    Tariff,
    Thread,
)
from tokenbook.sources.claude import wire
from tokenbook.sources.claude.state import State
from tokenbook.sources.decoding import milliseconds

# Ranks of a claim. A fork of a fork names its parent, which need not have made the request, so
# an unmarked line in a file that already existed is better evidence than `forkedFrom`.
_NAMED, _FILE_EXISTED, _FORKED_FROM, _FILE_CAME_LATER = range(4)

# Ranks of a place.
_ORIGINAL, _RELAYED, UNMARKED_COPY, MARKED_COPY = range(4)

_COMPACTING_AGENT = "acompact-"


def setting_of(
    line: wire.Line,
    message: wire.Message,
    state: State,
    agent: str,
    kind: str,
    file_existed: bool,
    relayed: bool,
    parser: int,
    origin: int,
) -> Setting:
    """Speed and region are left empty, since they may come only with a response's last line."""
    claim_rank, session, place_rank = _evidence(line, state.session, file_existed)
    if relayed and place_rank == _ORIGINAL:
        place_rank = _RELAYED
    thread = Thread(
        agent,
        line.attribution_agent or "",
        COMPACTION if agent.startswith(_COMPACTING_AGENT) else kind,
        line.cwd or "",
        line.git_branch or "",
    )
    miss = message.diagnostics.cache_miss_reason if message.diagnostics else None
    labels = Labels(
        line.version or "",
        str(line.effort or ""),
        line.attribution_skill or "",
        line.attribution_plugin or "",
        line.attribution_mcp_server or "",
        line.attribution_mcp_tool or "",
        (miss.type or "") if miss else "",
    )
    file_start = milliseconds(state.file_start) or NEVER
    return Setting(
        Tariff(message.model or "", "", ""),
        Claim(claim_rank, file_start, session),
        Place(place_rank, file_start, parser, thread),
        labels,
        parser,
        origin,
    )


def copied_from(line: wire.Line) -> str | None:
    fork = line.forked_from
    return line.request_session_id or (
        fork.session_id if isinstance(fork, wire.Reference) else fork
    )


def _evidence(line: wire.Line, session: str, file_existed: bool) -> tuple[int, str, int]:
    """The rank of this copy's claim, the session that it claims for, and the rank of its place."""
    if named := line.request_session_id:
        return _NAMED, named, _ORIGINAL if named == session else MARKED_COPY
    if parent := copied_from(line):
        return _FORKED_FROM, parent, MARKED_COPY
    if file_existed:
        return _FILE_EXISTED, session, _ORIGINAL
    return _FILE_CAME_LATER, session, UNMARKED_COPY

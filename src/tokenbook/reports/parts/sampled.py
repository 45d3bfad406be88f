"""How sessions that only state files tell of appear in reports."""

from collections.abc import Callable

from tokenbook.analysis.readings.sampled import SampledSession
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table
from tokenbook.present.cells import LOWER_BOUND, Cell, Text, say
from tokenbook.present.data import Fields
from tokenbook.reports.parts.groups import key_column

SAMPLED_NOTE = (
    "A sampled session has no transcript, only samples that a status line saved. Its real token"
    " counts may be higher, and its cost is from Claude Code's own counter. It is in no total."
)
_TOKENS = {
    "input_tokens": "Input",
    "output_tokens": "Output",
    "cache_write_tokens": "Cache write",
    "cache_read_tokens": "Cache read",
}


def _of_tokens(key: str) -> Callable[[SampledSession], float | None]:
    return lambda one: getattr(one.tokens, key, None)


SAMPLED = (
    Fields(basis=lambda _: "sampled")
    + Fields("session", "project", "model", "first_time", "last_time", "samples")
    + Fields("client_cost_usd", "lines_added", "lines_removed", "context", "window")
    + Fields("is_client_guess", **{key: _of_tokens(key) for key in (*_TOKENS, "cache_hit_rate")})
)


def sampled_facts(one: SampledSession) -> Facts:
    return Facts(
        [
            ("Cost", cells.usd(one.client_cost_usd, decimals=2), cost_basis(one)),
            ("Samples", cells.count(one.samples), ""),
            *((name, _count(one, key), "") for key, name in _TOKENS.items()),
            ("Cache hit rate", cells.share(_of_tokens("cache_hit_rate")(one), 1), ""),
        ]
    )


def sampled_blocks(sessions: list[SampledSession]) -> list[Block]:
    columns = [
        Column("Last active", [one.last_time.date().isoformat() for one in sessions]),
        key_column("session", [one.session for one in sessions]),
        key_column("project", [one.project for one in sessions]),
        Column("Samples", [cells.count(one.samples) for one in sessions]),
        Column("Output", [_count(one, "output_tokens") for one in sessions]),
        Column("Claude Code's\ncounter", list(map(client_cost, sessions))),
    ]
    return [Heading("Sampled sessions"), Table(columns), Notes([SAMPLED_NOTE])]


def client_cost(one: SampledSession) -> Text:
    amount = cells.usd(one.client_cost_usd, decimals=2)
    return say("{} (guess)", amount) if one.is_client_guess else amount


def cost_basis(one: SampledSession) -> str:
    return "by Claude Code's guess" if one.is_client_guess else "by Claude Code's own counter"


def _count(one: SampledSession, key: str) -> Cell:
    return cells.tokens(_of_tokens(key)(one), LOWER_BOUND)

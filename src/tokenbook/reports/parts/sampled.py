"""Sessions known only from state files."""

from tokenbook.core import numbers
from tokenbook.engine.sampled import SampledSession
from tokenbook.engine.short_names import UNNAMED, short_id
from tokenbook.engine.threads import short_names
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table
from tokenbook.present.data import Record
from tokenbook.reports.parts.measures import known

SAMPLED_NOTE = (
    "Sampled: from status line state files, as no transcript was seen. Tokens are lower bounds,"
    " the cost is the client's own counter, and neither is in any total."
)
_TOKEN_KEYS = {
    "input_tokens": "Input",
    "output_tokens": "Output",
    "cache_write_tokens": "Cache write",
    "cache_read_tokens": "Cache read",
}


def sampled_data(one: SampledSession) -> Record:
    tokens = {key: getattr(one.tokens, key, None) for key in (*_TOKEN_KEYS, "cache_hit_rate")}
    own = {key: getattr(one, key) for key in one.__struct_fields__ if key != "tokens"}
    return {"basis": "sampled"} | own | tokens


def sampled_facts(one: SampledSession) -> Facts:
    rate = one.tokens.cache_hit_rate if one.tokens else None
    return Facts(
        [
            ("Cost", known(one.client_cost_usd, numbers.dollars), cost_basis(one)),
            ("Samples", numbers.exact(one.samples), ""),
            *((name, _count(one, key), "") for key, name in _TOKEN_KEYS.items()),
            ("Cache hit rate", known(rate, numbers.percent), ""),
        ]
    )


def sampled_blocks(sessions: list[SampledSession]) -> list[Block]:
    names = short_names({one.project for one in sessions if one.project})
    columns = [
        Column("Last active", [f"{one.last_time:%Y-%m-%d}" for one in sessions], is_label=True),
        Column("Session", [short_id(one.session) for one in sessions], is_label=True),
        Column(
            "Project",
            [names.get(one.project or "", UNNAMED) for one in sessions],
            is_label=True,
        ),
        Column("Samples", [numbers.exact(one.samples) for one in sessions]),
        Column("Output", [_count(one, "output_tokens") for one in sessions]),
        Column("Client's\ncost", list(map(client_cost, sessions))),
    ]
    return [Heading("Sampled sessions"), Table(columns), Notes([SAMPLED_NOTE])]


def client_cost(one: SampledSession) -> str:
    return known(one.client_cost_usd, numbers.dollars) + " (guess)" * one.is_client_guess


def cost_basis(one: SampledSession) -> str:
    return "by the client's guess" if one.is_client_guess else "by the client's counter"


def _count(one: SampledSession, key: str) -> str:
    if one.tokens is None:
        return numbers.UNKNOWN
    return numbers.AT_LEAST + numbers.exact(getattr(one.tokens, key))

"""Cache rebuilds."""

from datetime import tzinfo

from msgspec import to_builtins
from msgspec.structs import asdict

from tokenbook.core import numbers
from tokenbook.engine.periods import moment
from tokenbook.engine.short_names import short_id
from tokenbook.present.blocks import Block, Column, Findings, Notes, Table
from tokenbook.present.media import Output
from tokenbook.reports.cache.compute import CacheReport, Rebuild
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE, clock, duration, known, money

_ROWS = 8
_PAUSE = "Before a long pause, /compact or finish; after one, /clear if the history is not needed."
_AT_THE_START = "Choose it at the start of a session, or just after /clear."
_ADVICE = {
    "expired": _PAUSE,
    "previous_message_not_found": _PAUSE,
    "model_changed": f"Each model has its own cache. {_AT_THE_START}",
    "effort_changed": _AT_THE_START,
    "speed_changed": _AT_THE_START,
    "compaction": "That is the price of a smaller context, which later requests earn back.",
    "version_changed": "Resuming on a new client version rebuilds once. Upgrade between tasks.",
    "tools_changed": "Connect MCP servers and plugins before the session, not during it.",
    "system_changed": "Change settings that shape the system prompt between sessions.",
    "messages_changed": "Earlier messages changed, as when old images or thinking are dropped.",
}
_NO_ADVICE = (
    "The transcripts show no cause; a change of tools, or the server's own eviction, would look so."
)


def cache_output(report: CacheReport, zone: tzinfo | None) -> Output:
    rows = [
        asdict(one) | {"time": moment(one.time, zone) if one.time else None}
        for one in report.rebuilds
    ]
    totals = {"rebuilds": len(rows)} | {
        key: getattr(report, key) for key in ("requests", "tokens", "extra_usd", "is_lower_bound")
    }
    data = {"rebuilds": rows, "causes": to_builtins(report.causes), "totals": totals}
    return Output(data, Rebuild.__struct_fields__, rows, lambda: _blocks(report, zone))


def _blocks(report: CacheReport, zone: tzinfo | None) -> list[Block]:
    requests = numbers.counted(report.requests, "request")
    if not report.rebuilds:
        return [
            Findings(
                [(f"The cache was never rebuilt, in {requests}.", "There is nothing to change.")]
            )
        ]
    top, causes = report.causes[0], report.causes
    extra = money(report.extra_usd, at_least=report.is_lower_bound)
    findings = [
        (
            f"The cache was rebuilt {numbers.counted(len(report.rebuilds), 'time')} in {requests}.",
            f"Paying again for {report.tokens:,} tokens cost {extra} more than reading them.",
        ),
        (
            f"The dearest cause was {top.cause} ({top.basis}): {money(top.extra_usd)}.",
            _ADVICE.get(top.cause, _NO_ADVICE),
        ),
    ]
    worst = sorted(report.rebuilds, key=lambda one: (-(one.extra_usd or 0), -one.tokens))[:_ROWS]
    by_cause = [
        Column("Cause", [one.cause for one in causes], is_label=True),
        Column("Basis", [one.basis for one in causes], is_label=True),
        Column("Rebuilds", [numbers.exact(one.rebuilds) for one in causes]),
        Column("Tokens", [numbers.exact(one.tokens) for one in causes]),
        Column("Extra cost", [money(one.extra_usd) for one in causes]),
    ]
    each = [
        Column(
            "Dearest, at", [clock(one.time, zone) for one in worst], is_label=True, keeps_whole=True
        ),
        Column("Session", [short_id(one.session) for one in worst], is_label=True),
        Column("Cause", [one.cause for one in worst], is_label=True),
        Column("Agent", [one.agent for one in worst], is_label=True, is_extra=True),
        Column("Idle", [known(one.idle_seconds, lambda s: duration(1000 * s)) for one in worst]),
        Column("Tokens", [numbers.exact(one.tokens) for one in worst]),
        Column("Extra cost", [money(one.extra_usd) for one in worst]),
    ]
    return [Findings(findings), Table(by_cause), Table(each), Notes([LIST_PRICE_NOTE])]

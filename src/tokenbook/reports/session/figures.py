"""A session's figures, each with its name, marks and remark. Every layout picks from these."""

from collections.abc import Iterable
from typing import NamedTuple

from tokenbook.core.numbers import UNKNOWN, counted
from tokenbook.model.records import SUBAGENT
from tokenbook.present import cells
from tokenbook.present.blocks import Facts, Headline, Headlines
from tokenbook.present.cells import LOWER_BOUND, Text, joined, say
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.sampled import client_cost
from tokenbook.reports.session.compute import SessionReport
from tokenbook.sources.source import TokenKind

_TOKENS: dict[TokenKind, str] = {
    "input": "Input",
    "output": "Output",
    "cache_write": "Cache write",
    "cache_read": "Cache read",
}


class Figure(NamedTuple):
    name: str
    value: Text
    remark: Text = ""


Figures = dict[str, Figure]


def session_figures(report: SessionReport) -> Figures:
    """By key. `billed` and `guess` are there only if the session has them."""
    tokens = report.sampled.tokens if report.sampled else report.totals
    rate, lines = tokens.cache_hit_rate if tokens else None, report.lines
    of_input = "" if rate is None else say("{} of all input", cells.bar(rate))
    changed = lines and say("+{} -{}", cells.count(lines.added), cells.count(lines.removed))
    return {
        **_costs(report),
        "responses": _responses(report),
        "subagents": _subagents(report),
        **{kind: Figure(name, _tokens(report, kind)) for kind, name in _TOKENS.items()},
        "hit_rate": Figure("Cache hit rate", cells.share(rate, 1), of_input),
        "context": Figure("Context", cells.tokens(report.context.tokens), _fill(report)),
        "compactions": Figure("Compactions", cells.count(report.compactions)),
        "lines": Figure("Lines changed", changed or UNKNOWN),
    }


def picked(figures: Figures, keys: Iterable[str]) -> list[Figure]:
    return [figures[key] for key in keys if key in figures]


def as_facts(figures: Figures, keys: Iterable[str]) -> Facts:
    return Facts([*picked(figures, keys)])


def as_headlines(figures: Figures, keys: Iterable[str]) -> Headlines:
    chosen = picked(figures, keys)
    return Headlines([Headline(one.name, one.value, remark=one.remark) for one in chosen])


def _costs(report: SessionReport) -> Figures:
    if report.sampled:
        return {"cost": Figure("Counted cost", client_cost(report.sampled))}
    billed, guess = measures.billed(report.totals), report.by_client.client_guess_usd
    found = {"cost": Figure("List cost" if billed else "Cost", measures.cost(report.totals))}
    if billed:
        found["billed"] = Figure("Billed", billed)
    if guess:
        found["guess"] = Figure("Guessed cost", cells.usd(guess))
    return found


def _responses(report: SessionReport) -> Figure:
    if report.sampled:
        return Figure("Samples", cells.count(report.sampled.samples))
    roles = {
        "main thread": report.main,
        "subagent": report.subagents,
        "compaction": report.compaction_calls,
        "hidden (seen by telemetry)": report.hidden_calls,
    }
    parts: list[Text] = [
        say("{} {}", cells.count(part.responses), role)
        for role, part in roles.items()
        if part.responses
    ]
    total = cells.count(report.totals.responses)
    return Figure("Responses", total, joined(parts, ", ") if len(parts) > 1 else "")


def _subagents(report: SessionReport) -> Figure:
    if report.sampled:
        return Figure("Subagents", UNKNOWN)
    part, count = report.subagents, cells.count(report.subagent_count)
    remarks: list[Text] = [say("{} of the cost", measures.cost(part))] if part.responses else []
    if unlogged := part.missing.get(SUBAGENT):
        remarks.append(f"no log of {counted(unlogged, 'subagent')}")
    return Figure("Subagents", count, joined(remarks, ", ") if remarks else "")


def _tokens(report: SessionReport, kind: TokenKind) -> Text:
    if report.sampled:
        return cells.tokens(getattr(report.sampled.tokens, f"{kind}_tokens", None), LOWER_BOUND)
    return measures.kind_tokens(report.totals, kind)


def _fill(report: SessionReport) -> Text:
    context = report.context
    parts: list[Text] = [] if context.tokens is None else ["window unknown"]
    if (share := context.share) is not None:
        form = "{} {} of {} (assumed)" if context.is_window_assumed else "{} {} of {}"
        parts = [say(form, cells.bar(share), cells.share(share), cells.size(context.window))]
    if zone := context.zone:
        parts.append(f"zone {zone.name}" if report.has_context_stats_words else zone.size)
    if context.after_compaction:
        parts.append("after a compaction")
    return joined(parts, ", ")

"""What matters most in a period, and what its figures leave out."""

import shlex
from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import ESTIMATE, Cell, Text, joined, say
from tokenbook.reports.documents.why import Why
from tokenbook.reports.documents.words import costly_rebuilds
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.cost_kinds import largest_cost
from tokenbook.reports.parts.groups import key_cells
from tokenbook.reports.parts.query_words import directory_words
from tokenbook.reports.parts.sampled import SAMPLED_NOTE
from tokenbook.reports.parts.unpriced_share import unpriced_lead
from tokenbook.reports.report.period import Period, Productivity, Subtotal

_GUESS_NOTE = "~ marks a cost with Claude Code's guess for a model that it has no price for."


def cost_of(group: Subtotal | Productivity, part: float | None = None) -> Cell:
    """The group's cost, or a part of it."""
    amount = group.measures.cost_usd if part is None else part
    if group.is_client_guess:
        return cells.usd(amount, ESTIMATE)
    return measures.part_of_cost(amount, group.measures)


def ranked_amount(period: Period, group: Subtotal) -> Cell:
    """Its cost, or its tokens where too little is priced to rank by cost."""
    return _tokens_of(group) if period.ranks_by_tokens else cost_of(group)


def share_of_whole(period: Period, group: Subtotal, decimals: int = 0) -> Cell:
    whole = ranked_amount(period, period.whole)
    return cells.share_of(ranked_amount(period, group), whole, decimals)


def findings(book: Book, period: Period, answers: Why | None) -> Iterator[Finding]:
    cost, sessions = cost_of(period.whole), counted(period.whole.sessions, "session")
    if period.is_sampled:
        guess = " That includes its guess for a model that it has no price for."
        yield Finding(
            say("Claude Code counted {} in {}.", cost, sessions),
            "These are sampled sessions, with no transcript. They are in no other total."
            + (guess if period.whole.is_client_guess else ""),
        )
    elif cost.value is None:
        yield Finding(f"The cost of {sessions} is unknown.", "None of their models has a price.")
    elif period.ranks_by_tokens:
        whole = period.whole.measures
        yield from unpriced_lead(whole.unpriced_responses, whole.responses, "the lists below")
        yield Finding(
            say("{} cost {} at list price.", sessions, cost), "Only priced responses are in it."
        )
    else:
        yield Finding(
            say("{} cost {} at list price.", sessions, cost),
            largest_cost(period.cost_by_kind, period.whole.measures),
        )
    if len(period.sources) > 1:
        yield _by_source(period)
    if answers:
        yield from costly_rebuilds(answers.cache, period.whole.measures)
    if period.ranks_by_tokens:
        yield from _largest_by_tokens(period)
    else:
        yield from _most_expensive(book, period)
    if low := period.low_cache_sessions:
        yield Finding(
            f"{counted(len(low), 'session')} made little use of the cache.",
            "See Cost Optimization Analysis.",
        )


def _by_source(period: Period) -> Finding:
    def amount(group: Subtotal) -> Text:
        if period.ranks_by_tokens:
            return say("{} tokens", _tokens_of(group))
        return cost_of(group)

    names = key_cells("source", [one.name for one in period.sources])
    parts: list[Text] = [
        say("{} {}", name, amount(one)) for name, one in zip(names, period.sources, strict=True)
    ]
    return Finding(f"This covers {len(parts)} sources.", say("{}.", joined(parts, "; ")))


def _tokens_of(group: Subtotal) -> Cell:
    return measures.with_output(group.measures.total_tokens, group.measures)


def _page_of(book: Book, session: Cell) -> Text:
    hiding = ["--redact"] if book.query.redact else []
    options = shlex.join(["-o", "session.html", *hiding, *directory_words(book)])
    return say("To see why, run: tokenbook export {} {}", session, options)


def _most_expensive(book: Book, period: Period) -> Iterator[Finding]:
    if (day := period.top_day) and day.cost_share:
        yield Finding(
            say("The most expensive day was {}, at {}.", _first("day", [day]), cost_of(day)),
            say(
                "That is {} of the period, in {}.",
                share_of_whole(period, day),
                counted(day.sessions, "session"),
            ),
        )
    for key, groups in (period.places, ("model", period.models)):
        if len(groups) > 1 and (top := groups[0]).cost_share:
            yield Finding(
                say(
                    "The {} {} was {} of the cost.",
                    key,
                    _first(key, groups),
                    share_of_whole(period, top),
                ),
                say("That is {}, in {}.", cost_of(top), counted(top.sessions, "session")),
            )
    if len(period.sessions) > 1 and (top := period.sessions[0]).cost_share:
        share, session = share_of_whole(period, top), _first("session", period.sessions)
        yield Finding(
            say("The most expensive session was {}, at {}.", session, cost_of(top)),
            joined([say("That is {} of the period.", share), _page_of(book, session)]),
        )
    if period.subagents and period.subagents.cost_share:
        yield Finding(
            say("Subagents were {} of the cost.", share_of_whole(period, period.subagents))
        )


def _largest_by_tokens(period: Period) -> Iterator[Finding]:
    keyed = dict([period.places]) | {"model": period.models, "session": period.sessions}
    if day := period.top_day:
        keyed["day"] = [day, *(one for one in period.days if one is not day)]
    for key, groups in keyed.items():
        if len(groups) > 1 and groups[0].measures.total_tokens:
            tokens = _tokens_of(groups[0])
            name, responses = _first(key, groups), counted(groups[0].measures.responses, "response")
            yield Finding(
                say(
                    "The {} {} used {} of the tokens.", key, name, share_of_whole(period, groups[0])
                ),
                say("That is {}, in {}.", tokens, responses),
            )
    if period.subagents and period.subagents.measures.total_tokens:
        yield Finding(
            say("Subagents used {} of the tokens.", share_of_whole(period, period.subagents))
        )


def caveats(period: Period) -> list[Text]:
    if period.is_sampled:
        return [SAMPLED_NOTE, _GUESS_NOTE] if period.whole.is_client_guess else [SAMPLED_NOTE]
    unpriced = [one.name for one in period.models if one.measures.unpriced_responses]
    notes = measures.caveats(period.whole.measures, unpriced)
    return notes + measures.future_notes(period.future_responses)


def _first(key: str, groups: list[Subtotal]) -> Cell:
    return key_cells(key, [one.name for one in groups])[0]

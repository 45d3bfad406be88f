"""The audit."""

from collections.abc import Iterator

from msgspec.structs import asdict

from tokenbook.core.numbers import counted
from tokenbook.engine.short_names import short_ids
from tokenbook.engine.threads import short_names
from tokenbook.present.blocks import Block, Column, Findings, Notes, Table
from tokenbook.present.media import Output
from tokenbook.reports.audit.compute import Audit, SessionAudit
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE, money

_ROWS = 10
_SESSION_KEYS = (*SessionAudit.__struct_fields__, "is_complete")


def audit_output(audit: Audit) -> Output:
    sessions = [{key: getattr(one, key) for key in _SESSION_KEYS} for one in audit.sessions]
    totals = {
        key: getattr(audit, key)
        for key in ("itemised_usd", "unitemised_usd", "total_usd", "client_guess_usd")
    }
    totals |= {"is_lower_bound": not audit.is_complete, "incomplete": not audit.is_complete}
    models = [
        asdict(one) | {"gap_usd": one.gap_usd, "prices_disagree": one.prices_disagree}
        for one in audit.models
    ]
    data = {
        "totals": totals,
        "sessions": sessions,
        "models": models,
        "notes": [" ".join(one) for one in _findings(audit)],
    }
    return Output(data, _SESSION_KEYS, sessions, lambda: _blocks(audit))


def _findings(audit: Audit) -> Iterator[tuple[str, str]]:
    itemised, gap = money(audit.itemised_usd), audit.unitemised_usd
    if not audit.sessions:
        yield "There is nothing to audit.", ""
        return
    if audit.client_guess_usd and audit.total_usd is None:
        yield "The total is unknown: nothing here has a price.", ""
    elif audit.client_guess_usd and gap is None:
        yield (
            f"The total is a lower bound: {itemised} is itemised.",
            "A counter with a guess in it cannot check that.",
        )
    elif gap is None:
        yield (
            f"The total is a lower bound: {itemised} is itemised, and no counter checks it.",
            "Recent clients save one on exit, and the status line records one: tokenbook install.",
        )
    else:
        total = money(audit.total_usd, at_least=not audit.is_complete)
        hidden = "Titles, web searches and side questions are never written to transcripts."
        yield (
            f"The total is {total}: {itemised} itemised, and {money(gap)}"
            " more by the client's counter.",
            hidden if gap else "",
        )
        if short := sum(_state(one) in ("none", "incomplete") for one in audit.sessions):
            yield (
                f"It is incomplete, so a lower bound: in {counted(short, 'session')}, no"
                " counter covers every response.",
                "A kill loses the counter; the status line keeps it.",
            )
    if audit.client_guess_usd:
        names = ", ".join(one.model for one in audit.models if one.is_client_guess)
        yield (
            f"{money(audit.client_guess_usd)} of the client's counter is a guess.",
            f"It has no price for {names or 'a model that was used'}, so it charges another"
            " model's rates. The guess is in no total. To see or add rates: tokenbook prices.",
        )
    for one in audit.models:
        if one.is_unpriced and not one.is_client_guess:
            yield (
                f"We have no price for {one.model}; the client's figure is"
                f" {money(one.client_usd)}.",
                "It is counted as unitemised.",
            )
        elif one.prices_disagree:
            prices = f"ours {money(one.our_price_usd)}, the client's {money(one.client_price_usd)}"
            yield (
                f"Our price and the client's disagree on the same {one.model} tokens: {prices}.",
                "One table may be stale. See tokenbook prices.",
            )


def _blocks(audit: Audit) -> list[Block]:
    blocks: list[Block] = [Findings(list(_findings(audit)))]
    if not audit.sessions:
        return blocks
    shown, models = audit.sessions[:_ROWS], audit.models
    ids = short_ids({one.session for one in audit.sessions})
    projects = short_names({one.project for one in shown})
    columns = [
        Column("Session", [ids[one.session] for one in shown], is_label=True, keeps_whole=True),
        Column("Project", [projects[one.project] for one in shown], is_label=True),
        Column("Itemised", [money(one.itemised_usd) for one in shown]),
        Column("Client", [money(one.client_usd) for one in shown]),
        Column("Unitemised", [money(one.unitemised_usd) for one in shown]),
        Column("Counter", list(map(_state, shown))),
    ]
    if audit.client_guess_usd:
        guesses = [money(one.client_guess_usd) if one.client_guess_usd else "-" for one in shown]
        columns.insert(4, Column("Of which\nguessed", guesses))
    blocks.append(Table(columns))
    if models:
        columns = [
            Column("Model, in saved counters", [one.model for one in models], is_label=True),
            Column(
                "Itemised",
                ["unpriced" if one.is_unpriced else money(one.itemised_usd or 0) for one in models],
            ),
            Column(
                "Client",
                [money(one.client_usd) + " (guess)" * one.is_client_guess for one in models],
            ),
            Column("Gap", [money(one.gap_usd) for one in models]),
        ]
        blocks.append(Table(columns))
    rest = len(audit.sessions) - len(shown)
    more = (
        [f"{counted(rest, 'session')} with no larger gap are in: tokenbook audit --json"]
        if rest
        else []
    )
    return [*blocks, Notes([*more, LIST_PRICE_NOTE])]


def _state(one: SessionAudit) -> str:
    if one.client_guess_usd and not (one.uncovered_responses or one.is_counter_short):
        return "guessed"
    return "none" if one.client_usd is None else "whole" if one.is_complete else "incomplete"

"""What the audit shows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokenbook.core.numbers import counted
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import at_least, joined, say, usd
from tokenbook.reports.parts.groups import key_cell, key_words
from tokenbook.reports.parts.measures import lacking
from tokenbook.reports.parts.unpriced_share import unpriced_lead

if TYPE_CHECKING:
    from tokenbook.reports.audit.compute import Audit


def findings(audit: "Audit") -> Iterator[Finding]:
    yield from unpriced_lead(audit.unpriced_responses, audit.responses)
    yield from _of_the_total(audit)
    if what := lacking(audit.missing):
        yield Finding(f"The logs lack {what}.")
    if audit.client_guess_usd:
        names = [key_cell("model", one.model) for one in audit.models if one.is_client_guess]
        yield Finding(
            say("{} of Claude Code's own counter is a guess.", usd(audit.client_guess_usd)),
            say(
                "It has no price for {}, so it charges another model's rates. The guess is in no"
                " total. To see or add rates, run: tokenbook prices",
                joined([*names], ", ") if names else "a model that was used",
            ),
        )
    for one in audit.models:
        model = key_cell("model", one.model)
        if one.is_unpriced and not one.is_client_guess:
            statement = "tokenbook has no price for {}. Claude Code counted {}."
            yield Finding(
                say(statement, model, usd(one.client_usd)),
                'That is counted under "Not in the logs".',
            )
        elif one.prices_disagree:
            statement = "Prices disagree on the same {} tokens: {} in tokenbook, {} in Claude Code."
            yield Finding(
                say(statement, model, usd(one.our_price_usd), usd(one.client_price_usd)),
                "One of the two price lists may be out of date. See: tokenbook prices",
            )


def _of_the_total(audit: "Audit") -> Iterator[Finding]:
    sessions, itemised, gap = (
        audit.sessions.every,
        usd(audit.itemised_usd, at_least(audit.unpriced_responses)),
        audit.unitemised_usd,
    )
    higher = "is" if audit.missing.omissions else "may be"
    unchecked = say("The logs show {}. The real total {} higher.", itemised, higher)
    if not sessions:
        yield Finding("There is nothing to audit.")
    elif audit.total_usd is None:
        yield Finding("The total is unknown: nothing here has a price.")
    elif audit.cannot_split_by:
        yield Finding(
            unchecked,
            "Claude Code's own counter covers a whole session and cannot be split by"
            f" {' or '.join(map(key_words, audit.cannot_split_by))}, so the cost that is not in the"
            " logs is unknown. To see it, filter only by session, project or period.",
        )
    elif audit.client_guess_usd and gap is None:
        yield Finding(
            unchecked, "Claude Code's own counter cannot check this, because it includes a guess."
        )
    elif gap is None:
        yield Finding(
            unchecked,
            "Claude Code's own counter of the cost could check this, but none was saved. Recent"
            " versions save it on exit. To record it as you work, run: tokenbook install",
        )
    else:
        total = usd(audit.total_usd, at_least(not audit.is_complete))
        statement = "The total is {}: {} in the logs, and {} more by Claude Code's own counter."
        hidden = "Titles, web searches and side questions are never written to the logs."
        if any(one.has_hidden_calls or one.rests_on_telemetry for one in sessions):
            hidden = (
                "The extra is cost that tokens do not show, such as search fees, and any request"
                " that is in neither the logs nor telemetry."
            )
        if gap:
            yield Finding(say(statement, total, itemised, usd(gap)), hidden)
        else:
            same = "Claude Code's own counter shows no more than the logs."
            yield Finding(say("The total is {}.", total), same)
        if told := sum(one.rests_on_telemetry for one in sessions):
            yield Finding(
                f"In {counted(told, 'session')}, telemetry is used in place of the counter.",
                "If telemetry lost a request, its cost may be missing.",
            )
        if short := sum(one.counter_state in ("missing", "incomplete") for one in sessions):
            yield Finding(
                f"The real total may be higher: in {counted(short, 'session')}, the counter is"
                " missing or incomplete.",
                "It is lost if Claude Code is killed, unless the status line recorded it.",
            )

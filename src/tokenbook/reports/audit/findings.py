"""What the audit shows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokenbook.core.numbers import counted
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import at_least, joined, say, usd
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.parts.unpriced_share import unpriced_lead

if TYPE_CHECKING:
    from tokenbook.reports.audit.compute import Audit


def findings(audit: "Audit") -> Iterator[Finding]:
    yield from unpriced_lead(audit.unpriced_responses, audit.responses)
    yield from _of_the_total(audit)
    if audit.client_guess_usd:
        names = [key_cell("model", one.model) for one in audit.models if one.is_client_guess]
        yield Finding(
            say("{} of the client's counter is a guess.", usd(audit.client_guess_usd)),
            say(
                "It has no price for {}, so it charges another model's rates. The guess is in no"
                " total. To see or add rates: tokenbook prices.",
                joined([*names], ", ") if names else "a model that was used",
            ),
        )
    for one in audit.models:
        model = key_cell("model", one.model)
        if one.is_unpriced and not one.is_client_guess:
            statement = "We have no price for {}; the client's figure is {}."
            yield Finding(
                say(statement, model, usd(one.client_usd)), "It is counted as unitemised."
            )
        elif one.prices_disagree:
            prices = say(
                "ours {}, the client's {}", usd(one.our_price_usd), usd(one.client_price_usd)
            )
            yield Finding(
                say(
                    "Our price and the client's disagree on the same {} tokens: {}.", model, prices
                ),
                "One table may be stale. See tokenbook prices.",
            )


def _of_the_total(audit: "Audit") -> Iterator[Finding]:
    sessions, itemised, gap = audit.sessions.every, usd(audit.itemised_usd), audit.unitemised_usd
    if not sessions:
        yield Finding("There is nothing to audit.")
    elif audit.total_usd is None:
        yield Finding("The total is unknown: nothing here has a price.")
    elif audit.cannot_split_by:
        yield Finding(
            say("The total is a lower bound: {} is itemised.", itemised),
            "The client's counter covers a whole session and cannot be split by"
            f" {' or '.join(audit.cannot_split_by)}, so the gap is unknown."
            " To see it, filter only by session, project or period.",
        )
    elif audit.client_guess_usd and gap is None:
        yield Finding(
            say("The total is a lower bound: {} is itemised.", itemised),
            "A counter with a guess in it cannot check that.",
        )
    elif gap is None:
        yield Finding(
            say("The total is a lower bound: {} is itemised, and no counter checks it.", itemised),
            "Recent clients save one on exit, and the status line records one: tokenbook install.",
        )
    else:
        total = usd(audit.total_usd, at_least(not audit.is_complete))
        statement = "The total is {}: {} itemised, and {} more by the client's counter."
        hidden = "Titles, web searches and side questions are never written to transcripts."
        if any(one.has_hidden_calls or one.rests_on_telemetry for one in sessions):
            hidden = (
                "That is cost which tokens do not show, such as search fees, and any hidden call"
                " that telemetry missed."
            )
        yield Finding(say(statement, total, itemised, usd(gap)), hidden if gap else "")
        if told := sum(one.rests_on_telemetry for one in sessions):
            yield Finding(
                f"In {counted(told, 'session')}, telemetry stands in for the counter.",
                "A call whose event was lost may be in no figure.",
            )
        if short := sum(one.counter_state in ("none", "incomplete") for one in sessions):
            yield Finding(
                f"It is incomplete, so a lower bound: in {counted(short, 'session')}, no"
                " counter covers every response.",
                "A kill loses the counter; the status line keeps it.",
            )

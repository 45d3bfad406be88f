"""The audit as tables of sessions and of models."""

from collections.abc import Callable
from functools import partial

from tokenbook.present.blocks import Block, Column, Findings, Notes, Table
from tokenbook.present.cells import Cell, at_least, estimated, usd
from tokenbook.present.formats import shared_decimals
from tokenbook.reports.audit.compute import Audit, ModelAudit
from tokenbook.reports.audit.other_agents import other_blocks
from tokenbook.reports.listing import left_out_notes
from tokenbook.reports.parts.groups import key_cells, key_column
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE

_ROWS = 10
_MODELS_NOTE = "The models' rows cover only the counters that Claude Code saved in its logs."


def view(audit: Audit) -> list[Block]:
    has_counters = any(one.client_usd is not None for one in audit.sessions.every)
    is_list_wanted = has_counters or audit.cannot_split_by or audit.sessions.is_sorted
    if not (audit.sessions.every and is_list_wanted):
        return [Findings(audit.findings), *other_blocks(audit.others)]
    shown = audit.sessions.first(_ROWS)
    decimals = shared_decimals(
        usd(amount) for one in shown for amount in (one.itemised_usd, one.client_usd)
    )
    dollars = partial(usd, decimals=decimals)
    columns = [
        key_column("session", [one.session for one in shown]),
        key_column("project", [one.project for one in shown]),
        Column(
            "In the\nlogs",
            [dollars(one.itemised_usd, at_least(one.is_itemised_short)) for one in shown],
        ),
    ]
    if has_counters:
        guesses = [dollars(one.client_guess_usd or None, unknown="-") for one in shown]
        columns += [
            Column("Claude Code's\ncounter", [dollars(one.client_usd) for one in shown]),
            *([Column("Of which\nguessed", guesses)] if audit.client_guess_usd else []),
            Column("Not in\nthe logs", [dollars(one.unitemised_usd) for one in shown]),
            Column("Counter\nis", [one.counter_state for one in shown]),
        ]
    notes = left_out_notes(len(audit.sessions.every) - len(shown), "audit")
    if audit.models:
        notes.append(_MODELS_NOTE)
    return [
        Findings(audit.findings),
        Table(columns),
        *([_model_table(audit.models, dollars)] if audit.models else []),
        *other_blocks(audit.others),
        Notes([*notes, LIST_PRICE_NOTE]),
    ]


def _model_table(models: list[ModelAudit], dollars: Callable[..., Cell]) -> Table:
    itemised = [None if one.is_unpriced else one.itemised_usd or 0 for one in models]
    return Table(
        [
            Column("Model", key_cells("model", [one.model for one in models])),
            Column("In the\nlogs", [dollars(amount, unknown="unpriced") for amount in itemised]),
            Column(
                "Claude Code's\ncounter",
                [dollars(m.client_usd, estimated(m.is_client_guess)) for m in models],
            ),
            Column("Difference", [dollars(one.gap_usd) for one in models]),
        ]
    )

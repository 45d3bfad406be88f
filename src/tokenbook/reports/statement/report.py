"""`statement`, and its public keys."""

from collections.abc import Iterable

from tokenbook.engine.keys.registry import parse_keys
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.definition import Report
from tokenbook.reports.options import QUERY, Option
from tokenbook.reports.statement.compute import Line, Statement, compute
from tokenbook.reports.statement.view import BASIS, KEY_WORDS, rate_words, view

_FIGURES = Fields("responses", "tokens", "unpriced_responses", "unfinished_responses", "billed")


def _parse_keys(given: Iterable[str]) -> list[str]:
    keys = parse_keys(given)
    if other := next((key for key in keys if key not in KEY_WORDS), None):
        raise ValueError(f"a statement cannot be by {other}. Choose from {', '.join(KEY_WORDS)}.")
    return keys


def _record(statement: Statement, line: Line) -> Record:
    named = dict(zip(statement.keys, line.key, strict=False))
    return named | _FIGURES.of(line) | {"currency": statement.currency}


def _data(statement: Statement) -> Record:
    return Fields("subject", "first_day", "last_day", "currency", "rates").of(statement) | {
        "rows": [_record(statement, line) for line in statement.lines],
        "totals": _record(statement, statement.total),
        "basis": BASIS,
        "notes": statement.gaps,
    }


def _sheet(statement: Statement) -> Sheet:
    """The last row has the total, and what the document says around its table."""
    first, *others = statement.keys
    about = Fields("subject", "first_day", "last_day", exchange_rate=rate_words).of(statement)
    about |= {"basis": BASIS, "notes": " ".join(statement.gaps)}
    total = {first: "Total", **dict.fromkeys(others), **_record(statement, statement.total)}
    rows = [_record(statement, line) | dict.fromkeys(about) for line in statement.lines]
    rows.append(total | about)
    for row in rows:
        row["billed"] = None if row["billed"] is None else f"{row['billed']:f}"
    return Sheet(list(rows[-1]), rows)


_BY = Option(
    "by",
    "--by",
    "A line for each repo, pr (pull request), tag or day. Default: repo.",
    "KEY[,KEY]",
    is_repeatable=True,
    default="repo",
    parse=_parse_keys,
    complete=lambda typed: [key for key in KEY_WORDS if key.startswith(typed)],
)

REPORT = Report[Statement](
    help="What a client is billed, to attach to an invoice.\n\n"
    "It shows neither your markup nor the list cost, and names nothing outside its filters.",
    options=(_BY, *QUERY),
    compute=compute,
    view=view,
    data=_data,
    sheet=_sheet,
    is_for_others=True,
    warnings=lambda statement, _: statement.warnings,
)

"""A statement as a document for someone who has never used tokenbook."""

from collections.abc import Callable

from tokenbook.core.numbers import AT_LEAST
from tokenbook.engine.config.records import USD
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table, Title
from tokenbook.present.cells import EXACT, Cell, Text, at_least
from tokenbook.reports.statement.compute import Line, Statement

BASIS = (
    "Amounts are calculated from the tokens that the coding agents recorded. They are based on"
    " each model's published price on the day of use. This is not a bill from a model's provider."
)
_WORDS = "A response is one request to a model and its reply. A token is a small piece of text."
KEY_WORDS = {
    "repo": ("Repository", "(no repository)"),
    "pr": ("Pull request", "(no pull request)"),
    "tag": ("Tag", "(no tag)"),
    "day": ("Day", "(no date)"),
}
_ROUNDING = "Each line is rounded up or down so that the lines add up to the total."


def view(statement: Statement) -> list[Block]:
    total, zone = statement.total, f"{statement.zone} time"
    facts: list[tuple[str, Text, Text]] = [
        ("From", str(statement.first_day or "the start"), ""),
        ("Through", str(statement.last_day or "today"), zone),
        ("Total", _amount(statement, total), "see what is not included" if statement.gaps else ""),
    ]
    title = Title("Statement of coding agent usage", statement.subject)
    if not statement.lines:
        return [title, Facts(facts), Notes(["No usage was recorded.", *statement.gaps])]
    shown: list[Block] = [title, Facts(facts), _table(statement)]
    if statement.gaps:
        mark = [f"{AT_LEAST} means at least."] if total.lacks_tokens else []
        shown += [Heading("Not included"), Notes([*statement.gaps, *mark])]
    rate = f"Exchange rate: {rate_words(statement)}."
    return [*shown, Heading("Basis"), Notes([BASIS, rate, _ROUNDING, _WORDS])]


def rate_words(statement: Statement) -> str:
    currency, rates = statement.currency, statement.rates
    if currency == USD:
        return "none, since amounts are in US dollars"
    if len(distinct := set(rates.values())) == 1:
        return f"1 USD = {distinct.pop():f} {currency}"
    each = (f"{rate:f} {currency} in {month or 'no month'}" for month, rate in rates.items())
    return f"1 USD = {', '.join(each)}" if rates else "none was needed"


def _amount(statement: Statement, line: Line) -> Cell:
    """It has no mark even if usage is missing, since it is exactly what is charged."""
    return cells.money(line.billed, statement.currency, EXACT, statement.decimals, "no price")


def _labels(statement: Statement, position: int) -> Column:
    title, absent = KEY_WORDS[statement.keys[position]]
    names = [cells.name(line.key[position] or absent) for line in statement.lines]
    return Column(title, names, keeps_whole=True)


def _table(statement: Statement) -> Table:
    def column(title: str, cell: Callable[[Line], Cell]) -> Column:
        return Column(title, list(map(cell, statement.lines)), cell(statement.total))

    labels = [_labels(statement, position) for position in range(len(statement.keys))]
    labels[0].total = "Total"
    figures = [
        column("Responses", lambda line: cells.count(line.responses)),
        column("Tokens", lambda line: cells.tokens(line.tokens, at_least(line.lacks_tokens))),
        column("Amount", lambda line: _amount(statement, line)),
    ]
    return Table([*labels, *figures])

"""A statement as a document for someone who has never used tokenbook."""

from collections.abc import Callable

from tokenbook.core.numbers import AT_LEAST
from tokenbook.engine.config.records import USD
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table, Title
from tokenbook.present.cells import Cell, Text, at_least
from tokenbook.reports.parts.groups import key_column
from tokenbook.reports.statement.compute import Line, Statement

BASIS = (
    "Amounts are calculated from the tokens that the coding agents recorded. They are based on"
    " each model's published price on the day of use. This is not a bill from a model's provider."
)
_WORDS = "A response is one request to a model and its reply. A token is a small piece of text."
_ROUNDING = "Each line is rounded up or down so that the lines add up to the total."


def view(statement: Statement) -> list[Block]:
    facts: list[tuple[str, Text, Text]] = [
        ("Period", _period(statement), f"{statement.zone} time"),
        ("Total", _amount(statement, statement.total), ""),
        ("Exchange rate", rate_words(statement), ""),
    ]
    title = Title("Statement of coding agent usage", statement.subject)
    if not statement.lines:
        return [title, Facts(facts[:2]), Notes(["No usage was recorded.", *statement.gaps])]
    marks = [
        f"{AT_LEAST} marks a figure that leaves out such usage."
    ] * statement.total.is_lower_bound
    gaps: list[Block] = (
        [Heading("Not included"), Notes([*statement.gaps, *marks])] if statement.gaps else []
    )
    basis: list[Block] = [Heading("Basis"), Notes([BASIS, _WORDS, _ROUNDING])]
    return [title, Facts(facts), _table(statement), *gaps, *basis]


def rate_words(statement: Statement) -> str:
    currency, rates = statement.currency, statement.rates
    if currency == USD:
        return "none: amounts are in US dollars"
    if len(distinct := set(rates.values())) == 1:
        return f"1 USD = {distinct.pop():f} {currency}"
    each = (f"{rate:f} {currency} in {month or 'no month'}" for month, rate in rates.items())
    return f"1 USD = {', '.join(each)}" if rates else "none was needed"


def _period(statement: Statement) -> str:
    return f"{statement.first_day or 'the start'} to {statement.last_day or 'today'}"


def _amount(statement: Statement, line: Line) -> Cell:
    basis = at_least(line.is_lower_bound)
    return cells.money(line.billed, statement.currency, basis, statement.decimals, "no price")


def _table(statement: Statement) -> Table:
    def column(title: str, cell: Callable[[Line], Cell]) -> Column:
        return Column(title, list(map(cell, statement.lines)), cell(statement.total))

    labels = [
        key_column(key, [line.key[n] for line in statement.lines], "" if n else "Total")
        for n, key in enumerate(statement.keys)
    ]
    figures = [
        column("Responses", lambda line: cells.count(line.responses)),
        column(
            "Tokens", lambda line: cells.tokens(line.tokens, at_least(line.unfinished_responses))
        ),
        column("Amount", lambda line: _amount(statement, line)),
    ]
    return Table([*labels, *figures])

"""Asks a report a question, and gives the answer in any format."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from tokenbook.core.errors import BadInput
from tokenbook.core.hook_events import RECEIVER_PORT
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.problems import Problems
from tokenbook.engine.book.query import Query, typed_query
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.opening.opening import NO_HISTORY, open_book
from tokenbook.present.blocks import Block
from tokenbook.present.data import Record, csv_text, json_text
from tokenbook.present.formats import plain
from tokenbook.present.media import drawn
from tokenbook.reports.definition import Report
from tokenbook.reports.options import (
    NO_COLOR,
    OF_THE_QUERY,
    OF_THE_TERMINAL,
    TEXT,
    WORKSPACE,
    read_options,
)
from tokenbook.reports.registry import command_of
from tokenbook.reports.shown_ids import longer_ids, with_longer_ids


class Answer(NamedTuple):
    report: Report[Any]
    result: Any
    problems: Problems
    query: Query
    reads_history: bool = True
    left_out: Sequence[str] = ()  # says which agents the report cannot cover
    longer_ids: Mapping[str, str] = {}

    @property
    def has_failed(self) -> bool:
        return bool(self.report.fails and self.report.fails(self.result))

    def data(self) -> Record:
        data = self.report.data(self.result)
        if "notes" in data:
            data["notes"] = with_longer_ids(data["notes"], self.longer_ids)
        problems = self.problems.data() if self.reads_history else {}
        if self.report.is_for_others:
            problems.pop("problems", None)
            problems.pop("responses_without_event", None)
        return data | problems

    def blocks(self) -> Sequence[Block]:
        return with_longer_ids(self.report.view(self.result), self.longer_ids)

    def text(self, form: str, width: int = 80, height: int = 24) -> str:
        report = self.report
        if form not in report.formats or form in report.answered_by:
            raise BadInput(f"{form!r} is not one of {', '.join(report.formats)}.", "--format")
        if form in report.own_formats:
            return report.own_formats[form](self.result)
        if form == "json":
            return json_text(self.data())
        if form == "csv" and report.sheet:
            return csv_text(report.sheet(self.result))
        if form == "html":
            from tokenbook.present.page.page import html_page

            return html_page(self.blocks(), command_of(report))
        return drawn(self.blocks(), form, width, height)

    def warnings(self, form: str) -> list[str]:
        """What a front end should say beside the output."""
        own = self.report.warnings(self.result, form) if self.report.warnings else ()
        return [*self.problems.warnings(), *map(plain, own), *self.left_out]


def _left_out(workspace: Workspace, query: Query, needs: str | None) -> list[str]:
    if not needs or workspace.caller or query.chooses_logs:
        return []
    from tokenbook.engine.book.abilities import left_out_warnings

    return left_out_warnings(workspace.own_roots.values(), needs)


def _problems(book: Book) -> Problems:
    if not os.path.exists(os.path.join(book.workspace.home, RECEIVER_PORT)):
        return book.problems
    from tokenbook.engine.totals.event_gaps import event_gap

    return book.problems._replace(event_gap=event_gap(book))


def _in_its_place(
    report: Report[Any], given: Mapping[str, Any], form: str
) -> tuple[Report[Any], dict[str, Any]]:
    """The report that answers in this format, and what it is given."""
    module, _, name = report.answered_by[form].partition(":")
    other: Report[Any] = getattr(import_module(module), name)
    passed, names = dict(given), {option.name for option in other.options}
    for option in report.options:
        if option.name not in names and passed.pop(option.name, None):
            raise BadInput(f"{option.flags.split()[-1]} does not work with --format {form}.")
    return other, passed


def ask(
    workspace: Workspace,
    report: Report[Any],
    given: Mapping[str, Any],
    *,
    on_own_screen: bool = False,
    form: str = "",
    may_bill: bool = True,
) -> Answer:
    """`given` has values for some of the report's options, by their names.

    `on_own_screen` says that the answer's view goes to the user's eyes, and to no file, pipe or
    model. A report that takes `--text` is told, and may then show what the user wrote.

    `form` is the format that the answer is wanted in, which matters if another report answers it.
    """
    if form in report.answered_by:
        report, given = _in_its_place(report, given, form)
    values = read_options(report.options, {k: v for k, v in given.items() if k != NO_COLOR.name})
    of_query = OF_THE_QUERY - {option.name for option in report.options if not option.is_looked_up}
    shared = {name: value for name, value in values.items() if name in of_query}
    own = {name: values[name] for name in values.keys() - of_query - OF_THE_TERMINAL}
    if TEXT in report.options:
        own["on_own_screen"] = on_own_screen
    if report.is_told_if_drawn:
        own["is_drawn"] = form in ("table", "markdown", "html")
    subject = report.subject
    if callable(subject):
        subject = subject({**values, WORKSPACE: workspace})
    query = typed_query(workspace.clock(), **shared)
    names_source = query.directories or "source" in query.where
    needs = None if report.is_need_a_default and names_source else report.needs
    with open_book(workspace, query, subject, needs) as book:
        result = report.compute(book if may_bill else book.at_list_price(), **own)
        left_out = _left_out(workspace, query, report.needs)
        longer = {} if report.lacks_sessions and report.lacks_sessions(result) else longer_ids(book)
        return Answer(
            report, result, _problems(book), query, subject != NO_HISTORY, left_out, longer
        )

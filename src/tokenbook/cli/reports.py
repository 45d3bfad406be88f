"""What every report does around its analysis: sync, open the book, and own up to problems."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tokenbook.analysis.book import Book
from tokenbook.analysis.lookup import NotFound
from tokenbook.cli.console import progress_bar, show, warn
from tokenbook.cli.options import ReportOptions
from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.ledger.database import Ledger, Root, open_ledger
from tokenbook.ledger.sync import Synced, sync
from tokenbook.ledger.view import Located, View, open_view
from tokenbook.pricing.load import load_prices
from tokenbook.render.output import Output
from tokenbook.sources.registry import SOURCES


class Problems(NamedTuple):
    located: list[Located]
    skipped_lines: int
    unreadable_files: int

    @classmethod
    def of(cls, view: View, synced: Synced) -> "Problems":
        files = [Located(path, None, reason) for path, reason in sorted(synced.unreadable.items())]
        return cls([*files, *view.problems()], view.skipped_lines(), len(files))

    def warn(self) -> None:
        if not self.located:
            return
        counts = (
            (self.skipped_lines, "unreadable line"),
            (self.unreadable_files, "unreadable file"),
        )
        what = " and ".join(counted(count, noun) for count, noun in counts if count)
        file, line, reason = self.located[0]
        more = "; --json lists the others" if len(self.located) > 1 else ""
        warn(f"skipped {what}: {file}{f':{line}' if line else ''} ({reason}){more}")

    def data(self) -> dict[str, object]:
        located = [problem._asdict() for problem in self.located]
        return {"problems": located, "skipped_lines": self.skipped_lines}


@contextmanager
def synced_ledger(roots: Sequence[Root]) -> Iterator[tuple[Ledger, Synced]]:
    with open_ledger(paths.ledger_file()) as ledger:
        with progress_bar() as progress:
            synced = sync(ledger, roots, progress)
        try:
            yield ledger, synced
        except NotFound as error:
            raise TokenbookError(f"{error}. {where_we_looked(roots)}") from error


@contextmanager
def synced_book(options: ReportOptions) -> Iterator[tuple[Book, Problems]]:
    prices = load_prices(paths.prices_file())
    with synced_ledger(options.roots) as (ledger, synced), open_view(ledger, options.roots) as view:
        yield Book(view, prices, options.zone, options.now), Problems.of(view, synced)


def show_report(output: Output, problems: Problems, form: str) -> None:
    show(output._replace(data=output.data | problems.data()), form)
    problems.warn()


def where_we_looked(roots: Sequence[Root]) -> str:
    folders = [os.path.join(root.path, SOURCES[root.source].folder) for root in roots]
    places = [name if os.path.isdir(name) else f"{name} (no such folder)" for name in folders]
    return (
        f"Looked in {', '.join(places)}. For another directory, one that holds `projects`,"
        " give --claude-dir or set CLAUDE_CONFIG_DIR."
    )

"""What every report does around its analysis: sync, open the book, and own up to problems."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.settings import Settings, load_settings
from tokenbook.engine.book import Book
from tokenbook.engine.lookup import NotFound
from tokenbook.engine.periods import moment
from tokenbook.engine.status_summary import summary
from tokenbook.frontends.cli.console import progress_bar, show, warn
from tokenbook.frontends.cli.hook_call import HookCall, hook_call
from tokenbook.frontends.cli.options import ReportOptions
from tokenbook.ledger.coverage import roots_in_force
from tokenbook.ledger.database import Busy, Ledger, Root, open_ledger
from tokenbook.ledger.sync import Synced, sync, sync_files
from tokenbook.ledger.view import Located, Span, View, open_view
from tokenbook.present.media import Output
from tokenbook.pricing.load import load_prices
from tokenbook.sources.claude.files import companions
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.times import now_ms
from tokenbook.statusline.background import SUMMARY


class Problems(NamedTuple):
    located: list[Located]
    skipped_lines: int
    unreadable_files: int

    @classmethod
    def of(cls, view: View, synced: Synced) -> "Problems":
        return cls(synced.problems(view), view.skipped_lines(), len(synced.unreadable))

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
def synced_ledger(
    roots: Sequence[Root], is_one_session: bool = False
) -> Iterator[tuple[Ledger, Synced]]:
    """For a hook, `is_one_session` says that its own session's files are enough."""
    with open_ledger(paths.ledger_file()) as ledger:
        if call := hook_call():
            synced = _sync_in_time(ledger, roots, call, is_one_session)
        else:
            with progress_bar() as progress:
                synced = sync(ledger, roots, progress)
        try:
            yield ledger, synced
        except NotFound as error:
            raise TokenbookError(f"{error}. {where_we_looked(roots)}") from error


def _sync_in_time(
    ledger: Ledger, roots: Sequence[Root], call: HookCall, is_one_session: bool
) -> Synced:
    """The current session first, then what time allows. The background sync does the rest."""
    synced, root = Synced(is_cut_short=True), roots[0]
    try:
        if own := _own_files(root, call.transcript):
            synced = sync_files(ledger, root, own, side_files=is_one_session)
            call.has_own_files = True
        if not (is_one_session and own):
            synced = sync(ledger, roots, seconds=call.seconds)
    except Busy:
        synced.is_cut_short = True
    call.is_incomplete = synced.is_cut_short and not is_one_session
    call.needs_background_sync = synced.is_cut_short
    return synced


def _own_files(root: Root, transcript: str) -> list[str]:
    """A session's files, as a sync of `root` would name them; none if they are elsewhere."""
    folder = os.path.join(root.path, SOURCES[root.source].folder)
    if not os.path.isfile(transcript):
        return []
    real, top = os.path.realpath(transcript), os.path.realpath(folder)
    path = os.path.join(folder, os.path.relpath(real, top)) if paths.is_within(real, top) else ""
    return [path, *companions(path)] if path else []


@contextmanager
def synced_book(
    options: ReportOptions, is_one_session: bool = False
) -> Iterator[tuple[Book, Problems]]:
    prices = load_prices(paths.prices_file())
    with (
        synced_ledger(options.roots, is_one_session) as (ledger, synced),
        open_view(ledger, options.roots) as view,
    ):
        yield (
            Book(
                view,
                prices,
                options.zone,
                options.now,
                own_settings(),
                audit_file=paths.audit_file(),
            ),
            Problems.of(view, synced),
        )


def own_settings() -> Settings:
    """The user's own, whichever directory is being looked at."""
    return load_settings(paths.claude_dir())


def leave_summary(ledger: Ledger, roots: Sequence[Root]) -> None:
    """Refresh what the status line knows of today's cost and of rates."""
    [own] = roots_in_force()
    for root in (root for root in roots if root.source == own.source):
        with open_view(ledger, [own if root.path == own.path else root]) as view:
            figures = summary(Book(view, load_prices(paths.prices_file()), None, now_ms()))
        path = os.path.join(paths.live_dir(root.path), SUMMARY)
        files.replace(path, msgspec.json.encode(figures))


def show_report(output: Output, problems: Problems, form: str) -> None:
    show(output._replace(data=output.data | problems.data()), form)
    problems.warn()


def where_we_looked(roots: Sequence[Root]) -> str:
    folders = [os.path.join(root.path, SOURCES[root.source].folder) for root in roots]
    places = [name if os.path.isdir(name) else f"{name} (no such folder)" for name in folders]
    source = SOURCES[roots[0].source]
    how = (
        "For another directory, one that holds `projects`, give --claude-dir or set"
        if source.name == CLAUDE.name
        else f"To look elsewhere, give --dir {source.name}=PATH or set"
    )
    return f"Looked in {', '.join(places)}. {how} {source.variable}."


def scope_words(options: ReportOptions, project: str | None, session: str | None) -> str:
    span, whole = options.span or Span(), Span()
    words = []
    if span.start != whole.start:
        words.append(f"from {moment(span.start, options.zone):%Y-%m-%d %H:%M}")
    if span.end != whole.end:
        words.append(f"through {moment(span.end - 1, options.zone):%Y-%m-%d %H:%M}")
    zone = f"{options.zone} time" if options.zone else ""
    parts = [", ".join(options.sources), " ".join(words), zone, project]
    return " · ".join(filter(None, [*parts, session and f"session {session}"]))

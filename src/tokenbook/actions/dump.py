"""Writes the history to a file, for a backup, another machine or a team."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple

from tokenbook.actions.dump_contents import Contents
from tokenbook.actions.replaced_dump import PLAIN, REDACTED, TEAM, Comparison, ReplacedDump
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.keys.people import name_own_machine
from tokenbook.engine.opening.snapshot import book_of
from tokenbook.ledger.db.database import Ledger
from tokenbook.ledger.directories import StoredDirectory, stored_directories
from tokenbook.ledger.exchange.dump_format import write_dump
from tokenbook.ledger.roots.coverage import bare_name, own_history
from tokenbook.ledger.roots.identity import MACHINE_VARIABLE as MACHINE_VARIABLE
from tokenbook.ledger.roots.identity import ledger_id, make_final, this_machine

Opener = Callable[[str], AbstractContextManager[BinaryIO]]  # nothing is replaced if its block fails


class DumpRequest(NamedTuple):
    output: str | None  # None for stdout
    query: Query
    style: str = PLAIN
    machine: str = ""
    person: str = ""
    may_drop: bool = False  # what only the file that it replaces holds


class Dumped(NamedTuple):
    output: str | None
    responses: int
    owner: str
    warnings: list[str]


def dump_history(workspace: Workspace, request: DumpRequest, open_file: Opener) -> Dumped:
    query, output, is_team = request.query, request.output, request.style == TEAM
    write = _parquet_writer() if (output or "").lower().endswith(".parquet") else _write_lines
    roots, is_filtered = workspace.roots(query), bool(query.where or query.directories)
    with workspace.synced(roots) as (ledger, synced):
        make_final(ledger)
        left_out = [] if is_team or is_filtered else stored_directories(ledger, roots)
        roots = own_history(ledger, roots) if is_team else roots
        with book_of(workspace, ledger, query, roots, synced) as book:
            # Only now, since the name must not change what is covered.
            ledger.machine = request.machine or ledger.machine
            output = _team_file(output, ledger) if is_team and output else output
            person = name_own_machine(book, this_machine(ledger), request.person)
            job = _Job(book, ledger, request._replace(output=output, person=person), is_filtered)
            with open_file(output or "-") as file:
                responses, comparison = write(job, file)
        owner = person or bare_name(this_machine(ledger))
    warnings = [*book.problems.warnings(), *_changes(comparison), *_left_out(left_out)]
    return Dumped(output, responses + comparison.carried, owner, warnings)


class _Job(NamedTuple):
    book: Book
    ledger: Ledger
    request: DumpRequest
    is_filtered: bool

    def replaced(self, is_at: Callable[[str], bool]) -> str | None:
        """The earlier dump in the output's place. A team dump does not follow a link."""
        if self.request.may_drop or not self.request.output:
            return None
        path = os.path.expanduser(self.request.output)
        is_passed_over = self.request.style == TEAM and os.path.islink(path)
        return path if os.path.isfile(path) and not is_passed_over and is_at(path) else None

    def prepared(self, earlier_sessions: set[str]) -> tuple[Contents, Comparison]:
        ledger, style = self.ledger, self.request.style
        hiding = style == REDACTED, style == TEAM
        contents = Contents(self.book, ledger, self.request.person, *hiding, earlier_sessions)
        path = self.request.output or ""
        return contents, Comparison(path, ledger, style, self.is_filtered, contents.shown_id)


def _write_lines(job: _Job, file: BinaryIO) -> tuple[int, Comparison]:
    old = ReplacedDump(path) if (path := job.replaced(ReplacedDump.is_at)) else None
    contents, comparison = job.prepared(old.sessions if old else set())
    write_dump(file, old.after(contents.entries(), comparison) if old else contents.entries())
    return contents.count(), comparison


def _parquet_writer() -> Callable[[_Job, BinaryIO], tuple[int, Comparison]]:
    try:
        from tokenbook.actions.parquet import write_parquet
        from tokenbook.actions.replaced_parquet import ReplacedParquet
    except ImportError as error:
        raise TokenbookError(
            f"Parquet needs the `parquet` extra ({error})."
            " In a clone, run: pip install '.[parquet]'."
            " With pipx, run: pipx inject tokenbook pyarrow"
        ) from error

    def write(job: _Job, file: BinaryIO) -> tuple[int, Comparison]:
        old = ReplacedParquet(path) if (path := job.replaced(ReplacedParquet.is_at)) else None
        contents, comparison = job.prepared(old.sessions if old else set())
        write_parquet(file, old.after(contents.rows(), comparison) if old else contents.rows())
        return contents.count(), comparison

    return write


def _team_file(typed: str, ledger: Ledger) -> str:
    """In a folder, a name that is the same each time, and that no colleague's file has."""
    if os.path.isdir(os.path.expanduser(typed)):
        machine = re.sub(r"\W+", "-", bare_name(this_machine(ledger)))[:40].strip("-")
        return os.path.join(typed, f"{machine or 'machine'}-{ledger_id(ledger)[-6:]}.jsonl")
    if typed.endswith(("/", os.sep)):
        raise TokenbookError(f"cannot write to {typed}: there is no such folder. Is it mounted?")
    return typed


def _changes(comparison: Comparison) -> Iterator[str]:
    path = shlex.quote(comparison.path)
    if comparison.carried:
        can_restore = comparison.style == PLAIN and not comparison.path.lower().endswith(".parquet")
        fix = f" If it is your own backup, restore it: tokenbook merge --mine {path}"
        yield (
            f"the file held {counted(comparison.carried, 'response')} that your history lacks,"
            f" and still does.{fix if can_restore else ''}"
        )
    if comparison.deselected:
        yield (
            f"{counted(comparison.deselected, 'response')} outside your filters left the file."
            " Your ledger still has that work."
        )


def _left_out(directories: list[StoredDirectory]) -> Iterator[str]:
    for one in directories:
        if one.left_out:
            option = shlex.quote(f"{one.source}={one.path}")
            yield (
                f"left out, as in reports: {counted(one.left_out, 'response')} from {one.path}."
                f" Dump them with --dir {option}."
            )

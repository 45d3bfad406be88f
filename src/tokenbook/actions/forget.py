"""Forgets a session, a project, a machine or a directory, and says what that costs."""

import os
import shutil
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tokenbook.actions.status_summary import leave_summary
from tokenbook.core import files, paths
from tokenbook.core.errors import NotFound, TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.problems import where_we_looked
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.keys.projects import known_sessions, sessions_in
from tokenbook.engine.opening.snapshot import book_of
from tokenbook.engine.totals.filters import chosen_threads, looked_up
from tokenbook.engine.totals.grouping import Grouped, grouped
from tokenbook.ledger.directories import Loss, loss
from tokenbook.ledger.forget.marking import Forget, forget_responses, forget_roots
from tokenbook.ledger.roots.coverage import bare_name, covered, find_machine, full_name
from tokenbook.ledger.roots.identity import ledger_id
from tokenbook.ledger.roots.ownership import is_received
from tokenbook.statusline import readings


class Forgetting(NamedTuple):
    """What will go."""

    name: str
    by_project: Grouped
    remarks: Sequence[str] = ()


Confirm = Callable[[Forgetting], None]  # called before anything is removed; raises to stop


def forget_machine(workspace: Workspace, typed: str, confirm: Confirm) -> Forgetting:
    with workspace.ledger() as ledger:
        roots = find_machine(ledger, typed)
        with book_of(workspace, ledger, Query(), roots) as book:
            going = _forgetting(book, f"the machine {typed}")
        if any(is_received(root, ledger_id(ledger)) for root in roots):
            going = going._replace(remarks=["Events that were received cannot be read again."])
        confirm(going)
        names = {typed, *(name for root in roots for name in (root.machine, full_name(root)))}
        record = _record(workspace, going, "machine", {*names, *map(bare_name, names)})
        forget_roots(ledger, book.view.roots, record)
        leave_summary(workspace, ledger, workspace.roots())
    _remove_caches(workspace)
    return going


def forget_directories(workspace: Workspace, query: Query, confirm: Confirm) -> Forgetting:
    roots = workspace.roots(query)
    with workspace.ledger() as ledger:
        for root in roots:
            if not covered(ledger, [root]):
                raise TokenbookError(
                    f"the ledger has no {root.source} history from {root.path}."
                    " `tokenbook directories` lists what it holds."
                )
        with book_of(workspace, ledger, Query(), roots) as book:
            places = sorted({root.path for root in book.view.roots.values()})
            going = _forgetting(book, ", ".join(places))
        going = going._replace(remarks=_loss_remarks(loss(ledger, book.view.roots, roots)))
        confirm(going)
        forget_roots(ledger, book.view.roots)
    for path in places:
        shutil.rmtree(paths.live_dir_of(path, workspace.home), ignore_errors=True)
    _remove_caches(workspace)
    return going


def forget_part(workspace: Workspace, query: Query, confirm: Confirm) -> Forgetting:
    """`query` names one session or one project."""
    roots = workspace.roots(query)
    [(kind, [typed])] = query.where.items()
    with workspace.for_writing().synced(roots) as (ledger, _):
        with book_of(workspace, ledger, query, roots) as opened:
            try:
                book = looked_up(opened)
            except NotFound as error:
                raise NotFound(f"{error}. {where_we_looked(roots)}") from error
            [name], threads = book.query.where[kind], chosen_threads(book) or frozenset()
            going = _forgetting(book, name if kind == "project" else f"session {name}")
            keys = {one.usage.key for _, thread, one in book.view.responses() if thread in threads}
            whole, in_part = _sessions(book, threads)
        confirm(going)
        record = _record(workspace, going, kind, {typed, name, os.path.basename(name)})
        forget_responses(ledger, book.view.roots, keys, whole, in_part, record)
        leave_summary(workspace, ledger, roots)
        for live in (paths.live_dir(root.path, workspace.home) for root in roots):
            for session in whole:
                readings.forget(live, session)
            for session in in_part:
                readings.forget_last(live, session)
    _remove_caches(workspace)
    return going


def _remove_caches(workspace: Workspace) -> None:
    """They name sessions and branches."""
    files.remove(paths.audit_file(workspace.home))
    shutil.rmtree(paths.git_counts_dir(workspace.home), ignore_errors=True)


def _forgetting(book: Book, name: str) -> Forgetting:
    return Forgetting(name, grouped(book.at_list_price(), ["project"], with_activity=True))


def _record(workspace: Workspace, going: Forgetting, kind: str, names: set[str]) -> Forget:
    responses = going.by_project.totals.responses
    return Forget(workspace.clock(), [f"{kind} {name}" for name in names], responses)


def _sessions(book: Book, threads: frozenset[int]) -> tuple[set[str], set[str]]:
    """Those that go whole, and those that also worked elsewhere, and so keep their counters."""
    view = book.view
    if session := book.query.session:
        return {session}, set()
    touched = view.sessions_of(threads)
    begun = sessions_in(view, book.query.where["project"], known_sessions(view))
    staying = {one.session for one in book.threads.of_sessions() if one.id not in threads}
    return (touched | {seen.session for seen in begun}) - staying, touched & staying


def _loss_remarks(lost: Loss) -> list[str]:
    remarks = [
        f"{counted(lost.unreadable, 'response')} cannot be read again: the logs are gone."
        if lost.unreadable
        else "A report on that directory would read all its responses again."
    ]
    if lost.readings:
        remarks.append(f"{counted(lost.readings, 'status line reading')} cannot be read again.")
    return remarks

"""Forgets a session, a project, a machine or a directory, and says what that costs."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tokenbook.actions.status_summary import leave_summary
from tokenbook.core import files, paths
from tokenbook.core.errors import NotFound, TokenbookError
from tokenbook.core.folders import is_within
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.problems import where_we_looked
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.threads import NamedThread
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.keys.projects import known_sessions, sessions_in
from tokenbook.engine.opening.opening import book_of
from tokenbook.engine.totals.filters import chosen_threads, looked_up
from tokenbook.ledger.directories import Loss, loss
from tokenbook.ledger.forget import forget_roots, forget_threads
from tokenbook.ledger.read.view import open_view
from tokenbook.ledger.roots.coverage import covered, find_machine
from tokenbook.statusline import readings


class Forgetting(NamedTuple):
    name: str
    responses: int
    remarks: Sequence[str] = ()


Confirm = Callable[[Forgetting], None]  # called before anything is removed; raises to stop


def forget_machine(workspace: Workspace, typed: str, confirm: Confirm) -> Forgetting:
    with workspace.ledger() as ledger:
        with open_view(ledger, find_machine(ledger, typed)) as view:
            remark = "Merging its dump again would bring them back."
            going = Forgetting(f"the machine {typed}", view.count(), [remark])
        confirm(going)
        forget_roots(ledger, view.roots)
        leave_summary(workspace, ledger, workspace.roots())
    files.remove(paths.audit_file(workspace.home))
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
        with open_view(ledger, roots) as view:
            places, count = sorted({root.path for root in view.roots.values()}), view.count()
        going = Forgetting(", ".join(places), count, _loss_remarks(loss(ledger, view.roots, roots)))
        confirm(going)
        forget_roots(ledger, view.roots)
    for path in places:
        shutil.rmtree(paths.live_dir_of(path, workspace.home), ignore_errors=True)
    files.remove(paths.audit_file(workspace.home))
    return going


def forget_part(workspace: Workspace, query: Query, confirm: Confirm) -> Forgetting:
    """`query` names one session or one project."""
    roots = workspace.roots(query)
    with workspace.for_writing().synced(roots) as (ledger, _):
        with book_of(workspace, ledger, query, roots) as book:
            try:
                going, threads, sessions = _part(looked_up(book))
            except NotFound as error:
                raise NotFound(f"{error}. {where_we_looked(roots)}") from error
        confirm(going)
        forget_threads(ledger, book.view.roots, threads, sessions, workspace.clock())
        leave_summary(workspace, ledger, roots)
        for root in roots:
            for session in sessions:
                readings.forget(paths.live_dir(root.path, workspace.home), session)
    files.remove(paths.audit_file(workspace.home))
    return going


def _part(book: Book) -> tuple[Forgetting, frozenset[int], set[str]]:
    """With the threads that go, and the sessions that go whole."""
    view, threads = book.view, chosen_threads(book) or frozenset()
    if session := book.query.session:
        return Forgetting(f"session {session}", view.count(threads)), threads, {session}
    [project] = book.query.where["project"]
    touched = view.sessions_of(threads)
    touched |= {seen.session for seen in sessions_in(view, [project], known_sessions(view))}
    staying = [thread for thread in book.threads.of_sessions() if thread.id not in threads]
    going = Forgetting(project, view.count(threads), _staying_below(book, project, staying))
    # A session that also worked in another project keeps its title and counters.
    return going, threads, touched - {thread.session for thread in staying}


def _staying_below(book: Book, project: str, staying: list[NamedThread]) -> list[str]:
    """A session that began in a folder inside the project is in a project of its own."""
    below: dict[str, list[NamedThread]] = defaultdict(list)
    for thread in staying:
        if is_within(thread.project, project):
            below[thread.project].append(thread)
    return [
        f"This does not remove {counted(book.view.count([t.id for t in threads]), 'response')} in"
        f" {counted(len({t.session for t in threads}), 'session')} of {folder},"
        " which is a separate project."
        for folder, threads in sorted(below.items())
    ]


def _loss_remarks(lost: Loss) -> list[str]:
    remarks = [
        f"{counted(lost.unreadable, 'response')} cannot be read again: the logs are gone."
        if lost.unreadable
        else "A report on that directory would read all its responses again."
    ]
    if lost.readings:
        remarks.append(f"{counted(lost.readings, 'status line reading')} cannot be read again.")
    return remarks

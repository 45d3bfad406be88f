"""Everything outside the process that an answer depends on: folders, settings, prices and clock.

A workspace holds nothing open and never changes, so any number of threads may share one.
"""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.core import paths
from tokenbook.core.errors import BadInput
from tokenbook.core.folders import is_within
from tokenbook.core.settings import Settings, load_settings
from tokenbook.core.text import encodable
from tokenbook.engine.book.query import Query
from tokenbook.engine.config.records import Config
from tokenbook.ledger.db.database import Busy, Ledger, open_ledger
from tokenbook.ledger.db.database import Root as Root
from tokenbook.ledger.db.write_lock import last_work
from tokenbook.ledger.roots.coverage import own_roots, with_other_places
from tokenbook.ledger.roots.identity import MACHINE_VARIABLE
from tokenbook.ledger.sync.outcomes import update_outcomes
from tokenbook.ledger.sync.sync import Progress as Progress
from tokenbook.ledger.sync.sync import Synced, sync, sync_files
from tokenbook.pricing.load import load_prices
from tokenbook.pricing.table import PriceTable
from tokenbook.sources.places import home_in
from tokenbook.sources.registry import SOURCES, sources_with
from tokenbook.sources.source import STATUS_LINE

BUDGETS = "budgets"  # asked for like an ability, but the user's settings say which sources have it
SESSION_VARIABLE = "CLAUDE_CODE_SESSION_ID"


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Caller(Struct, frozen=True):
    """The agent's session from which a question is asked."""

    session: str
    transcript: str = ""


class Syncing(Struct, frozen=True):
    """How a front end wants the ledger brought up to date before an answer."""

    is_automatic: bool = True
    is_parallel: bool = False  # worker processes suit only a front end that owns its process
    seconds: float | None = None  # that it may take, after the caller's own files
    progress: Callable[[], AbstractContextManager[Progress | None]] = nullcontext
    asks_git: bool = False  # about outcomes; never for the status line or a hook
    must_finish: bool = False  # if another process is in the way, fail rather than go on
    say: Callable[[str], None] | None = None  # tells the user why it is waiting


class Workspace(Struct, frozen=True):
    home: str  # of the ledger and the user's prices and config.toml
    settings_dir: str  # of statusline.conf
    own_roots: Mapping[str, Root]  # by source
    cwd: str
    environ: Mapping[str, str]
    clock: Callable[[], int] = now_ms
    caller: Caller | None = None
    syncing: Syncing = Syncing()
    has_context_stats_words: bool = False  # that tool's commands keep its names for things

    @property
    def shell_session(self) -> str:
        """The agent's session whose shell started this process, or empty.

        A variable is inherited and may be stale. So, unlike `caller`, it narrows no report: it
        only chooses the session of a report that is about one.
        """
        return encodable(self.environ.get(SESSION_VARIABLE, "").strip())

    def outside_any_shell(self) -> "Workspace":
        """For a server, which outlives the session that started it."""
        return replace(self, environ={**self.environ, SESSION_VARIABLE: ""})

    def path(self, typed: str) -> str:
        """The absolute path that the user means."""
        if typed == "~" or typed.startswith(("~/", "~" + os.sep)):
            typed = home_in(self.environ) + typed[1:]
        return os.path.normpath(os.path.join(self.cwd, os.path.expanduser(typed)))

    def prices(self) -> PriceTable:
        return load_prices(paths.prices_file(self.home))

    def settings(self) -> Settings:
        return load_settings(self.settings_dir)

    def config(self) -> Config:
        if not os.path.exists(path := paths.config_file(self.home)):
            return Config()
        from tokenbook.engine.config.file import read_config

        return read_config(path, home_in(self.environ))

    def ledger(self) -> AbstractContextManager[Ledger]:
        machine = self.environ.get(MACHINE_VARIABLE, "")
        return open_ledger(paths.ledger_file(self.home), self.syncing.say, machine)

    def last_write(self) -> int:
        """A number that changes after any process may have changed the history."""
        return last_work(paths.ledger_file(self.home))

    def sources_for(self, needs: str | None) -> list[str]:
        if needs != BUDGETS:
            return sources_with(needs)
        named = self.settings()["budget_sources"] or ()
        chosen = [name for name in SOURCES if name in named or "all" in named]
        return chosen or sources_with(STATUS_LINE)

    def roots(self, query: Query | None = None, needs: str | None = None) -> list[Root]:
        """Those of the sources that the query names, or else of all that have the ability."""
        query, able = query or Query(), self.sources_for(needs)
        named = [(of, os.path.realpath(self.path(path))) for of, path in query.directories]
        asked = [one.lower() for one in query.where.get("source", ())] or [of for of, _ in named]
        for source in asked:
            if source not in able:
                raise BadInput(not_covered(source, needs))
        for _, path in named:
            if os.path.isfile(path):
                raise BadInput(f"{path} is a file, not a directory.")
        roots = []
        for source in asked or able:
            roots += [Root(*one) for one in named if one[0] == source] or [self.own_roots[source]]
        return list(dict.fromkeys(roots))

    @contextmanager
    def synced(
        self, roots: Sequence[Root], is_callers_enough: bool = False
    ) -> Iterator[tuple[Ledger, Synced]]:
        """The ledger, brought up to date as far as `syncing` allows."""
        with self.ledger() as ledger:
            try:
                synced = self._sync(ledger, roots, is_callers_enough)
                self._tag_job(ledger)
            except Busy:
                if self.syncing.must_finish:
                    raise
                synced = Synced(is_cut_short=True)
            yield ledger, synced

    def _tag_job(self, ledger: Ledger) -> None:
        if self.syncing.is_automatic and self.environ.keys() & {"GITHUB_ACTIONS", "GITLAB_CI"}:
            from tokenbook.ledger.sync.jobs import tag_sessions
            from tokenbook.sources.ci import current_job

            if job := current_job(self.environ):
                tag_sessions(ledger, job)

    def _sync(self, ledger: Ledger, roots: Sequence[Root], is_callers_enough: bool) -> Synced:
        how = self.syncing
        if not how.is_automatic:
            return Synced()
        if own := self.callers_files(roots[0]):
            synced = sync_files(ledger, roots[0], own, side_files=is_callers_enough)
            if is_callers_enough:
                return synced
        with how.progress() as progress:
            synced = sync(ledger, roots, progress, how.is_parallel, how.seconds)
        if how.asks_git and not synced.is_cut_short:
            update_outcomes(ledger, self.clock(), how.seconds)
        return synced

    def callers_files(self, root: Root) -> list[str]:
        """The caller's transcripts, as a sync of `root` names them; none if they are elsewhere."""
        if not (self.caller and os.path.isfile(self.caller.transcript)):
            return []
        source = SOURCES[root.source]
        folder = os.path.join(root.path, source.folder)
        real, top = os.path.realpath(self.caller.transcript), os.path.realpath(folder)
        if not is_within(real, top):
            return []
        path = os.path.join(folder, os.path.relpath(real, top))
        return [path, *source.companions(path)]

    def folders_to_watch(self, roots: Sequence[Root]) -> list[str]:
        """Those in which something new for these roots may appear, as far as they exist."""
        wanted = [
            folder
            for root in with_other_places(roots)
            for folder in (
                os.path.join(root.path, SOURCES[root.source].folder),
                paths.state_dir(root.path),
                paths.live_dir(root.path, self.home),
            )
        ]
        return list(filter(os.path.isdir, wanted))

    def for_writing(self) -> "Workspace":
        return replace(self, syncing=replace(self.syncing, must_finish=True))

    def changed(self, **fields: object) -> "Workspace":
        return replace(self, **fields)


def not_covered(source: str, needs: str | None) -> str:
    from tokenbook.engine.book.abilities import why_not

    if needs is None or source not in SOURCES:
        return f"{source!r} is not a source. The sources are {', '.join(SOURCES)}."
    if needs == BUDGETS:
        return f"budgets do not cover {source}. Add it to budget_sources in statusline.conf."
    return why_not([source], needs)


def user_workspace() -> Workspace:
    """From this process's environment and working directory, as they are now."""
    try:
        cwd = os.getcwd()
    except OSError:  # it was removed
        cwd = os.path.abspath(os.sep)
    environ = dict(os.environ)
    return Workspace(
        os.path.abspath(paths.data_dir()),
        os.path.abspath(paths.claude_dir()),
        own_roots(environ, home_in(environ), cwd),
        cwd,
        environ,
    )

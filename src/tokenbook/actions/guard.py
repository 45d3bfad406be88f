"""Brings the ledger up to date for a check of the budgets, and skips checks that cannot matter."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenbook.actions.verdicts import Check, Occasion, Verdict
from tokenbook.analysis.budgets import set_aside_bad_config
from tokenbook.core import budgets, files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.hook_events import AT_END, AT_PROMPT, AT_STEP, AT_TOOL
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import BUDGETS, Caller, Workspace
from tokenbook.engine.opening.snapshot import book_of
from tokenbook.engine.totals.pieces import added, response_pieces
from tokenbook.ledger.db.database import Busy, Ledger, Root
from tokenbook.ledger.read.view import Span
from tokenbook.ledger.sync.sync import Synced, sync, sync_files
from tokenbook.reports.budget.compute import settings_mistake
from tokenbook.reports.budget.standings import (
    Rule,
    chosen_rules,
    written_rules,
)
from tokenbook.reports.budget.stops import Memory, read_memory
from tokenbook.sources.reader import file_stamp
from tokenbook.statusline import hook_notes

_LOCK_SECONDS, _SYNC_SECONDS = 0.5, 0.7
_HEADROOM_MS, _LOOKED_BACK_MS = 60_000, 15 * 60_000
_REMEMBERED = 300  # subagents, prompts or stops of one session


class _Headroom(Struct, frozen=True):
    """While less than this has been spent by anyone since a full check, nothing can be reached."""

    time: int
    settings: object
    recent: Measures
    usd: float


class Guard:
    """One that lives on answers most steps from the last few minutes of the ledger alone."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._headrooms: dict[tuple[str, str], _Headroom] = {}
        self._stamps: dict[str, str] = {}  # of the files that it has read

    def check(self, occasion: Occasion) -> Verdict:
        workspace = self._workspace.changed(caller=Caller(occasion.session, occasion.transcript))
        own = workspace.own_roots[occasion.source]
        is_for_all = os.path.exists(budgets.chosen_file(workspace.home))
        roots = list(dict.fromkeys([own, *workspace.roots(needs=None if is_for_all else BUDGETS)]))
        with workspace.ledger() as ledger:
            synced, fault = self._sync(workspace, ledger, roots, occasion)
            with book_of(workspace, ledger, Query(), roots, synced) as book:
                rules, mistake = rules_for(book := book.at_list_price(), occasion.source)
                with _memory(workspace.home, occasion.session) as memory:
                    verdict = self._verdict(Check(book, rules, occasion, memory), synced)
        return replace(verdict, fault=fault or mistake)

    def _sync(
        self, workspace: Workspace, ledger: Ledger, roots: list[Root], occasion: Occasion
    ) -> tuple[Synced, str]:
        """Between tool calls, only the caller's own files. Every other session reads its own."""
        was_locked = files.read(hook_notes.fault_file(workspace.home)) == hook_notes.BUSY.encode()
        wait = 0 if was_locked else _LOCK_SECONDS
        is_full, synced = occasion.moment in (AT_PROMPT, AT_END), Synced()
        own = {path: file_stamp(os.stat(path)) for path in workspace.callers_files(roots[0])}
        changed = [path for path in own if is_full or self._stamps.get(path) != own[path]]
        try:
            with ledger.impatient(wait):
                if changed or not own:  # with no file, this only finds a locked ledger early
                    synced = sync_files(ledger, roots[0], changed, wait=wait)
                    self._stamps |= own
                if is_full or not own:
                    wanted = roots if is_full else roots[:1]
                    synced = sync(ledger, wanted, None, False, _SYNC_SECONDS)
        except Busy:
            return synced, hook_notes.BUSY
        return synced, ""

    def _verdict(self, check: Check, synced: Synced) -> Verdict:
        book, occasion = check.book, check.occasion
        key = check.headroom_key
        check.memory.is_scheduled |= occasion.is_scheduled
        if occasion.moment not in (AT_STEP, AT_TOOL) or occasion.launch:
            self._headrooms = {k: v for k, v in self._headrooms.items() if k[0] != key[0]}
            return check.verdict()
        known, settings = self._headrooms.pop(key, None), _settings_stamp(book)
        if known and known.settings == settings and _has_room(check, known, synced):
            self._headrooms[key] = known
            return Verdict()
        verdict = check.verdict()
        if check.headroom:
            recent = _spent_since(book, book.now - _LOOKED_BACK_MS)
            self._headrooms[check.headroom_key] = _Headroom(
                book.now, settings, recent, check.headroom
            )
        return verdict


def _settings_stamp(book: Book) -> object:
    home = book.workspace.home
    named = (budgets.chosen_file(home), paths.config_file(home), paths.prices_file(home))
    return [*map(files.modified, named), book.settings.given]


def _spent_since(book: Book, start: int) -> Measures:
    return added(response_pieces(book.within(Span(start))))


def _has_room(check: Check, known: _Headroom, synced: Synced) -> bool:
    book, before = check.book, known.recent
    if not 0 <= book.now - known.time < _HEADROOM_MS or check.memory.unsaid:
        return False
    now = _spent_since(book, known.time - _LOOKED_BACK_MS)
    limits = (rule for rule in check.rules if rule.name in budgets.LIMITS)
    return (
        now.priced_usd - before.priced_usd < known.usd
        and now.unpriced_responses == before.unpriced_responses
        and now.responses - before.responses >= synced.new_responses  # none is dated earlier
        and not any(check.standing(rule, "").exceeded for rule in limits)
    )


def rules_for(book: Book, source: str) -> tuple[list[Rule], str]:
    """Those that count this agent, and any mistake. One file's mistake spares the others."""
    workspace, mistake = book.workspace, set_aside_bad_config(book)
    if mistake and not budgets.config_may_have_budgets(workspace.home):
        mistake = ""
    mistake = mistake or settings_mistake(
        book.settings, paths.settings_file(workspace.settings_dir)
    )
    rules = [rule for rule in written_rules(book) if not rule.sources or source in rule.sources]
    try:
        return [*chosen_rules(workspace), *rules], mistake
    except TokenbookError as error:
        return rules, str(error)


@contextmanager
def _memory(home: str, session: str) -> Iterator[Memory]:
    path, folder = hook_notes.session_file(home, session), hook_notes.sessions_folder(home)
    with files.Lock(folder + ".lock", 2 * _LOCK_SECONDS):
        before = msgspec.json.encode(memory := read_memory(path))
        yield memory
        for table in (memory.threads, memory.launches, memory.allowed):
            for oldest in list(table)[:-_REMEMBERED]:
                del table[oldest]
        del memory.stops[:-_REMEMBERED]
        if (after := msgspec.json.encode(memory)) != before:
            if not os.path.exists(path):
                files.prune(folder, time.time() - hook_notes.KEPT_SECONDS)
            files.replace(path, after)

"""Asks reports on behalf of a request, which may name no file and may change nothing."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import asdict

from tokenbook.core import paths
from tokenbook.core.errors import BadInput, NotFound
from tokenbook.core.folders import is_within
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.frontends.web.syncer import Syncer
from tokenbook.reports.answer import Answer, ask
from tokenbook.reports.definition import Report
from tokenbook.reports.options import GIVEN_TWICE, ID, REDACT, SESSION
from tokenbook.reports.registry import REPORTS, report_named

_CHOOSING = (ID.name, SESSION.name)


class _WithoutPaths(Workspace, frozen=True):
    """A typed project is then only compared with the ledger's, and never looked for on disk."""

    def path(self, typed: str) -> str:
        return self.cwd if typed == os.curdir else os.devnull


class Asker:
    def __init__(self, workspace: Workspace, syncer: Syncer) -> None:
        reading = workspace.changed(syncing=Syncing(is_automatic=False))
        self.workspace: Workspace = _WithoutPaths(**asdict(reading))
        self.syncer = syncer
        self.longer_ids: Mapping[str, str] = {}  # of the whole ledger, as the last answer saw it
        self.prompt_words: dict[str, str] = {}  # by id; they never change, and are slow to read
        self._last: tuple[object, Answer] | None = None

    def ask(
        self,
        name: str | Report[Any],
        given: Mapping[str, Any],
        on_own_screen: bool = False,
        may_bill: bool = True,
    ) -> Answer:
        report = served_report(name) if isinstance(name, str) else name
        for option in report.options:
            if option.name in given and (option.names_files or option.kind == "path"):
                raise BadInput("a request cannot name a file or a directory.", option.name)
        key = paths.redaction_key_file(self.workspace.home)
        if REDACT.value(given.get(REDACT.name)) and not os.path.exists(key):
            raise BadInput(
                "the key that makes placeholders does not exist yet, and this server cannot make"
                " it. Run any command with --redact once.",
                REDACT.name,
            )
        self._last = None  # two large answers must not be in memory together
        answer = ask(self.workspace, report, given, on_own_screen=on_own_screen, may_bill=may_bill)
        self.longer_ids = answer.longer_ids or self.longer_ids
        return self._with_unreadable_files(answer)

    def ask_or_reuse(self, name: str, given: Mapping[str, Any], may_bill: bool = True) -> Answer:
        """The answer serves until the next question, or until it may be out of date."""
        question = name, dict(given), may_bill, self.syncer.version, self.minute()
        if (last := self._last) and last[0] == question:
            return last[1]
        del last
        answer = self.ask(name, given, True, may_bill)
        self._last = question, answer
        return answer

    def minute(self) -> int:
        return self.workspace.clock() // 60_000

    def _with_unreadable_files(self, answer: Answer) -> Answer:
        roots = self.workspace.roots(answer.query, answer.report.needs)
        unreadable = {
            path: reason
            for path, reason in self.syncer.unreadable.items()
            if any(is_within(path, root.path) for root in roots)
        }
        problems = answer.problems.with_unreadable_files(unreadable)
        return answer._replace(problems=problems._replace(is_incomplete=bool(self.syncer.failure)))


def served_report(name: str) -> Report[Any]:
    if name not in REPORTS:
        raise NotFound(f"{name!r} is not a report. The reports are {', '.join(REPORTS)}.")
    return report_named(name)


def given_in(pairs: Iterable[tuple[str, str]], report: Report[Any]) -> dict[str, Any]:
    """An address's options, each by its name in the Python API or by its flag without dashes."""
    options = {
        spelling.lstrip("-"): option
        for option in report.options
        for spelling in option.flags.split()
    } | {option.name: option for option in report.options}
    given: dict[str, Any] = {}
    for typed, value in pairs:
        if (option := options.get(typed)) and option.is_repeatable:
            given.setdefault(option.name, []).append(value)
        elif option and option.name in _CHOOSING and given.get(option.name, value) != value:
            raise BadInput(GIVEN_TWICE, option.name)
        else:
            given[option.name if option else typed] = value
    return given

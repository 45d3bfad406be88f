"""What `import tokenbook` offers."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import partial
from typing import Any, TypeGuard

from tokenbook.actions.sync import sync_history
from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError as TokenbookError
from tokenbook.engine.book.measures import Measures as Measures
from tokenbook.engine.book.problems import Located
from tokenbook.engine.book.query import Named, Query
from tokenbook.engine.book.workspace import Syncing, Workspace, user_workspace
from tokenbook.engine.keys.registry import parse_keys
from tokenbook.engine.totals.grouping import Grouped, grouped
from tokenbook.present.media import as_ascii
from tokenbook.reports.answer import ask
from tokenbook.reports.definition import Report
from tokenbook.reports.options import ASCII, DIR, PLACES
from tokenbook.reports.parts.measures import MEASURES
from tokenbook.reports.registry import REPORTS, report_named
from tokenbook.sources.registry import CLAUDE, SOURCES

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

Problem = Located

_Path = str | os.PathLike[str]
_When = str | date | datetime | None
_Where = Mapping[str, str | Iterable[str | None] | None]


@dataclass(frozen=True)
class SyncResult:
    new_responses: int
    bytes_read: int
    problems: list[Problem]  # every line and file on disk that is being left out


@dataclass(frozen=True)
class Row:
    key: dict[str, str | None]  # a value for each of `by`; None where there is none
    measures: Measures


@dataclass(frozen=True)
class Usage:
    rows: list[Row]
    totals: Measures
    unpriced_models: list[str]

    def records(self) -> list[dict[str, Any]]:
        """Flat rows, named as in `--json`, for `pandas.DataFrame`."""
        return [row.key | MEASURES.of(row.measures) for row in self.rows]


class Ledger:
    """It holds nothing open between calls, so it needs no closing and threads may share it."""

    def __init__(self, home: str, claude_dirs: Sequence[str], dirs: Sequence[Named] = ()) -> None:
        self._home = home
        self._named = [*((CLAUDE.name, path) for path in claude_dirs), *dirs]
        self.path = paths.ledger_file(home)

    def __repr__(self) -> str:
        return f"<tokenbook.Ledger {self.path!r}>"

    @property
    def reports(self) -> list[str]:
        """The names that `report` and `render` take."""
        return list(REPORTS)

    def sync(self) -> SyncResult:
        """Read what the agents have logged since the last sync."""
        # No worker processes: they would run the caller's script again on macOS and Windows.
        workspace = self._workspace().changed(syncing=Syncing(asks_git=True))
        done = sync_history(workspace, Query(directories=tuple(self._named)))
        return SyncResult(done.new_responses, done.bytes_read, list(done.problems.located))

    def report(self, name: str, /, **options: Any) -> dict[str, Any]:
        """What `tokenbook NAME --json` prints, as of the last sync."""
        data: dict[str, Any] = json.loads(self.render(name, "json", **options))
        return data

    def render(self, name: str, /, format: str | None = None, **options: Any) -> str:
        """What `tokenbook NAME --format FORMAT` prints, as of the last sync, without colours."""
        report = report_named(name)
        if DIR in report.options:
            options = self._with_directories(options)
        form = (format or report.default_format).lower()
        answer = ask(self._workspace(), report, _as_typed(options), form=form)
        if form != "table":
            return answer.text(form)
        text = _COLOUR.sub("", answer.text(form))
        return as_ascii(text) if options.get(ASCII.name) else text

    def usage(
        self,
        by: str | Iterable[str] = "day",
        *,
        since: _When = None,
        until: _When = None,
        timezone: str | tzinfo | None = None,
        project: _Path | Iterable[_Path] | None = None,
        session: str | None = None,
        source: str | Iterable[str] | None = None,
        where: _Where | None = None,
    ) -> Usage:
        """What `tokenbook usage` reports, as of the last sync."""
        keys = parse_keys([by] if isinstance(by, str) else by)
        period = {"since": since, "until": until, "timezone": timezone}
        filters = {"project": project, "session": session, "source": source, "where": where}
        given = _as_typed(self._with_directories(period | filters))
        # Only the sums are wanted, and not the notes that take longer to work out.
        sums = Report[Grouped](
            help="", compute=partial(grouped, keys=keys), view=lambda _: [], data=lambda _: {}
        )
        report: Grouped = ask(self._workspace(), sums, given).result
        rows = [Row(dict(zip(keys, row.key, strict=True)), row.measures) for row in report.rows]
        return Usage(rows, report.totals, report.unpriced_models)

    def _workspace(self) -> Workspace:
        return user_workspace().changed(home=self._home, syncing=Syncing(is_automatic=False))

    def _with_directories(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The ledger's directories hold unless the question names others."""
        if any(options.get(option.name) for option in PLACES):
            return dict(options)
        return {**options, DIR.name: [f"{source}={path}" for source, path in self._named]}


def open_ledger(
    home: _Path | None = None,
    claude_dirs: _Path | Iterable[_Path] = (),
    dirs: Mapping[str, _Path | Iterable[_Path]] | None = None,
) -> Ledger:
    """The user's ledger, or the one in the folder `home`.

    `claude_dirs` is as `--claude-dir`, and `dirs`, by source, as `--dir`.
    """
    named = [(_known(of), path) for of, given in (dirs or {}).items() for path in _each(given)]
    ledger = Ledger(_absolute(home or paths.data_dir()), _each(claude_dirs), named)
    with ledger._workspace().ledger():  # so that a damaged or newer one is refused here
        return ledger


def _known(source: str) -> str:
    if source not in SOURCES:
        raise ValueError(f"{source!r} is not one of {', '.join(SOURCES)}.")
    return source


def _each(given: _Path | Iterable[_Path]) -> list[str]:
    return list(map(_absolute, [given] if isinstance(given, str | os.PathLike) else given))


def _absolute(path: _Path) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _as_typed(options: Mapping[str, Any]) -> dict[str, Any]:
    """A mapping stands for its `KEY=VALUE` pairs, and any other collection for a list."""
    return {name: _typed(value) for name, value in options.items()}


def _typed(value: object) -> object:
    if isinstance(value, Mapping):
        return [f"{key}={'' if one is None else one}" for key in value for one in _all(value[key])]
    return list(value) if _is_several(value) else value


def _all(value: object) -> Iterable[object]:
    return value if _is_several(value) else [value]


def _is_several(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str)

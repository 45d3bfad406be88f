"""What `import tokenbook` offers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import Any

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError as TokenbookError
from tokenbook.engine.book import Book
from tokenbook.engine.grouping import parse_keys, usage_report
from tokenbook.engine.lookup import filters, select
from tokenbook.engine.measures import Measures as Measures
from tokenbook.engine.periods import parse_limit, parse_zone, span_between
from tokenbook.ledger import database
from tokenbook.ledger.coverage import Named, every_root
from tokenbook.ledger.sync import sync
from tokenbook.ledger.view import Located, open_view
from tokenbook.pricing.load import load_prices
from tokenbook.reports.parts.measures import measure_data
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.times import now_ms

Problem = Located

_Path = str | os.PathLike[str]
_When = str | date | datetime | None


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
        return [row.key | measure_data(row.measures) for row in self.rows]


class Ledger:
    """It holds nothing open between calls, so there is nothing to close."""

    def __init__(self, home: str, claude_dirs: Sequence[str], dirs: Sequence[Named] = ()) -> None:
        self._home = home
        self._named = [*((CLAUDE.name, path) for path in claude_dirs), *dirs]
        self.path = paths.ledger_file(home)

    def __repr__(self) -> str:
        return f"<tokenbook.Ledger {self.path!r}>"

    def sync(self) -> SyncResult:
        """Read what the agents have logged since the last sync."""
        roots = every_root(self._named)
        with database.open_ledger(self.path) as ledger:
            # Worker processes would run the caller's script again on macOS and Windows.
            synced = sync(ledger, roots, parallel=False)
            with open_view(ledger, roots) as view:
                return SyncResult(synced.new_responses, synced.bytes_read, synced.problems(view))

    def usage(
        self,
        by: str | Iterable[str] = "day",
        *,
        since: _When = None,
        until: _When = None,
        timezone: str | tzinfo | None = None,
        project: _Path | None = None,
        session: str | None = None,
        source: str | None = None,
    ) -> Usage:
        """What `tokenbook usage` reports, as of the last sync."""
        keys, now = parse_keys([by] if isinstance(by, str) else by), now_ms()
        zone = timezone if isinstance(timezone, tzinfo) else parse_zone(timezone)
        span = span_between(_limit(since, zone, now, False), _limit(until, zone, now, True))
        if span and span.start >= span.end:
            raise ValueError(f"since={since!r} is after until={until!r}")
        roots = every_root(self._named, [] if source is None else [_known(source)])
        prices = load_prices(paths.prices_file(self._home))
        with database.open_ledger(self.path) as ledger, open_view(ledger, roots) as view:
            named = filters(view, None if project is None else os.fspath(project), session)
            report = usage_report(Book(view, prices, zone, now), select(view, span, *named), keys)
        rows = [Row(dict(zip(keys, row.key, strict=True)), row.measures) for row in report.rows]
        return Usage(rows, report.totals, report.unpriced_models)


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
    with database.open_ledger(ledger.path):  # so that a damaged or newer one is refused here
        return ledger


def _known(source: str) -> str:
    if source not in SOURCES:
        raise ValueError(f"{source!r} is not one of {', '.join(SOURCES)}.")
    return source


def _each(given: _Path | Iterable[_Path]) -> list[str]:
    return list(map(_absolute, [given] if isinstance(given, str | os.PathLike) else given))


def _absolute(path: _Path) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _limit(when: _When, zone: tzinfo | None, now: int, is_end: bool) -> int | None:
    if isinstance(when, datetime):
        return round(1000 * (when if when.tzinfo else when.replace(tzinfo=zone)).timestamp())
    return None if when is None else parse_limit(str(when), zone, now, is_end=is_end)

"""What a question is about: a period, filters by grouping key, and whose logs to look at."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, tzinfo

from msgspec import Struct

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.periods import moment, typed_span
from tokenbook.engine.config.records import WEEKDAYS
from tokenbook.ledger.read.view import Span as Span
from tokenbook.ledger.roots.coverage import Named as Named
from tokenbook.sources.registry import SOURCES

ONLY_ONE_CHOOSER = "Give only one of ID, --session, --file and --project."


class Query(Struct, frozen=True):
    span: Span | None = None  # None takes responses without a time too
    zone: tzinfo | None = None  # None is the machine's own
    # Grouping key -> the values that are wanted. An empty value stands for having none.
    where: Mapping[str, tuple[str, ...]] = {}
    directories: tuple[Named, ...] = ()  # to read in place of the user's own
    file: str | None = None  # one transcript, which is read without being stored
    redact: bool = False
    ends_now: bool = False  # the span's end was not asked for, and only keeps out the future
    first_weekday: int | None = None  # 0 is Monday; None leaves it to config.toml

    @property
    def session(self) -> str | None:
        """The session, if the query is about exactly one."""
        sessions = self.where.get("session", ())
        return sessions[0] if len(sessions) == 1 else None

    @property
    def chooses_logs(self) -> bool:
        """Whether it says whose logs are meant, so that no other agent's can be missed."""
        return bool(self.directories or self.where.keys() & {"source", "session"})

    @property
    def has_stand_ins(self) -> bool:
        """Whether a filter looks like a name that redaction gave."""
        typed = (one for values in self.where.values() for one in values)
        return any(re.search(r"[a-z]-[0-9a-f]{10}\b|-hidden$", one) for one in typed)

    def has_time(self, time: int | None) -> bool:
        return self.span is None or (time is not None and self.span.start <= time < self.span.end)

    def in_words(self) -> str:
        """Empty if it covers everything."""
        span, whole, period = self.span or Span(), Span(), []
        if span.start != whole.start:
            period.append(f"from {moment(span.start, self.zone):%Y-%m-%d %H:%M}")
        if span.end != whole.end and not self.ends_now:
            period.append(f"through {moment(span.end - 1, self.zone):%Y-%m-%d %H:%M}")
        filters = (
            ("" if key in ("source", "project") else f"{key} ")
            + " or ".join(one or "none" for one in values)
            for key, values in self.where.items()
        )
        zone = f"{self.zone} time" if self.zone else ""
        return " · ".join(filter(None, [" ".join(period), zone, *filters]))


def typed_query(
    now: int,
    *,
    since: str | date | None = None,
    until: str | date | None = None,
    timezone: tzinfo | None = None,
    project: Sequence[str] = (),
    session: str | None = None,
    id: str | None = None,
    source: Sequence[str] = (),
    where: Sequence[tuple[str, str]] = (),
    claude_dir: Sequence[str] = (),
    dir: Sequence[Named] = (),
    file: str | None = None,
    redact: bool = False,
    start_of_week: str | None = None,
) -> Query:
    """From the options of these names. Projects and sessions are looked up when a book opens."""
    if id is not None and (session is not None or file is not None or project):
        raise BadInput(ONLY_ONE_CHOOSER)
    span = typed_span(since, until, timezone, now)
    if span and span.start >= span.end:
        raise BadInput(f"--since {since} is after --until {until or 'now'}.")
    wanted: dict[str, tuple[str, ...]] = {}
    for key, value in (
        *(("source", one) for one in source),
        *(("project", one) for one in project),
        *(("session", one) for one in (id, session) if one is not None),
        *where,
    ):
        wanted[key] = (*wanted.get(key, ()), value)
    named = (*(("claude", path) for path in claude_dir), *dir)
    weekday = WEEKDAYS.index(start_of_week) if start_of_week else None
    return Query(span, timezone, wanted, named, file, redact, until is None, weekday)


def parse_directory(typed: str) -> Named:
    source, _, path = typed.partition("=")
    if source.lower() not in SOURCES or not path:
        raise ValueError(f"{typed!r} is not SOURCE=PATH. The sources are {', '.join(SOURCES)}.")
    return source.lower(), path

"""Days, weeks and months in a time zone, and the times that users type."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from tokenbook.core.errors import BadInput
from tokenbook.ledger.read.view import Span

HOUR_MS, DAY_MS = 3_600_000, 86_400_000
CLOCK_SKEW_MS = 600_000  # how far another clock may be ahead of ours and still be believed

_AGO = re.compile(r"(\d{1,6})([dh])")
_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))")
_MONTH = re.compile(r"(\d{4})[-/.](\d\d?)")
_UNIT_MS = {"d": DAY_MS, "h": HOUR_MS}
_MOST_DAYS = {"day": 1, "week": 7, "month": 31}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_EARLIEST, _LATEST = date(1970, 1, 3), date(2999, 1, 1)  # the system's zones fail far outside


def future_start(now: int) -> int:
    """What is dated from here on is counted on its day, but is never taken for the present."""
    return now + CLOCK_SKEW_MS


def moment(milliseconds: int, zone: tzinfo | None) -> datetime:
    """A ledger time on the clock of `zone`; None is the machine's own."""
    return datetime.fromtimestamp(milliseconds / 1000, UTC).astimezone(zone)


def midnight(day: date, zone: tzinfo | None) -> int:
    bounded = min(max(day, _EARLIEST), _LATEST)
    return round(datetime.combine(bounded, time(), zone).timestamp() * 1000)


def period_label(period: str, day: date, first_weekday: int = 0) -> str:
    """A week is named by its first day."""
    return period_start(period, day, first_weekday).isoformat()[: 7 if period == "month" else 10]


def period_start(period: str, day: date, first_weekday: int = 0) -> date:
    if period == "month":
        return day.replace(day=1)
    return day - timedelta((day.weekday() - first_weekday) % 7 if period == "week" else 0)


def next_period(period: str, day: date, first_weekday: int = 0) -> date:
    later = period_start(period, day, first_weekday) + timedelta(_MOST_DAYS[period])
    return period_start(period, later, first_weekday)


def current_span(
    period: str, now: int, zone: tzinfo | None, first_weekday: int = 0
) -> tuple[int, int]:
    """The start and the end of the day, week or month that it is."""
    first = period_start(period, moment(now, zone).date(), first_weekday)
    return midnight(first, zone), midnight(next_period(period, first, first_weekday), zone)


def _time_typed(text: str, zone: tzinfo | None, now: int, is_end: bool) -> int:
    """A date or a month, which is included whole, or a length of time before `now`."""
    typed = text.strip().lower()
    if ago := _AGO.fullmatch(typed):
        return now - int(ago[1]) * _UNIT_MS[ago[2]]
    day = min(first_day(text, zone, now), _LATEST)
    period = "month" if is_month(typed) else "day"
    return midnight(next_period(period, day) if is_end else day, zone)


def is_month(text: str) -> bool:
    return bool(_MONTH.fullmatch(text.strip()))


def first_day(text: str, zone: tzinfo | None, now: int) -> date:
    """The day that was typed, or the first of the month that was. Raises ValueError."""
    typed = text.strip().lower()
    if ago := _AGO.fullmatch(typed):
        return moment(max(now - int(ago[1]) * _UNIT_MS[ago[2]], 0), zone).date()
    if typed in _DAYS_AGO:
        return moment(now, zone).date() - timedelta(_DAYS_AGO[typed])
    if not (written := _DATE.fullmatch(typed + ("-1" if is_month(typed) else ""))):
        raise ValueError(
            f"{text!r} is not a date, year first (2026-12-25), a month (2026-12), or a number of"
            " days or hours (7d, 12h)"
        )
    try:
        return date(*(int(part) for part in written.groups() if part))
    except ValueError as error:
        raise ValueError(f"{text!r} is not a date: {error}") from error


def typed_span(
    since: str | date | None, until: str | date | None, zone: tzinfo | None, now: int
) -> Span | None:
    """A span that is counted back from now leaves out the future."""
    start, end = _typed_limit("since", since, zone, now), _typed_limit("until", until, zone, now)
    if end is None and isinstance(since, str):
        if _AGO.fullmatch(since.strip().lower()):
            end = future_start(now)
        elif since.strip().lower() in _DAYS_AGO:
            end = max(current_span("day", now, zone)[1], future_start(now))
    if start is None and end is None:
        return None
    return Span(max(start or 0, 0), Span().end if end is None else max(end, 1))


def _typed_limit(name: str, when: str | date | None, zone: tzinfo | None, now: int) -> int | None:
    if isinstance(when, datetime):
        return round(1000 * (when if when.tzinfo else when.replace(tzinfo=zone)).timestamp())
    try:
        return None if when is None else _time_typed(str(when), zone, now, name == "until")
    except ValueError as error:
        raise BadInput(str(error), f"--{name}") from error


def parse_zone(name: str | tzinfo) -> tzinfo | None:
    """None is the machine's own."""
    if isinstance(name, tzinfo):
        return name
    if name.lower() == "local":
        return None
    if name.upper() == "UTC":
        return UTC
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        for known in zoneinfo.available_timezones():
            if known.lower() == name.lower():
                return zoneinfo.ZoneInfo(known)
        message = f"{name!r} is not a time zone. Use a name such as UTC or Europe/Paris."
        raise ValueError(message) from error

"""When a price applies: between two instants, and perhaps only at some hours of some days."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from msgspec import Meta, Struct

_CLOCK = "([01][0-9]|2[0-3]):[0-5][0-9]"
_DAY = timedelta(1)


def instant(when: date) -> datetime:
    """A date is its first moment in UTC, and a time with no offset is in UTC."""
    if not isinstance(when, datetime):
        return datetime.combine(when, time(), UTC)
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def as_written(when: datetime | None) -> date | None:
    """A plain date, if it is the start of a UTC day."""
    when = when and when.astimezone(UTC)
    return when.date() if when and when.time() == time() else when


class Hours(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A stretch that ends at or before its start runs past midnight. Days are UTC days."""

    utc: Annotated[
        tuple[Annotated[str, Meta(pattern=f"^{_CLOCK}-({_CLOCK}|24:00)$")], ...],
        Meta(min_length=1, max_length=24),
    ]
    weekdays: tuple[Annotated[int, Meta(ge=1, le=7)], ...] = (1, 2, 3, 4, 5, 6, 7)  # 1 is Monday
    except_on: tuple[date, ...] = ()

    def include(self, when: datetime) -> bool:
        when = when.astimezone(UTC)
        if when.isoweekday() not in self.weekdays or when.date() in self.except_on:
            return False
        clock = f"{when:%H:%M}"
        return any(
            start <= clock < end if start < end else start <= clock or clock < end
            for start, end in (stretch.split("-") for stretch in self.utc)
        )

    def changes(self, start: datetime, end: datetime) -> Iterator[datetime]:
        """The times at which they begin or end, on the days from `start` through `end`."""
        clocks = sorted({"00:00", *(one for stretch in self.utc for one in stretch.split("-"))})
        offsets = [timedelta(hours=int(one[:2]), minutes=int(one[3:])) for one in clocks]
        day, was_within = instant(start.astimezone(UTC).date()), None
        while day <= end:
            for when in (day + offset for offset in offsets):
                if (is_within := self.include(when)) != was_within:
                    yield when
                was_within = is_within
            day += _DAY

    def __str__(self) -> str:
        names = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
        days = ", ".join(names[day - 1] for day in self.weekdays)
        days = days.replace(", ".join(names[:5]), "weekdays")
        text = f"{' and '.join(self.utc)} UTC"
        if len(set(self.weekdays)) < len(names):
            text += f" on {days}"
        return f"{text}, but not on some holidays" if self.except_on else text

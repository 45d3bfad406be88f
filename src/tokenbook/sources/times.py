"""Times, as Unix milliseconds. A log's timestamps are compared as they are, which is quicker."""

from datetime import UTC, datetime

_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)
_LATEST = datetime(2200, 1, 1, tzinfo=UTC)


def usable(moment: datetime | None) -> datetime | None:
    """A time without a zone is UTC; one that cannot be true is unknown."""
    if moment is None:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment if _EARLIEST < moment < _LATEST else None


def milliseconds(moment: datetime | None) -> int | None:
    # Adding a half makes `int` round: the seconds are a float, and may fall just short.
    return None if moment is None else int(moment.timestamp() * 1000 + 0.5)

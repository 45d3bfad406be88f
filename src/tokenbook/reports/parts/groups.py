"""How grouped usage appears in every report: as rows of data, and as a table."""

from collections.abc import Sequence

from tokenbook.engine.keys.registry import KEYS, UNKNOWN
from tokenbook.engine.totals.grouping import Grouped
from tokenbook.present import cells
from tokenbook.present.blocks import Column, Table
from tokenbook.present.cells import Cell
from tokenbook.present.data import Fields, Record
from tokenbook.reports.parts.measures import CAVEATS, MEASURES, measure_columns

_IDS = ("session", "prompt")  # which must be typed back
_SESSION_DETAILS = ("project", "title", "first_time", "last_time")


def key_words(key: str) -> str:
    """A grouping key as it stands in a sentence: "pull request", "MCP server"."""
    title = KEYS[key].title.removesuffix(" of")
    return title if title[1].isupper() else title.lower()


def key_cells(key: str, values: Sequence[str | None]) -> list[Cell]:
    """Values of a grouping key, each linked, and as short as tells it from the others."""
    shorten, absent = KEYS[key].shorten, KEYS[key].absent
    short = shorten(set(filter(None, values))) if shorten else {}
    return [cells.name(one or "", short.get(one, "") if one else absent, key) for one in values]


def key_cell(key: str, value: str | None) -> Cell:
    return key_cells(key, [value])[0]


def key_column(key: str, values: Sequence[str | None], total: str = "") -> Column:
    return Column(KEYS[key].title, key_cells(key, values), total, keeps_whole=key in _IDS, key=key)


def row_fields(keys: Sequence[str]) -> Fields:
    def value(position: int) -> Fields:
        return Fields(**{keys[position]: lambda row: row.key[position]})

    details = [key for key in _SESSION_DETAILS if "session" in keys and key not in keys]
    rest = MEASURES.within("measures") + Fields(*details).within("activity")
    return sum(map(value, range(len(keys))), Fields()) + rest


def rows_data(usage: Grouped) -> list[Record]:
    return (row_fields(usage.keys) + CAVEATS.within("measures")).each(usage.rows)


def usage_table(usage: Grouped, with_total: bool = True, is_nested: bool = True) -> Table:
    """Nested, the rows stand under the values of all keys but the last, which must be in order."""
    rows = usage.rows
    labels = [key_column(key, [row.key[n] for row in rows]) for n, key in enumerate(usage.keys)]
    grouped = len(labels) - 1
    if usage.keys == ("session",):
        seen = [row.activity for row in rows if row.activity]
        days = [one.last_time.date().isoformat() if one.last_time else UNKNOWN for one in seen]
        titles = [one.title or "" for one in seen]
        labels = [
            Column("Last active", days, keeps_whole=True, is_optional=not is_nested, key="time"),
            *labels,
            key_column("project", [one.project for one in seen]),
            *([Column("Title", titles, is_extra=True, key="title")] if any(titles) else []),
        ]
        grouped = 1
    # An optional column may be dropped, and the word would go with it.
    next(one for one in labels if not one.is_optional).total = "Total" if with_total else ""
    figures = measure_columns([row.measures for row in rows], usage.totals if with_total else None)
    return Table([*labels, *figures], grouped if is_nested else 0)

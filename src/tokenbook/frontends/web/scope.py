"""The controls for a view's period and filters, which several screens share."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from markupsafe import Markup

from tokenbook.core.errors import TokenbookError
from tokenbook.core.paths import path_parts
from tokenbook.engine.book.periods import moment, period_start, typed_span
from tokenbook.engine.book.threads import ALONE
from tokenbook.engine.keys.registry import KEYS
from tokenbook.frontends.web import controls
from tokenbook.frontends.web.address import ALL_TIME, PERIOD, Address
from tokenbook.frontends.web.visit import Visit
from tokenbook.present.page.elements import tag

VALUES_PATH = "/values"
# Whose values are offered before a key is typed.
_USUAL_KEYS = ("group", "source", "person", "project", "repo", "model", "branch")
_MOST_VALUES = 200  # of one key; any other can still be typed
_DATES = {"min": "1971-01-01", "max": "2999-12-31"}  # a year that is half typed is outside


def scope_controls(visit: Visit) -> Markup:
    """The address has its period spelled out."""
    period = None
    with suppress(TokenbookError, OSError):  # the screen itself then says what is wrong
        period = tag("div.period", _presets(visit), _dates(visit))
    return tag("div.scope", period, _new_filter(), _chips(visit.address))


def offered_filters(visit: Visit) -> list[str]:
    """Each `KEY=VALUE` that has responses in this view, the most expensive first."""
    typed = visit.address.get("key").lower()
    return [
        f"{key}={value}"
        for key in ([typed] if typed in KEYS else _USUAL_KEYS)
        for value in _values(visit.at(visit.address.without_filters_of(key)), key)
    ]


def nothing_found(visit: Visit) -> Markup:
    """Why a view has no responses, as far as that was checked."""
    if not visit.ask_whole("usage", by=["source"]).result.usage.rows:
        roots = visit.asker.workspace.roots()
        return tag(
            "div.card.empty",
            tag("h2", "No responses yet"),
            tag("p", "Use your coding agent, and its responses will appear here by themselves."),
            tag("p.note", f"tokenbook looked in {', '.join(one.path for one in roots)}."),
        )
    unmatched = [
        f"{key}={value}"
        for _, key, value in visit.address.filters()
        if not visit.ask_whole("usage", by=[key], where=f"{key}={value}").result.usage.rows
    ]
    advice = tag("p", "Choose a longer period, or remove a filter.")
    if unmatched:
        advice = tag("p", f"Nothing in your history has {unmatched[-1]}.", id="mistake")
    return tag("div.card.empty", tag("h2", "No responses match"), advice)


def _values(visit: Visit, key: str) -> list[str]:
    rows = visit.at_list_price().ask("usage", by=[key], top=_MOST_VALUES).result.usage.rows
    values = [row.key[0] for row in rows]
    return [one or KEYS[key].absent for one in values] if any(values) else []


def _presets(visit: Visit) -> Markup:
    address, today = visit.address, visit.today()
    week = period_start("week", today, visit.asker.workspace.config().first_weekday)
    month, last_month = f"{today:%Y-%m}", f"{today.replace(day=1) - timedelta(1):%Y-%m}"
    presets = {
        "Today": ("today", ""),
        "7 days": ("7d", ""),
        "30 days": ("30d", ""),
        "Last week": (str(week - timedelta(7)), str(week - timedelta(1))),
        "This month": (month, month),
        "Last month": (last_month, last_month),
        "All": (ALL_TIME, ""),
    }
    chosen = address.get("since", ALL_TIME), address.get("until")
    links = (
        tag(
            "a",
            words,
            href=str(address.changed(since=since, until=until)),
            aria_current="true" if (since, until) == chosen else None,
        )
        for words, (since, until) in presets.items()
    )
    return tag("nav.segments", links, aria_label="Period")


def _dates(visit: Visit) -> Markup:
    fields = (
        controls.labelled(
            words, tag("input", type="date", name=name, value=str(day) if day else None, **_DATES)
        )
        for words, name, day in zip(("From", "Through"), PERIOD, _days(visit), strict=True)
    )
    return controls.form("dates", fields)


def _days(visit: Visit) -> Iterator[date | None]:
    """The first day and the last, however the address names them, each read by itself."""
    given, zone, now = visit.address.scope(), visit.address.zone(), visit.asker.workspace.clock()
    for since, until in (given.get("since"), None), (None, given.get("until")):
        day = None
        with suppress(TokenbookError):
            if span := typed_span(since, until, zone, now):
                day = moment(span.start if since else span.end - 1, zone).date()
        yield day


def _new_filter() -> Markup:
    field = tag("input", type="text", name="where", list="filters", placeholder="project=shop")
    keys = (tag("option", value=f"{key}=") for key in KEYS)
    return controls.form(
        "new-filter",
        controls.labelled("Add a filter", field),
        tag("button.button", "Add", type="submit"),
        tag("datalist", keys, id="filters", data_from=VALUES_PATH, data_of_reader=""),
    )


def _chips(address: Address) -> Markup:
    """Each filter, as a link that takes it away."""
    chips = []
    for pair, key, value in address.filters(with_others=True):
        if key in ("project", "directory"):
            value = "".join(path_parts(value.removesuffix(ALONE))[-1:])
        chips.append(
            tag(
                "a.chip",
                [tag("span.note", key), " ", value or "(none)"],
                href=str(address.without(pair)),
                title=f"Remove the filter {pair[1]}",
                data_identity="=".join(pair),
            )
        )
    return tag("div.chips", chips)

"""Reads `config.toml`. docs/settings.md describes each key."""

import re
from collections import defaultdict
from decimal import Decimal
from typing import Any

from tokenbook.core.budgets import CALENDAR
from tokenbook.core.errors import TokenbookError
from tokenbook.core.toml import read_toml
from tokenbook.engine.config import values
from tokenbook.engine.config.records import (
    ANY_MONTH,
    BUDGET_SUBJECTS,
    USD,
    WEEKDAYS,
    Config,
    Group,
    Plan,
    SpendingLimit,
)
from tokenbook.engine.config.values import Mistake, shown
from tokenbook.sources.registry import SOURCES

_FIRST_KEYS = ("currency", "discount", "week_starts")
_TABLES = ("rates", "groups", "people", "plan", "budgets")
_MOST_MARKUP = 10_000  # percent
_MONTH = re.compile(r"(\d{4})[-/.]?(0?[1-9]|1[0-2])")
_ABSOLUTE = re.compile(r"[\\/]|[A-Za-z]:(?:[\\/]|$)")


def read_config(path: str, home: str) -> Config:
    try:
        return _config(read_toml(path, Decimal), home)
    except (ValueError, OSError) as error:
        raise TokenbookError(f"{path}: {error}") from error


def _config(document: dict[str, Any], home: str) -> Config:
    given = values.table("", document, (*_FIRST_KEYS, *_TABLES))
    _check_places(given)
    named_groups = values.named_table("groups", given.get("groups", {}))
    groups = tuple(_group(name, one, home) for name, one in named_groups.items())
    weekday = values.choice("week_starts", given.get("week_starts", WEEKDAYS[0]), WEEKDAYS)
    config = Config(
        values.currency("currency", given["currency"]) if "currency" in given else None,
        values.percentage("discount", given["discount"], 100) if "discount" in given else None,
        WEEKDAYS.index(weekday),
        _rates(given.get("rates", {})),
        groups,
        _people(given.get("people", {})),
        _plan(given["plan"]) if "plan" in given else None,
        _budgets(given.get("budgets", []), groups),
    )
    used = {"currency": config.currency} | {f"groups.{g.name}.currency": g.currency for g in groups}
    for key, code in used.items():
        if code and code != USD and not config.rates.get(code):
            fix = f"Under [rates], add {code} = the amount that one dollar buys."
            raise Mistake(key, f"is {code}, but rates.{code} is missing. {fix}")
    return config


def _check_places(given: dict[str, Any]) -> None:
    """In TOML, a line that is added at the end of the file belongs to the last table."""
    for section in ("rates", "people", "plan", "groups"):
        for name in given[section] if isinstance(given.get(section), dict) else ():
            if name.lower() in _FIRST_KEYS:
                problem = "is in the wrong place. Move it above the first line in [brackets]."
                raise Mistake(f"{section}.{name}", problem)


def _rates(given: object) -> dict[str, dict[str, Decimal]]:
    """Months may stand under a currency, or currencies under a month."""
    rates: dict[str, dict[str, Decimal]] = defaultdict(dict)
    for outer, value in values.named_table("rates", given).items():
        is_table = isinstance(value, dict)
        for inner, rate in (value if is_table else {ANY_MONTH: value}).items():
            key = f"rates.{outer}.{inner}" if is_table else f"rates.{outer}"
            typed_month, code = (outer, inner) if outer[:1].isdigit() else (inner, outer)
            if isinstance(rate, dict) or (outer[:1].isdigit() and not is_table):
                raise Mistake(key, 'is not a rate. Write EUR = 0.92, or EUR."2026-11" = 0.92.')
            code, month = values.currency(key, code), _month(key, typed_month)
            if month in rates[code]:
                raise Mistake(key, "gives the same rate a second time. Keep one.")
            rates[code][month] = values.positive(key, rate, "0.92")
            if code == USD and rates[code][month] != 1:
                raise Mistake(key, "must be 1: a rate is what one dollar buys. Remove it.")
    return dict(rates)


def _month(key: str, typed: str) -> str:
    if typed.lower() == ANY_MONTH:
        return ANY_MONTH
    if not (found := _MONTH.fullmatch(typed.strip())):
        raise Mistake(key, f'is not a month. Write it as "2026-11", or write {ANY_MONTH}.')
    return f"{found[1]}-{found[2]:0>2}"


def _group(name: str, value: object, home: str) -> Group:
    key = f"groups.{name}"
    given = values.table(key, value, ("paths", "globs", "repos", "markup", "currency"))
    paths = tuple(
        _path(f"{key}.{field}", one, home)
        for field in ("paths", "globs")
        for one in values.texts(f"{key}.{field}", given.get(field, []))
    )
    repos = tuple(
        _repo(f"{key}.repos", one) for one in values.texts(f"{key}.repos", given.get("repos", []))
    )
    if not (paths or repos):
        raise Mistake(key, 'matches nothing. Add paths = ["~/folder"] or repos = ["owner/name"].')
    markup, currency = given.get("markup"), given.get("currency")
    return Group(
        values.text("groups", name),
        paths,
        repos,
        None if markup is None else values.percentage(f"{key}.markup", markup, _MOST_MARKUP),
        None if currency is None else values.currency(f"{key}.currency", currency),
    )


def _path(key: str, typed: str, home: str) -> str:
    if typed == "~" or typed.startswith(("~/", "~\\")):
        return home + typed[1:].replace("\\", "/")
    if typed.startswith("*"):
        return f"**/{typed}"
    if not _ABSOLUTE.match(typed):
        fix = f"Write the whole path, or start with ~/, or with **/ for any folder called {typed}."
        raise Mistake(key, f"has {shown(typed)}, which does not say where it starts. {fix}")
    return typed


def _repo(key: str, typed: str) -> str:
    name = typed.lower().strip("/").removesuffix(".git")
    if ":" in name or "@" in name:  # not shown, since an address may hold a token
        raise Mistake(key, 'has a whole address. Write only the "owner/name" at its end.')
    if "/" not in name:
        raise Mistake(key, f'has {shown(typed)}. Write "owner/name", or "owner/*" for all.')
    return name


def _people(given: object) -> dict[str, tuple[str, ...]]:
    people = {
        values.text("people", name): values.texts(f"people.{name}", one)
        for name, one in values.named_table("people", given).items()
    }
    owners: dict[str, str] = {}
    for name, machines in people.items():
        for machine in machines:
            if (owner := owners.setdefault(machine.casefold(), name)) != name:
                problem = f"has {shown(machine)}, and so has people.{owner}. Keep it in one."
                raise Mistake(f"people.{name}", problem)
    return people


def _plan(value: object) -> Plan:
    given = values.table("plan", value, ("usd_per_month", "renews_on", "source"))
    if "usd_per_month" not in given:
        raise Mistake("plan.usd_per_month", "is missing. Add the fee, as in usd_per_month = 200.")
    day = given.get("renews_on", 1)
    if not (found := re.fullmatch(r"0?([1-9]|[12]\d|3[01])(?:st|nd|rd|th)?", str(day).strip())):
        raise Mistake("plan.renews_on", f"is {shown(day)}. Write a day of the month, from 1 to 31.")
    return Plan(
        values.positive("plan.usd_per_month", given["usd_per_month"], "200"),
        int(found[1]),
        values.choice("plan.source", given["source"], SOURCES) if "source" in given else "",
    )


def _budgets(given: object, groups: tuple[Group, ...]) -> tuple[SpendingLimit, ...]:
    listed = given if isinstance(given, list) else [given]
    return tuple(
        limit for n, one in enumerate(listed, 1) for limit in _limits(f"budgets[{n}]", one, groups)
    )


def _limits(key: str, value: object, groups: tuple[Group, ...]) -> list[SpendingLimit]:
    amounts = {f"usd_per_{period}": period for period in CALENDAR}
    if not isinstance(value, dict):
        raise Mistake(key, "must be a table. Write [[budgets]] on a line, and its keys below that.")
    given = values.table(key, value, (*amounts, *BUDGET_SUBJECTS))
    where = {of: values.text(f"{key}.{of}", given[of]) for of in BUDGET_SUBJECTS if of in given}
    names = [group.name for group in groups]
    if "group" in where and where["group"].casefold() not in map(str.casefold, names):
        fix = f"Write one of: {', '.join(names)}." if names else "Add it under [groups.NAME]."
        raise Mistake(
            f"{key}.group", f"is {shown(where['group'])}, but there is no such group. {fix}"
        )
    if "repo" in where:
        where["repo"] = _repo(f"{key}.repo", where["repo"])
    if not given.keys() & amounts:
        raise Mistake(key, f"has no amount. Add one of: {', '.join(amounts)}.")
    return [
        SpendingLimit(period, values.positive(f"{key}.{name}", given[name], "50"), where)
        for name, period in amounts.items()
        if name in given
    ]

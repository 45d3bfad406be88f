"""Reads prices from TOML: the user's `prices.toml`, and the tables in `written`."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise
from math import inf
from typing import Any, TypeVar

import msgspec

from tokenbook.core.errors import TokenbookError
from tokenbook.core.toml import lower_keys, read_toml
from tokenbook.pricing.model_ids import parse_id
from tokenbook.pricing.rates import Dated, Price, Rates, WebSearch
from tokenbook.pricing.shipped import PriceFile, written
from tokenbook.pricing.table import PriceTable
from tokenbook.pricing.times import instant

_Entry = TypeVar("_Entry", bound=Dated)


def read_user_prices(path: str) -> PriceFile:
    return read_prices(path, _inherited)


def read_prices(path: str, defaults_of: Callable[[str], dict[str, Any]]) -> PriceFile:
    """`defaults_of` gives the values that a model's entries may leave out."""
    try:
        document = _tidied(read_toml(path, _decimal))
        if unknown := sorted(document.keys() - {"models", "web_search"}):
            raise ValueError(f'unknown key `{unknown[0]}`; a model goes under [models."its-id"]')
        source = {"source": os.path.basename(path)}
        fees = _entries("web_search", document.get("web_search", []), source, WebSearch)
        listed = document.get("models", {})
        if not isinstance(listed, dict):
            raise ValueError('write each model as a table, [models."its-id"]')
        own: defaultdict[str, list[Price]] = defaultdict(list)
        for name, given in listed.items():
            defaults = defaults_of(name.strip()) | source
            prices = _entries(f'models."{name}"', given, defaults, Price)
            ids = (name, *(alias for price in prices for alias in price.aliases))
            for alias in dict.fromkeys(one.strip().lower() for one in ids):
                own[alias] += prices
        models = {
            name: _latest_first(f'models."{name}"', prices)
            for name, prices in own.items()
            if prices
        }
        fees = _latest_first("web_search", fees)
    except ValueError as error:
        raise TokenbookError(f"{path}: {error}") from error
    return PriceFile(models, fees)


def _decimal(text: str) -> Decimal:
    return Decimal(text) or Decimal(0)  # -0.0 would show as a negative price


def _tidied(value: Any) -> Any:
    """With keys in lower case, and dates as instants."""
    if isinstance(value, list):
        return [_tidied(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _as_instant(item) if key in ("from", "before") else _tidied(item)
        for key, item in lower_keys(value).items()
    }


def _as_instant(value: Any) -> Any:
    """Anything that is no date is left for the check of its type."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    return instant(value) if isinstance(value, date) else value


def _inherited(model: str) -> dict[str, Any]:
    """What an override leaves out keeps the model's latest shipped value."""
    parsed = parse_id(model)
    listed = PriceTable(PriceFile()).listed(parsed.bare)
    shipped = next((one for one in listed if one.applies(date.max) and not one.hours), None)
    if shipped is None:
        return {}
    if parsed.speed:
        rates = PriceTable(PriceFile()).rates(parsed.bare, date.max)
        return rates._asdict() if rates else {}
    fields: dict[str, Any] = msgspec.to_builtins(shipped, builtin_types=(Decimal, date, datetime))
    if parsed.name not in written(shipped.provider).models:
        # An import may add tiers or limits, which must not change a price that the user gave.
        return {kind: fields[kind] for kind in Rates._fields}
    return fields | {"from": None, "before": None, "aliases": (), "provider": ""}


def _entries(where: str, given: Any, defaults: dict[str, Any], kind: type[_Entry]) -> list[_Entry]:
    """One table, or an array of dated ones."""
    entries = []
    for table in _tables(where, given):
        try:
            entries.append(msgspec.convert(defaults | table, kind, strict=False))
        except msgspec.ValidationError as error:
            raise ValueError(f"[{where}]: {_explain(error, kind)}") from error
    return entries


def _latest_first(where: str, entries: list[_Entry]) -> list[_Entry]:
    ordered = sorted(entries, key=_precedence, reverse=True)
    if any(_precedence(a) == _precedence(b) and a != b for a, b in pairwise(ordered)):
        raise ValueError(f"[{where}] has two prices for the same days; give one a `from` date")
    return ordered


def _precedence(entry: Dated) -> tuple[float, float, str]:
    """The latest start wins, then the earliest end, then one that has hours."""
    hours = entry.hours if isinstance(entry, Price) else None
    return (
        entry.since.timestamp() if entry.since else -inf,
        -entry.before.timestamp() if entry.before else -inf,
        str(hours or ""),
    )


def _tables(where: str, given: Any) -> Iterator[dict[str, Any]]:
    for table in given if isinstance(given, list) else [given]:
        if not isinstance(table, dict):
            raise ValueError(f"[{where}] must be a table")
        yield table


def _explain(error: msgspec.ValidationError, kind: type[Dated]) -> str:
    message = str(error).replace("`$.", "`")
    if " - at " not in message and "unknown field" in message:
        keys = ", ".join(kind.__struct_encode_fields__)
        return f"{message}; the keys are {keys} (and an id with a dot needs quotes)"
    if " - at " not in message and "missing required" in message and kind is Price:
        return f"{message}; a new model needs all of {', '.join(Rates._fields)}"
    return message

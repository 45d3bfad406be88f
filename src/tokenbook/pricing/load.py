"""Reads the shipped rates and the user's `prices.toml`, which has the same format."""

import os
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import Any, TypeVar

import msgspec

from tokenbook.core.errors import TokenbookError
from tokenbook.core.toml import lower_keys, read_toml
from tokenbook.pricing.model_ids import base_name
from tokenbook.pricing.rates import Dated, Price, Rates, WebSearch
from tokenbook.pricing.table import PriceTable

_SHIPPED = ("rates.toml", "openai.toml", "google.toml")
_Entry = TypeVar("_Entry", bound=Dated)


def load_prices(user_file: str | None = None) -> PriceTable:
    """The shipped table, under the user's entries if that file exists."""
    table = PriceTable({}, [])
    for name in _SHIPPED:
        table = _overlay(os.path.join(os.path.dirname(__file__), name), table)
    return _overlay(user_file, table) if user_file and os.path.exists(user_file) else table


def _overlay(path: str, base: PriceTable) -> PriceTable:
    try:
        document = _lower_keys(read_toml(path, _decimal))
        if unknown := sorted(document.keys() - {"models", "web_search"}):
            raise ValueError(f'unknown key `{unknown[0]}`; a model goes under [models."its-id"]')
        source = {"source": os.path.basename(path)}
        fees = _entries("web_search", document.get("web_search", []), source, WebSearch)
        listed = document.get("models", {})
        if not isinstance(listed, dict):
            raise ValueError('write each model as a table, [models."its-id"]')
        own: defaultdict[str, list[Price]] = defaultdict(list)
        for name, given in listed.items():
            defaults = _inherited(name.strip(), base) | source
            prices = _entries(f'models."{name}"', given, defaults, Price)
            ids = (name, *(alias for price in prices for alias in price.aliases))
            for alias in dict.fromkeys(one.strip().lower() for one in ids):
                own[alias] += prices
        models = base.models | {
            name: _latest_first(f'models."{name}"', prices) + base.models.get(name, [])
            for name, prices in own.items()
            if prices
        }
        fees = _latest_first("web_search", fees)
    except ValueError as error:
        raise TokenbookError(f"{path}: {error}") from error
    return PriceTable(models, fees + base.web_search_fees)


def _decimal(text: str) -> Decimal:
    return Decimal(text) or Decimal(0)  # -0.0 would show as a negative price


def _lower_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_lower_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: _lower_keys(item) for key, item in lower_keys(value).items()}


def _inherited(name: str, base: PriceTable) -> dict[str, Any]:
    """What an override leaves out keeps the model's latest shipped value."""
    shipped = base.price(base_name(name), date.max)
    if shipped is None:
        return {}
    fields: dict[str, Any] = msgspec.to_builtins(shipped, builtin_types=(Decimal, date))
    return fields | {"from": None, "before": None, "aliases": ()}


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


def _precedence(entry: Dated) -> tuple[date, int]:
    return entry.since or date.min, -(entry.before or date.max).toordinal()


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

"""The prices that `prices import` stored. They are read only for a model that has no other."""

import os
from collections import Counter
from functools import cached_property

import msgspec

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.pricing.makers import catalogue
from tokenbook.pricing.model_ids import ModelId, parse_id
from tokenbook.pricing.rates import Price

FILE_NAME = "imported-prices.json"
IMPORT_COMMAND = "curl -sL https://models.dev/api.json | tokenbook prices import -"
MAKER = "*"  # among a model's sellers, a copy of the price of the one that made it

Sellers = dict[str, list[Price]]


def short_id(model: str) -> str:
    """Sellers put different things before one model's id."""
    return parse_id(model).bare.rpartition("/")[2]


class AddedPrices:
    def __init__(self, path: str | None = None) -> None:
        self.path = path
        self._decoded: dict[str, Sellers] = {}

    @property
    def version(self) -> str:
        """Changes with the file."""
        if not (self.path and os.path.exists(self.path)):
            return ""
        found = os.stat(self.path)
        return f"{found.st_mtime_ns:x}{found.st_size:x}"

    def prices(self, model: str, provider: str) -> list[Price]:
        """The price of the seller that the log names, else the maker's, else most sellers'."""
        if not self._stored:
            return []
        parsed = parse_id(model)
        names = [short_id(model)]
        if not parsed.region:  # what a region adds is known only from its own entry
            names.append(parsed.name.rpartition("/")[2])
        offers = [self.sellers(name) for name in names]
        for seller in _likely_sellers(model, provider, parsed):
            if found := next((one[seller] for one in offers if seller in one), None):
                return found
        return _most_sellers(next(filter(None, offers), {}))

    def sellers(self, name: str) -> Sellers:
        if name in self._stored and name not in self._decoded:
            try:
                self._decoded[name] = msgspec.json.decode(self._stored[name], type=Sellers)
            except msgspec.DecodeError as error:
                raise self._damaged(error) from error
        return self._decoded.get(name, {})

    def store(self, offers: dict[str, Sellers]) -> None:
        """Over any earlier price of the same model and seller."""
        assert self.path
        merged = {name: self.sellers(name) | sellers for name, sellers in offers.items()}
        files.replace(self.path, msgspec.json.encode({**self._stored, **merged}))

    @cached_property
    def _stored(self) -> dict[str, msgspec.Raw]:
        if not (self.path and os.path.exists(self.path)):
            return {}
        with open(self.path, "rb") as file:
            try:
                return msgspec.json.decode(file.read(), type=dict[str, msgspec.Raw])
            except msgspec.DecodeError as error:
                raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> TokenbookError:
        return TokenbookError(f"{self.path} is damaged ({error}). Delete it, and import again.")


def _likely_sellers(model: str, provider: str, parsed: ModelId) -> list[str]:
    named = [provider.lower(), *model.lower().split("/")[:-1]]
    makers = [parsed.maker.id] if parsed.maker else []
    return [*map(catalogue().seller_named, named), *makers, MAKER]


def _most_sellers(sellers: Sellers) -> list[Price]:
    """Nothing unless more than half of them ask the same for input and output."""
    asked = {seller: (own[-1].input, own[-1].output) for seller, own in sellers.items()}
    for rates, count in Counter(asked.values()).most_common(1):
        if 2 * count > len(asked):
            alike = [sellers[seller] for seller in sorted(asked) if asked[seller] == rates]
            # One that has no rate for cache reads charges them as input.
            return sorted(alike, key=lambda own: own[-1].cache_read == own[-1].input)[0]
    return []

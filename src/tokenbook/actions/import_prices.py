"""Stores a published price list, for the models that tokenbook has no price for."""

from collections import defaultdict
from datetime import UTC
from typing import BinaryIO, NamedTuple

from msgspec.structs import replace

from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.periods import moment
from tokenbook.engine.book.workspace import Workspace
from tokenbook.pricing.added import MAKER, Sellers, short_id
from tokenbook.pricing.lists import Offer, read_list
from tokenbook.pricing.model_ids import parse_id
from tokenbook.pricing.shipped import listing

MAX_LIST_BYTES = 64 * 2**20  # ten times either list


class Difference(NamedTuple):
    seller: str
    model: str
    rates: str  # ours against the list's


class Imported(NamedTuple):
    source: str
    path: str
    models: int
    unreadable: list[str]
    differences: list[Difference]


def import_prices(workspace: Workspace, file: BinaryIO, name: str) -> Imported:
    """The whole list is stored, since which of our prices are missing changes with time."""
    try:
        if len(data := file.read(MAX_LIST_BYTES + 1)) > MAX_LIST_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_LIST_BYTES >> 20} MB")
        if not data.strip():
            raise ValueError("it is empty")
        found = read_list(data)
    except ValueError as error:
        raise TokenbookError(f"{name}: {error}. Nothing was changed.") from error
    now = moment(workspace.clock(), UTC)
    source = f"{found.name}, imported {now.date()}"
    offers: dict[str, Sellers] = defaultdict(dict)
    differences = {}
    # Of a seller's ids for one model, the plainest wins: the others name a region or a route.
    for offer in sorted(filter(_is_usable, found.offers), key=lambda one: -one.model.count("/")):
        prices = [replace(one, source=source, window=offer.window) for one in offer.prices]
        offers[short_id(offer.model)][offer.seller] = prices
        parsed = parse_id(offer.model)
        shipped, _ = listing([offer.seller], [parsed.bare]) or ([], None)
        if len(offer.prices) == 1:  # a list without hours has the price of the other hours
            shipped = [one for one in shipped if not one.hours]
        ours = next((one for one in shipped if one.applies(now)), None)
        if ours and (rates := offer.difference(ours, now)):
            differences[offer.seller, parsed.bare] = Difference(offer.seller, parsed.bare, rates)
    for offer in found.offers:
        if offer.maker in (sellers := offers.get(short_id(offer.model), {})):
            sellers[MAKER] = sellers[offer.maker]
    added = workspace.prices().added
    added.store(offers)
    return Imported(
        found.name, added.path or "", len(offers), found.unreadable, sorted(differences.values())
    )


def _is_usable(offer: Offer) -> bool:
    """Alibaba discounts cache reads, so pricing them as input would be wrong."""
    return offer.has_cache_rate or offer.seller != "alibaba"

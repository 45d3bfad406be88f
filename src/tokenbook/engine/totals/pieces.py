"""The responses that a book covers, priced, in pieces that one set of rates covers each.

Within a piece the cost is linear in the tokens, so pricing its sums gives exactly the sum of
its responses' prices.
"""

from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import WRITE_SURCHARGE, Measures, total
from tokenbook.engine.book.pricer import Price, Pricer, billed
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.filters import chosen_threads, other_filters
from tokenbook.engine.totals.missing import placed, unplaced
from tokenbook.engine.totals.summing import sums_for
from tokenbook.ledger.read.omissions import Missing
from tokenbook.ledger.read.sums import Sums
from tokenbook.model.bounds import NANO
from tokenbook.model.records import Tariff
from tokenbook.pricing.table import SPEEDS
from tokenbook.sources.registry import SOURCES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenbook.engine.totals.billing import Biller

WEB_SEARCH = "web search"
_ZERO = Decimal(0)
_NONE: frozenset[tuple[str, str]] = frozenset()


class Piece(Struct, frozen=True, gc=False):
    sums: Sums
    tariff: Tariff
    price: Price | None
    measures: Measures


def priced_pieces(book: Book, keys: Collection[str] = ()) -> list[Piece]:
    """Cut finely enough to be grouped by any of these keys."""
    return [*response_pieces(book, keys), *missing_pieces(book, keys)]


def response_pieces(book: Book, keys: Collection[str] = ()) -> list[Piece]:
    """Without what the logs lack, which takes longer to find and adds no cost."""
    biller = biller_of(book)
    found = response_sums(book, (*keys, *(biller.keys if biller else ())))
    return list(_priced(book, found, biller))


def response_sums(book: Book, keys: Collection[str]) -> list[Sums]:
    """Those of the pieces, for what needs no prices."""
    threads, keeps = chosen_threads(book), other_filters(book)
    filtered = [KEYS[key] for key in book.query.where if not KEYS[key].has]
    used = [*(KEYS[key] for key in keys), *filtered]
    found = sums_for(book, used, threads)
    if any("thread" in key.columns(book) for key in used):
        book.threads.load({sums.thread for sums in found})
    return list(filter(keeps, found))


def missing_pieces(book: Book, keys: Collection[str] = ()) -> list[Piece]:
    """They have no responses. Each marks the figures of whatever it is added to as lower bounds."""
    pieces, pricer = [], book.pricer
    for one, sums in placed(book, keys):
        tariff, measures = book.tariffs[sums.tariff], _lacking([one])
        pieces.append(
            Piece(sums, tariff, pricer.tiers(tariff, pricer.era(sums.time)).base, measures)
        )
    return pieces


def beside_pieces(book: Book) -> list[Measures]:
    """What a total lacks that no piece can carry, since its session has no response."""
    return [_lacking(found)] if (found := unplaced(book)) else []


def missing_work(book: Book) -> Measures:
    """Only the book's omissions, for a report that does not add its responses up by pieces."""
    return total(
        [Measures(), *(piece.measures for piece in missing_pieces(book)), *beside_pieces(book)]
    )


def _lacking(missing: Iterable[Missing]) -> Measures:
    return Measures(
        omissions=frozenset((one.reason, f"{one.session} {one.key}") for one in missing)
    )


def added(pieces: Iterable[Piece]) -> Measures:
    return total(piece.measures for piece in pieces)


def biller_of(book: Book) -> "Biller | None":
    """None without money settings."""
    if not (book.may_bill and book.config.bills):
        return None
    from tokenbook.engine.totals.billing import Biller

    return book.once(Biller, lambda: Biller(book))


def no_responses(book: Book) -> Measures:
    """Its bill is in the currency of the group that was asked for, if there is one."""
    if not (biller := biller_of(book)):
        return Measures()
    asked = book.unredacted.query.where.get("group")
    group = next((one for one in book.config.groups if asked == (one.name,)), None)
    return Measures(bill=biller.nothing(group))


def _priced(book: Book, found: Iterable[Sums], biller: "Biller | None") -> Iterator[Piece]:
    pricer, tariffs = book.pricer, book.tariffs
    tiers_of = cache(lambda tariff, era: pricer.tiers(tariffs[tariff], era))

    @cache
    def not_logged(root: int, labels: int, tariff: int) -> frozenset[str]:
        source = SOURCES[book.view.roots[root].source]
        known = book.labels.get(labels) if source.logged_since else None
        return source.not_logged_by(known.client_version if known else "", tariffs[tariff])

    for sums in found:
        tiers = tiers_of(sums.tariff, pricer.era(sums.time))
        tariff = tariffs[sums.tariff]
        price = tiers.long if sums.over_threshold else tiers.base
        usd = pricer.exact_cost(sums, price) if price else _ZERO
        unlogged = not_logged(sums.root, sums.labels, sums.tariff)
        is_short = price and "cache_write" in unlogged and price.write_5m > price.input
        measures = Measures(
            responses=sums.responses,
            input_tokens=sums.input,
            output_tokens=sums.output,
            cache_write_tokens=sums.cache_write,
            cache_read_tokens=sums.cache_read,
            cache_write_1h_tokens=sums.cache_write_1h,
            web_searches=sums.web_searches,
            unpriced_responses=0 if price else sums.responses,
            unfinished_responses=sums.responses - sums.finished,
            priced_usd=usd,
            logged_usd=_ZERO if price else Decimal(sums.logged_nanousd) / NANO,
            not_logged=unlogged,
            omissions=frozenset({(WRITE_SURCHARGE, tariff.model)}) if is_short else _NONE,
            price_gaps=_NONE if price else _gaps(pricer, tariff, sums),
            sellers=frozenset({(tariff.model, price.seller)}) if price and price.seller else _NONE,
            bill=biller.bill(sums, usd) if biller else None,
        )
        yield Piece(sums, tariff, price, measures)


def _gaps(pricer: Pricer, tariff: Tariff, sums: Sums) -> frozenset[tuple[str, str]]:
    tiers = pricer.tiers(tariff, sums.time)
    if tiers.base:
        tier = f" in the service tier {tariff.speed}" if tariff.speed not in SPEEDS else ""
        return frozenset({(tariff.model, f"with prompts over {tiers.threshold:,} tokens{tier}")})
    if pricer.tiers(replace(tariff, speed=""), sums.time).base:
        return frozenset({(tariff.model, f"in the service tier {tariff.speed}")})
    return _NONE


def cost_by_kind(pieces: Iterable[Piece]) -> dict[str, float]:
    """What each kind of token cost, and web searches if any did, over the priced responses."""
    kinds = ("input", "cache write", "cache write", "cache read", "output")
    costs = dict.fromkeys(kinds, Decimal(0))
    fees = _ZERO
    for piece in pieces:
        rates = piece.price.rates if piece.price else ()
        listed = [
            count * rate / 10**6 for count, rate in zip(billed(piece.sums), rates, strict=False)
        ]
        scale = Decimal(1)
        if piece.price and piece.price.is_billed:  # shared out as the list price is
            scale = piece.measures.priced_usd / sum(listed) if any(listed) else _ZERO
        else:
            fees += piece.measures.priced_usd - sum(listed)
        for kind, cost in zip(kinds, listed, strict=False):
            costs[kind] += cost * scale
    if fees:
        costs[WEB_SEARCH] = fees
    return {kind: float(cost) for kind, cost in costs.items()}

"""A saved counter, model by model."""

from collections.abc import Iterator
from datetime import UTC
from operator import add, sub

import msgspec

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import moment
from tokenbook.model.counters import ModelUsage
from tokenbook.model.records import Counter
from tokenbook.pricing.model_ids import base_name
from tokenbook.pricing.table import Billed

NOTHING = Billed(0, 0, 0, 0, 0)


def guessed_models(book: Book, saved: Counter, used: set[str]) -> set[str]:
    """The counter says that it guessed a price, but not whose. `used` are the responses' models."""
    if not saved.has_unknown_model:
        return set()
    day = moment(saved.time or book.now, UTC).date()
    models = {model for model, _, _ in _models_of(saved)} or used
    strange = {
        one for one in models if book.prices.is_foreign(one) or not book.prices.price(one, day)
    }
    return strange or models


def counted_by_model(saved: Counter, before: Counter | None) -> dict[str, tuple[Billed, float]]:
    """The tokens and the cost of each model, less those that the run began with."""
    totals: dict[str, tuple[Billed, float]] = {}
    for counter, operation in ((saved, add), (before, sub)):
        for model, tokens, cost in _models_of(counter) if counter else ():
            so_far, spent = totals.get(model, (NOTHING, 0.0))
            totals[model] = Billed._make(map(operation, so_far, tokens)), operation(spent, cost)
    return {model: pair for model, pair in totals.items() if any(pair[0]) or abs(pair[1]) > 1e-9}


def _models_of(counter: Counter) -> Iterator[tuple[str, Billed, float]]:
    for model, use in msgspec.json.decode(counter.models, type=dict[str, ModelUsage]).items():
        if use.cost_usd is not None:
            hour = use.cache_creation_ephemeral1h_input_tokens or 0
            writes = ((use.cache_creation_input_tokens or 0) - hour, hour)
            rest = (use.cache_read_input_tokens, use.output_tokens, use.web_search_requests)
            yield (
                base_name(model),
                Billed(use.input_tokens or 0, *writes, *(n or 0 for n in rest)),
                use.cost_usd,
            )

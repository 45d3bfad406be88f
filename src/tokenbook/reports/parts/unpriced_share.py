"""What reports say of missing prices, and of whose prices they used."""

from tokenbook.engine.book.measures import Measures
from tokenbook.model.records import BILLED
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import say
from tokenbook.pricing.added import IMPORT_COMMAND
from tokenbook.pricing.table import FREE, LOCAL

# As a note or a detail of its own, it fits 80 columns unwrapped, and so can be copied.
IMPORT_HINT = f"For prices: {IMPORT_COMMAND}"
_NOT_SOLD = {
    LOCAL: "Run locally, and so free: {}.",
    FREE: "Offered free by its provider: {}.",
    BILLED: "The cost is the one that the agent logged, and is not worked out from tokens: {}.",
}


def is_mostly_unpriced(unpriced: int, responses: int) -> bool:
    return 2 * unpriced > responses


def ranks_by_tokens(measures: Measures) -> bool:
    """Otherwise a ranking by cost would be of the few responses that have one."""
    return is_mostly_unpriced(measures.unpriced_responses, measures.responses)


def unpriced_lead(unpriced: int, responses: int, ranked: str = "") -> list[Finding]:
    """The finding to begin with in that case. `ranked` names what is then ranked by tokens."""
    if not is_mostly_unpriced(unpriced, responses):
        return []
    counts = cells.count(unpriced), cells.count(responses)
    ranking = f", and {ranked} are ranked by tokens" if ranked else ""
    return [
        Finding(
            say(
                "There is no price for {} of {} responses. Costs leave them out{}.",
                *counts,
                ranking,
            ),
            IMPORT_HINT,
        )
    ]


def seller_notes(measures: Measures) -> list[str]:
    sellers = sorted(measures.sellers)
    notes = [
        note.format(", ".join(models))
        for kind, note in _NOT_SOLD.items()
        if (models := [model for model, seller in sellers if seller == kind])
    ]
    if sold := [f"{model} at {seller}" for model, seller in sellers if seller not in _NOT_SOLD]:
        notes.append(f"Prices differ between providers. Those used here: {', '.join(sold)}.")
    return notes

"""When most responses have no price, a ranking by cost would be of the few that have one."""

from tokenbook.engine.book.measures import Measures
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import say


def is_mostly_unpriced(unpriced: int, responses: int) -> bool:
    return 2 * unpriced > responses


def ranks_by_tokens(measures: Measures) -> bool:
    return is_mostly_unpriced(measures.unpriced_responses, measures.responses)


def unpriced_lead(unpriced: int, responses: int, ranked: str = "") -> list[Finding]:
    """The finding to begin with in that case. `ranked` names what is then ranked by tokens."""
    if not is_mostly_unpriced(unpriced, responses):
        return []
    counts = cells.count(unpriced), cells.count(responses)
    ranking = f", and {ranked} are ranked by tokens" if ranked else ""
    return [
        Finding(
            say("There is no price for {} of {} responses.", *counts),
            f"Costs leave them out{ranking}. To add rates, see: tokenbook prices",
        )
    ]

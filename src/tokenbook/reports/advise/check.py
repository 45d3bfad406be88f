"""How a kind of advice looks at the sessions before and after its change was made."""

from collections.abc import Sequence
from math import sqrt

from msgspec import Struct

from tokenbook.agent_settings.applied import Applied
from tokenbook.analysis.conversation.steps import Step, cost_of
from tokenbook.analysis.replay.changes import Changes
from tokenbook.engine.book.book import Book

_DEVIATIONS = 1.645  # one side of a normal distribution, at 95%


class Sample(Struct, array_like=True):
    """One session's figures. It is stored."""

    began: int
    amount: float = 0  # of the quantity that the change aims at,
    count: int = 0  # over this many requests, results or sessions
    signs_for: int = 0  # that the change was in effect
    signs_against: int = 0
    responses: int = 0  # of its main conversation, like `prompts`
    prompts: int = 0
    reads_again: int = 0  # of files that had been read before a compaction
    least_extra_usd: float = 0  # that it would have cost without the change
    most_extra_usd: float = 0
    usd_a_unit: float = 0  # that it would have cost more, for each 1 added to the mean quantity

    @property
    def shows_effect(self) -> bool:
        return self.signs_for > self.signs_against

    @property
    def has_signs(self) -> bool:
        return bool(self.signs_for or self.signs_against)

    def sign(self, is_for: object) -> None:
        if is_for:
            self.signs_for += 1
        else:
            self.signs_against += 1

    def add(self, amount: float | None) -> None:
        if amount is not None:
            self.amount += amount
            self.count += 1

    def would_add(self, least: float, most: float | None = None) -> None:
        self.least_extra_usd += least
        self.most_extra_usd += least if most is None else most


class Check:
    """By default, its quantity is the cost of a response."""

    quantity, unit, counted = "Cost of a response", "usd", "response"
    effect = ""  # what the logs show where it took effect
    no_effect = ""  # and where it did not
    waits_for = "a session that shows it"
    # Where the logs lack what the change left out, a replay gives each thing that is counted the
    # quantity that was measured before. This says so, and `see` then adds to `usd_a_unit`.
    assumes = ""
    counts_reads = False

    def __init__(self, book: Book, change: Applied) -> None:
        self.book, self.change, self.aim = book, change, change.aim

    def see(self, steps: list[Step], sample: Sample) -> None:
        """One conversation. Only its selected steps count."""
        raise NotImplementedError

    def reverse(self) -> Changes | None:
        """What a replay changes to take it back. Without one, `see` works out the extra cost."""
        return None

    def is_clear(self, before: Sequence[Sample], after: Sequence[Sample]) -> bool:
        """Whether more sessions show it than chance would give, at the share that did before."""
        share = share_showing(before)
        showing, telling = sum(s.shows_effect for s in after), sum(s.has_signs for s in after)
        return showing > share * telling + _DEVIATIONS * sqrt(telling * share * (1 - share))

    def add_cost(self, step: Step, sample: Sample) -> None:
        sample.add(cost_of(self.book, step))


def share_showing(samples: Sequence[Sample]) -> float:
    return sum(one.shows_effect for one in samples) / (sum(one.has_signs for one in samples) or 1)


def selected(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.is_selected]


def carrying_rate(step: Step, held: int) -> float:
    """What a priced request paid for each token of the `held` that it began with."""
    assert step.price
    return step.price.read if 2 * step.request.cache_read > held else step.uncached_rate

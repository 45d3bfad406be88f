"""What a replay finds."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import astuple

from tokenbook.analysis.replay.changes import Changes
from tokenbook.engine.book.measures import Measures


class Costs(Struct, frozen=True, gc=False, array_like=True):
    """Of the priced responses. The two ends differ where the replay had to assume something."""

    recorded_usd: float
    low_usd: float
    high_usd: float

    @property
    def replayed_usd(self) -> float:
        """The middle of the range."""
        return round((self.low_usd + self.high_usd) / 2, 12) if self.is_range else self.low_usd

    @property
    def is_range(self) -> bool:
        return self.low_usd != self.high_usd

    @property
    def saving_usd(self) -> float:
        """Below 0 if the change costs more."""
        return round(self.recorded_usd - self.replayed_usd, 9)

    @property
    def least_saving_usd(self) -> float:
        return round(self.recorded_usd - self.high_usd, 9)

    @property
    def most_saving_usd(self) -> float:
        return round(self.recorded_usd - self.low_usd, 9)


class Kind(Struct, frozen=True):
    """One kind of charge. The replayed figures are the middle of their ranges."""

    kind: str  # input, cache_write_5m, cache_write_1h, cache_read, output or web_searches
    recorded_count: int
    replayed_count: int
    recorded_usd: float
    replayed_usd: float


class Effects(Struct, array_like=True, gc=False):
    """What the changes did to the counted responses, at the hopeful end of the range."""

    moved_responses: int = 0  # to another model
    slowed_responses: int = 0  # out of fast mode
    rebuilds_avoided: int = 0
    rebuilds_added: int = 0
    compactions_added: int = 0
    compactions_avoided: int = 0  # automatic ones, made needless by an added one
    results_capped: int = 0
    lowered_responses: int = 0  # that thought at a higher effort, or at one that is not logged
    over_window: int = 0  # responses too large for the model that they were moved to
    without_new_price: int = 0  # responses that keep their recorded cost for want of a price
    without_lifetime_choice: int = 0  # responses whose model does not offer the lifetime
    cannot_compact: int = 0  # responses whose start-up load and summary alone reach the point
    assumed_start_ups: int = 0  # conversations that go on from one that was never seen
    trimmed_to_nothing: int = 0  # conversations whose start-up load is no larger than the trim


class Summary(Struct, frozen=True):
    """What a compaction leaves in the context after the start-up load."""

    tokens: int
    output: int  # that the compaction call writes
    compactions: int = 0  # the user's own that this was taken from; 0 for the default


class RuleCheck(Struct, array_like=True, gc=False):
    """How the cache rule did on the responses that follow a cached one in their thread."""

    hits_predicted: int = 0
    misses_predicted: int = 0
    unexpected_hits: int = 0
    unexpected_misses: int = 0

    @property
    def right(self) -> int:
        return self.hits_predicted + self.misses_predicted

    @property
    def responses(self) -> int:
        return self.right + self.unexpected_hits + self.unexpected_misses

    @property
    def accuracy(self) -> float | None:
        return self.right / self.responses if self.responses else None


class History(Struct, array_like=True, gc=False):
    """The counted responses, which are the same for every replay of one pass."""

    responses: int = 0
    unpriced_responses: int = 0  # they are in neither cost
    unfinished_responses: int = 0  # their output is a lower bound in both
    unlogged_compactions: int = 0  # recorded compactions whose call is not in the log
    omissions: int = 0  # work that the logs show without its usage
    rule: RuleCheck = field(default_factory=RuleCheck)

    @property
    def is_priced(self) -> bool:
        """False if no cost is known, because no response has a price."""
        return self._measures().cost_usd is not None

    @property
    def is_lower_bound(self) -> bool:
        return self._measures().is_lower_bound or bool(self.omissions)

    def _measures(self) -> Measures:
        return Measures(
            self.responses,
            unpriced_responses=self.unpriced_responses,
            unfinished_responses=self.unfinished_responses,
        )


_Counts = TypeVar("_Counts", bound=Struct)


def summed(nothing: _Counts, parts: Sequence[_Counts]) -> _Counts:
    """Field by field, of `Effects` or `History`."""
    columns = zip(*map(astuple, (nothing, *parts)), strict=True)
    return type(nothing)(
        *(summed(one[0], one[1:]) if isinstance(one[0], Struct) else sum(one) for one in columns)
    )


class Replay(Struct, frozen=True):
    changes: Changes
    costs: Costs
    kinds: list[Kind]
    sessions: dict[str, Costs]  # only those whose cost changes, like `prompts`
    prompts: dict[tuple[str, str], Costs]  # by session and prompt id, which is "" if unknown
    effects: Effects
    history: History
    summary: Summary | None  # with `compact_at`

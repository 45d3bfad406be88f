"""One model's prices for a stretch of time."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, field
from msgspec.structs import astuple

from tokenbook.pricing.times import Hours, instant

_MAX_AMOUNT = 1_000_000
Tokens = Annotated[int, Meta(gt=0, le=10**12)]


class Rates(NamedTuple):
    """Dollars per million tokens."""

    input: Decimal
    cache_write_5m: Decimal
    cache_write_1h: Decimal
    cache_read: Decimal
    output: Decimal

    def times(self, prompt_factor: Decimal, output_factor: Decimal) -> "Rates":
        return Rates._make(
            [*(rate * prompt_factor for rate in self[:-1]), self.output * output_factor]
        )


class Dated(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    since: datetime | None = field(default=None, name="from")
    before: datetime | None = None

    def __post_init__(self) -> None:
        if self.since and self.before and self.since >= self.before:
            raise ValueError("`from` must be earlier than `before`")
        for value in astuple(self):
            if isinstance(value, Decimal) and not (value.is_finite() and 0 <= value <= _MAX_AMOUNT):
                raise ValueError(f"{value} is not a number from 0 to {_MAX_AMOUNT:,}")

    def applies(self, when: date) -> bool:
        at = instant(when)
        return (self.since is None or self.since <= at) and (
            self.before is None or at < self.before
        )


class LongPrompt(Dated, frozen=True):
    """Above `over` prompt tokens, the whole request is repriced."""

    over: Tokens
    input_multiplier: Decimal  # cache writes and reads too
    output_multiplier: Decimal


class Fast(Dated, frozen=True):
    multiplier: Decimal


class ServiceTier(Dated, frozen=True):
    multiplier: Decimal
    long_prompts: bool = True  # whether it is known to apply on top of `long_prompt`


class WebSearch(Dated, frozen=True):
    per_thousand: Decimal
    source: str = ""


class Price(Dated, frozen=True):
    input: Decimal
    cache_write_5m: Decimal
    cache_write_1h: Decimal
    cache_read: Decimal
    output: Decimal
    hours: Hours | None = None  # it applies only then
    aliases: tuple[str, ...] = ()
    long_prompt: LongPrompt | None = None
    fast: Fast | None = None
    service_tiers: dict[str, ServiceTier] = {}
    us_multiplier: Decimal = Decimal(1)
    regional_multiplier: Decimal = Decimal(1)
    window: Tokens | None = None  # what Claude Code gives the model by default
    extended_window: Tokens | None = None
    priced_up_to: Tokens | None = None  # a larger prompt has no known price
    provider: str = ""  # whose price it is
    source: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.priced_up_to and self.long_prompt:
            raise ValueError("give `long_prompt` or `priced_up_to`, not both")

    def applies(self, when: date) -> bool:
        return super().applies(when) and (not self.hours or self.hours.include(instant(when)))

    @property
    def base_rates(self) -> Rates:
        return Rates(
            self.input, self.cache_write_5m, self.cache_write_1h, self.cache_read, self.output
        )

    def rates(self, when: date, prompt: int = 0, fast: bool = False) -> Rates:
        """The rates for one request, whose input, cache writes and reads add up to `prompt`."""
        rates = self.base_rates
        if tier := self._long_prompt(when, prompt):
            rates = rates.times(tier.input_multiplier, tier.output_multiplier)
        if fast and self.fast and self.fast.applies(when):
            rates = rates.times(self.fast.multiplier, self.fast.multiplier)
        return rates

    def tier_multiplier(self, name: str, when: date, prompt: int = 0) -> Decimal | None:
        """None if the price of such a request in that service tier is unknown."""
        tier = self.service_tiers.get(name)
        if (
            tier
            and tier.applies(when)
            and (tier.long_prompts or not self._long_prompt(when, prompt))
        ):
            return tier.multiplier
        return None

    def _long_prompt(self, when: date, prompt: int) -> LongPrompt | None:
        tier = self.long_prompt
        return tier if tier and tier.applies(when) and prompt > tier.over else None

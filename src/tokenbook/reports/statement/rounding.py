"""Rounds amounts so that they add up to their rounded total."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal


def rounded_together(amounts: Sequence[Decimal], decimals: int) -> list[Decimal]:
    """Each moves by less than one unit, and those with the largest remainders go up.

    The total is rounded once, so it is the same however the amounts are divided into lines.
    """
    unit = Decimal(1).scaleb(-decimals)
    rounded = [amount.quantize(unit, ROUND_FLOOR) for amount in amounts]
    total = sum(amounts, Decimal(0)).quantize(unit, ROUND_HALF_UP)
    by_remainder = sorted(range(len(amounts)), key=lambda n: rounded[n] - amounts[n])
    for n in by_remainder[: int((total - sum(rounded)) / unit)]:
        rounded[n] += unit
    return rounded

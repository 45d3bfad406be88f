"""The largest numbers that a log can truthfully hold."""

from typing import Annotated

from msgspec import Meta

MAX_COUNT = 100_000_000  # a hundred times the largest context window
MAX_TOTAL = 10**15
NANO = 10**9
MAX_RESPONSE_USD = 10_000

Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Amount = Annotated[float, Meta(ge=0, le=MAX_TOTAL)]
Total = Annotated[int, Meta(ge=0, le=MAX_TOTAL)]

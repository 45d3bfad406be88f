"""Opens the prices."""

import os

from tokenbook.pricing.shipped import PriceFile
from tokenbook.pricing.table import PriceTable


def load_prices(user_file: str | None = None) -> PriceTable:
    """The shipped prices, under the user's entries if that file exists."""
    if not user_file or not os.path.exists(user_file):
        return PriceTable(PriceFile())
    # Most people have no such file, and need not wait for the TOML parser to load.
    from tokenbook.pricing.price_file import read_user_prices

    return PriceTable(read_user_prices(user_file))

"""Opens the prices."""

import os

from tokenbook.pricing.added import FILE_NAME, AddedPrices
from tokenbook.pricing.shipped import PriceFile
from tokenbook.pricing.table import PriceTable


def load_prices(user_file: str | None = None) -> PriceTable:
    """The shipped prices, under the user's file and over the lists that were imported beside it."""
    added = AddedPrices(user_file and os.path.join(os.path.dirname(user_file), FILE_NAME))
    if not user_file or not os.path.exists(user_file):
        return PriceTable(PriceFile(), added)
    # Most people have no such file, and need not wait for the TOML parser to load.
    from tokenbook.pricing.price_file import read_user_prices

    return PriceTable(read_user_prices(user_file), added)

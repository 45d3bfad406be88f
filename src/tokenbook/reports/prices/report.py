"""`prices` and its public keys."""

from tokenbook.engine.opening.opening import NO_HISTORY
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.pricing.makers import catalogue
from tokenbook.pricing.times import as_written
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import Option
from tokenbook.reports.prices.compute import SORTS, PriceList, compute
from tokenbook.reports.prices.view import view

_MAKERS = [maker.id for maker in catalogue().makers]
_SELLERS = [*_MAKERS, *(one.id for one in catalogue().resellers)]
_RATES = Fields("input", "cache_write_5m", "cache_write_1h", "cache_read", "output")
_HOURS = Fields("utc", "weekdays", "except_on")
_ROW = (
    Fields("model")
    + _RATES.within("rates")
    + Fields(
        "long_prompt_over",
        long_prompt_rates=lambda one: one.long_prompt_rates and _RATES.of(one.long_prompt_rates),
    )
    + Fields("fast_multiplier", service_tier_multipliers="service_tiers")
    + Fields("us_multiplier", "regional_multiplier").within("price")
    + Fields(**{"from": lambda one: as_written(one.price.since)})
    + Fields(before=lambda one: as_written(one.price.before), source="price.source")
    + Fields("maker", provider=lambda one: one.price.provider or None)
    + Fields(by_hour=lambda one: [_HOURS.of(hours) | _RATES.of(own) for hours, own in one.by_hour])
)
_COLUMNS = [
    key
    for key in _ROW.keys
    if key not in ("long_prompt_rates", "service_tier_multipliers", "by_hour")
]


def _data(prices: PriceList) -> Record:
    return {
        "day": prices.day,
        "unit": "USD per million tokens",
        "rows": _ROW.each(prices.models),
        "web_search": Fields("per_thousand", "source").of(prices.web_search),
        "unpriced_models": prices.unpriced,
        "gaps": {model: prices.gaps[model] for model in prices.unpriced},
        "user_file": prices.user_file,
    }


REPORT = Report[PriceList](
    help="The prices in use, and where they come from.\n\n"
    "Give model ids in any spelling that a log may have. With no id, the table has the models"
    " in your history, and JSON and CSV have every model.",
    options=(
        Option("models", "", metavar="[MODEL]...", is_repeatable=True),
        Option("date", "--date", "The prices of this UTC day.", "WHEN", default="today", parse=str),
        Option("maker", "--maker", "Only this maker's models.", "MAKER", choices=_MAKERS),
        Option("provider", "--provider", "The prices of this seller.", "NAME", choices=_SELLERS),
        Option("all", "--all", "Put every model in the table.", kind="switch"),
        *list_options(SORTS),
    ),
    subject=NO_HISTORY,
    compute=compute,
    view=view,
    data=_data,
    sheet=lambda prices: Sheet(_COLUMNS, _ROW.each(prices.models)),
)

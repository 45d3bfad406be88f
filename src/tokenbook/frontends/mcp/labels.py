"""What the less obvious keys of a result mean. A result explains only those that it has."""

from collections.abc import Iterator

from tokenbook.present.data import Record

_MEANINGS = {
    "cost_usd": "dollars at list price",
    "is_lower_bound": "the cost is at least this; missing says what the logs lack",
    "unpriced_responses": "left out of the cost",
    "zone": "context size, from small to too large: Plan, Pricing, Code, Dump, ExDump, Dead",
    "window_basis": "whether the window's size was recorded, or assumed from the model",
    "carried_tokens": "its tokens times the requests that sent it",
    "unitemised_usd": "counted by the agent but missing from its log; in no total",
    "extra_usd": "paid beyond the price of reading the same tokens from the cache",
    "saving_usd": "not measured; basis says if it is a replay or an upper bound",
    "weekly_limit_points": "percentage points of the 7-day limit",
    "runs_out_at": "when the limit is reached at this pace",
    "blocks": "5-hour periods inferred from the logs, not the official windows",
}


def labels_of(result: Record) -> dict[str, str]:
    used = set(_keys_with_a_value(result))
    return {key: meaning for key, meaning in _MEANINGS.items() if key in used}


def _keys_with_a_value(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (key for key, one in value.items() if one)
    if isinstance(value, list | dict):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _keys_with_a_value(one)

"""The shape of `Counter.models`: an agent's own running sums, by model."""

import msgspec

from tokenbook.model.bounds import Amount, Total


class ModelUsage(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    input_tokens: Total | None = None
    output_tokens: Total | None = None
    cache_read_input_tokens: Total | None = None
    cache_creation_input_tokens: Total | None = None
    cache_creation_ephemeral1h_input_tokens: Total | None = None
    web_search_requests: Total | None = None
    cost_usd: Amount | None = msgspec.field(default=None, name="costUSD")

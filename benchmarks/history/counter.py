"""The client's own running cost, which it saves in `cost-state` lines."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

INPUT_USD = {b"opus": 5, b"sonnet": 3, b"haiku": 1}  # for a million; other rates are multiples


class Tokens(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0

    def cost(self, model: bytes) -> float:
        cached = self.cache_read / 10 + 1.25 * self.cache_write_5m + 2 * self.cache_write_1h
        return (self.input + 5 * self.output + cached) * INPUT_USD[model.split(b"-")[1]] / 1e6


@dataclass
class Counter:
    start: int
    usd: float = 0
    api_ms: int = 0
    lines_changed: int = 0
    models: dict[bytes, Tokens] = field(default_factory=dict)

    def add(self, model: bytes, tokens: Tokens) -> None:
        self.usd += tokens.cost(model)
        self.api_ms += 800 + 15 * tokens.output
        self.models[model] = Tokens(*map(int.__add__, self.models.get(model, Tokens()), tokens))

    def inherited(self) -> "Counter":
        return replace(self, models=dict(self.models))

    def line(self, session: str, now: int) -> dict[str, object]:
        return {
            "type": "cost-state",
            "sessionId": session,
            "totalCostUSD": self.usd,
            "totalAPIDuration": self.api_ms,
            "totalAPIDurationWithoutRetries": self.api_ms,
            "totalToolDuration": self.api_ms // 3,
            "totalLinesAdded": self.lines_changed,
            "totalLinesRemoved": self.lines_changed // 2,
            "totalDuration": now - self.start,
            "startTime": self.start,
            "modelUsage": {
                model.decode(): {
                    "inputTokens": used.input,
                    "outputTokens": used.output,
                    "cacheReadInputTokens": used.cache_read,
                    "cacheCreationInputTokens": used.cache_write_5m + used.cache_write_1h,
                    "cacheCreationEphemeral5mInputTokens": used.cache_write_5m,
                    "cacheCreationEphemeral1hInputTokens": used.cache_write_1h,
                    "webSearchRequests": 0,
                    "costUSD": used.cost(model),
                }
                for model, used in self.models.items()
            },
            "hasUnknownModelCost": False,
        }

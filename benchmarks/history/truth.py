"""The exact totals of what was written."""

import time
from collections import Counter

from history.counter import Tokens
from history.thread import Thread

DAY = 86_400_000  # all times are epoch milliseconds
FIELDS = (
    "responses",
    "input",
    "output",
    "cache_write",
    "cache_read",
    "cache_write_5m",
    "cache_write_1h",
)


class Truth:
    def __init__(self) -> None:
        self.totals: dict[tuple[int, bytes], list[int]] = {}
        self.stats = Counter[str]()
        self.hidden_usd = 0.0  # of calls that only the client's counter has

    def add_response(self, t: Thread, used: Tokens) -> None:
        row = self.totals.setdefault((t.now // DAY, t.model), [0] * len(FIELDS))
        short, hour = used.cache_write_5m, used.cache_write_1h
        values = (1, used.input, used.output, short + hour, used.cache_read, short, hour)
        for i, value in enumerate(values):
            row[i] += value

    def add_file(self, t: Thread) -> None:
        self.stats.update(bytes=t.size, files=1, lines=len(t.lines))

    def document(self) -> dict[str, object]:
        total = dict.fromkeys(FIELDS, 0)
        days: dict[str, dict[str, int]] = {}
        models: dict[str, dict[str, int]] = {}
        for (day, model), row in sorted(self.totals.items()):
            date = time.strftime("%Y-%m-%d", time.gmtime(day * 86_400))
            for group in (
                total,
                days.setdefault(date, dict.fromkeys(FIELDS, 0)),
                models.setdefault(model.decode(), dict.fromkeys(FIELDS, 0)),
            ):
                for name, value in zip(FIELDS, row, strict=True):
                    group[name] += value
        return {
            "total": total,
            "days": days,
            "models": models,
            "hidden_usd": round(self.hidden_usd, 6),
            "corpus": self.stats,
        }

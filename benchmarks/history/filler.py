"""Seeded text and ids."""

import bisect
import itertools
import json
import random

_PROSE = """
the a of to in is for self return if else import def class const let value result error config
request cache token path file test index None true null usage message = == -> ( ) { } [ ] : ,
await async data items user session build failed passed 0 1 42
"""
WORDS = _PROSE.split()
ODD = (
    '"quoted"',
    '"key": "value"',
    "C:\\Users\\dev",
    "\\n",
    "\x1b[31mFAIL\x1b[0m",
    "é",
    "→",
    "日本語",
    "✓",
    "🚀",
    "\t",
    "\r",
)
# Transcript text quoted inside a tool result: a trap for substring scanners.
DECOY = '{"type":"assistant","message":{"usage":{"input_tokens":999999,"output_tokens":999999}}}'
BASE62 = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
TO_BASE62 = bytes(BASE62[i % 62] for i in range(256))


class Filler:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        # Text is escaped once, then sliced on line boundaries: this is what makes it fast.
        rows = [self.row() for _ in range(30_000)]
        self.pool = b"".join(rows) * 2
        self.cuts = [0, *itertools.accumulate(map(len, rows + rows))]

    def row(self) -> bytes:
        rng = self.rng
        words = rng.choices(WORDS, k=rng.randrange(2, 16))
        if rng.random() < 0.3:
            words.insert(rng.randrange(len(words)), rng.choice(ODD))
        if rng.random() < 0.001:
            words.append(DECOY)
        text = "    " * rng.randrange(3) + " ".join(words) + "\n"
        return json.dumps(text, ensure_ascii=False)[1:-1].encode()

    def text(self, median: int, sigma: float) -> bytes:
        """JSON-escaped text of log-normal length, at most 1 MB."""
        size = min(int(median * self.rng.lognormvariate(0, sigma)), 1_000_000) + 1
        begin = self.cuts[int(self.rng.random() * 30_000)]
        return self.pool[begin : self.cuts[bisect.bisect_left(self.cuts, begin + size)]]

    def uuid(self) -> bytes:
        h = b"%032x" % self.rng.getrandbits(128)
        return b"%s-%s-4%s-a%s-%s" % (h[:8], h[8:12], h[13:16], h[17:20], h[20:])

    def ident(self, size: int) -> bytes:
        return self.rng.randbytes(size).translate(TO_BASE62)

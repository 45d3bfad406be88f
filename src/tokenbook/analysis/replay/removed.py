"""The parts of a recorded prompt that a replay leaves out."""


class Removed:
    """Spans of token positions, counted from the start of the recorded prompt, in order."""

    def __init__(self) -> None:
        self._spans: list[tuple[int, int]] = []
        self._extra = self._extra_at = 0  # tokens that the recorded prompt lacks, and their place
        self.tokens = 0  # less those
        self.end = 0  # positions from here on all move by `tokens`

    def resize(self, start: int, end: int, tokens: int) -> None:
        """The replay has this many tokens between two positions. Nothing follows them yet."""
        if tokens <= end - start:
            self.add(start + tokens, end)
        else:
            self._extra, self._extra_at = tokens - (end - start), start + 1
            self.tokens -= self._extra
            self.end = self._extra_at

    def add(self, start: int, end: int) -> None:
        """This takes the place of whatever was left out from `start` on."""
        self.keep_before(start)
        if end > start:
            self._spans.append((start, end))
            self.tokens += end - start
            self.end = end

    def keep_before(self, position: int) -> None:
        """The recorded prompt lost everything from here on."""
        spans = self._spans
        while spans and spans[-1][1] > position:
            start, end = spans.pop()
            self.tokens -= end - max(start, position)
            if start < position:
                spans.append((start, position))
        self.end = max(spans[-1][1] if spans else 0, self._extra_at)

    def left_of(self, position: int) -> int:
        """How many of the first `position` recorded tokens are still there."""
        left = position - self.tokens
        if position < self.end:
            left -= self._extra if position < self._extra_at else 0
            for start, end in reversed(self._spans):
                if end <= position:
                    break
                left += end - max(start, position)
        return left

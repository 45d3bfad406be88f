"""Whether a report shows the user's names, or stand-ins for sharing."""


class Names:
    """Redacted, each name becomes its kind and a number, the same throughout one report."""

    def __init__(self, redact: bool = False) -> None:
        self.redact = redact
        self._numbers: dict[str, dict[str, int]] = {}

    def project(self, path: str) -> str:
        return self._shown("project", path)

    def branch(self, name: str) -> str:
        return self._shown("branch", name)

    def path(self, path: str) -> str:
        return self._shown("path", path)

    def title(self, text: str) -> str:
        return self._shown("title", text)

    def _shown(self, kind: str, name: str) -> str:
        if not (self.redact and name):
            return name
        numbers = self._numbers.setdefault(kind, {})
        return f"{kind}-{numbers.setdefault(name, len(numbers) + 1)}"

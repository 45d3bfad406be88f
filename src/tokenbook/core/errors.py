"""Failures that are the user's to fix."""


class TokenbookError(Exception):
    """A failure whose message names the cause and, where there is one, the fix."""


class BadInput(TokenbookError, ValueError):
    """An option or argument that cannot be used as it was given."""

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class NotFound(TokenbookError):
    """Nothing in the directories in force matches."""

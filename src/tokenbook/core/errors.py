"""Failures that are the user's to fix."""


class TokenbookError(Exception):
    """A failure whose message names the cause and, where there is one, the fix."""

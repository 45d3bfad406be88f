"""How sessions and missing names appear in tables and sentences."""

UNNAMED = "(unknown)"
_SHORT_ID = 8


def short_id(session: str) -> str:
    return session[:_SHORT_ID]


def short_ids(sessions: set[str]) -> dict[str, str]:
    """Prefixes that can be typed back: eight characters, or as many as tell these apart."""
    length = _SHORT_ID
    while len({session[:length] for session in sessions}) < len(sessions):
        length += 1
    return {session: session[:length] for session in sessions}

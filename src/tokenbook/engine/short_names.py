"""How sessions, missing names and odd dates appear in tables and sentences."""

from tokenbook.core.numbers import counted

UNNAMED = "(unknown)"
_SHORT_ID = 8


def future_notes(responses: int) -> list[str]:
    note = (
        f"Dated in the future: {counted(responses, 'response')}. A clock is or was wrong."
        " Each response is counted on the day that its log gives."
    )
    return [note] if responses else []


def short_id(session: str) -> str:
    return session[:_SHORT_ID]


def short_ids(sessions: set[str]) -> dict[str, str]:
    """Prefixes that can be typed back: eight characters, or as many as tell these apart."""
    length = _SHORT_ID
    while len({session[:length] for session in sessions}) < len(sessions):
        length += 1
    return {session: session[:length] for session in sessions}

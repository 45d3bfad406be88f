"""Errors and warnings in the page's own words. The reports word them for the command line."""

import re

from markupsafe import Markup

from tokenbook.core.errors import BadInput, NotFound, TokenbookError
from tokenbook.core.text import printable
from tokenbook.present.page.elements import Content, tag, together

_FLAG = re.compile(r"(?<![\w'-])--([a-z][a-z-]*)")
_FIELDS = {"since": "From", "until": "Through", "where": "A filter"}


def status_of(error: Exception) -> int:
    if isinstance(error, NotFound):
        return 404
    return 400 if isinstance(error, TokenbookError) else 500


def option_of(error: Exception) -> str:
    """The name in an address of what the error is about, if it says."""
    option = error.option if isinstance(error, BadInput) else None
    return (option or "").lstrip("-").replace("-", "_")


def explained(error: Exception) -> Markup:
    said, cause = str(error), error.__cause__
    if isinstance(cause, NotFound) and said.startswith(str(cause)):
        said = str(cause)  # the rest tells how to read another directory, which a page cannot
    if (option := option_of(error)) and option != "where":
        said = f"{_FIELDS.get(option, option)}: {said}"
    return sentence(said)


def sentence(text: str) -> Markup:
    """A command stays a command, and any other flag becomes the name of its field."""
    text = printable(text)
    if text.partition(" ")[0].isalpha():
        text = text[0].upper() + text[1:]
    pieces = (text if text.endswith((".", "?")) else f"{text}.").split("`")
    return together(
        tag("code", piece) if position % 2 else _FLAG.sub(_field_name, piece)
        for position, piece in enumerate(pieces)
    )


def notice(*content: Content) -> Markup:
    return tag("div.card.notice", content)


def _field_name(flag: re.Match[str]) -> str:
    return _FIELDS.get(flag[1], flag[1])

"""Users' text on a terminal: made harmless, measured and shortened."""

# Control characters, and the separators and bidirectional marks that rearrange a line.
_UNSAFE = (
    range(0x20),
    range(0x7F, 0xA0),
    range(0x200E, 0x2010),
    range(0x2028, 0x202F),
    range(0x2066, 0x206A),
)
_AS_EMOJI = "\ufe0f"


def printable(text: str) -> str:
    """`text` with `?` for each character that a terminal would act on or could not encode."""
    if text.isprintable():
        return text
    safe = text.translate({code: "?" for codes in _UNSAFE for code in codes})
    return encodable(safe)


def encodable(text: str) -> str:
    """`text` without the lone surrogates that stand for undecodable bytes in a file name."""
    return text.encode("utf-8", "replace").decode()


def display_width(text: str) -> int:
    """The terminal cells that printable text takes."""
    if text.isascii():
        return len(text)
    # Not the wcwidth package, which takes longer to import than the whole status line may.
    from unicodedata import category, east_asian_width

    width = last = 0
    for character in text:
        if character == _AS_EMOJI:
            width, last = width + (last == 1), 2
        elif category(character) not in ("Mn", "Me", "Cf"):
            last = 2 if east_asian_width(character) in "WF" else 1
            width += last
    return width


def shorten(text: str, width: int, is_prose: bool = False) -> str:
    """`text` within `width` cells. A name is cut in the middle, as names differ at either end."""
    if display_width(text) <= width:
        return text
    for kept in range(min(width - 1, len(text)), 0, -1):
        tail = 0 if is_prose else kept // 2
        short = text[: kept - tail] + "…" + text[len(text) - tail :]
        if display_width(short) <= width:
            return short
    return "…"

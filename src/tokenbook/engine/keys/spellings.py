"""What a typed name means: its exact spelling if that exists, else any in another letter case."""

from collections.abc import Collection


def is_same(value: str | None, wanted: str) -> bool:
    return (value or "").casefold() == wanted.casefold()


def spellings(typed: str, known: Collection[str]) -> list[str]:
    return [typed] if typed in known else sorted(one for one in known if is_same(one, typed))

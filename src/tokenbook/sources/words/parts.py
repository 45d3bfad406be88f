"""A message's content, which most agents log as text or as a list of parts."""

from tokenbook.sources.decoding import Wire


class Part(Wire):
    text: str | None = None


Content = str | list[Part] | None


def text_in(content: Content) -> str:
    if isinstance(content, list):
        return " ".join(part.text for part in content if part.text)
    return content or ""

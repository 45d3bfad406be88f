"""The prompts in a log of Kimi Code."""

from collections.abc import Iterator

from tokenbook.sources.decoding import Wire, decode_as
from tokenbook.sources.kimi import prompt_id
from tokenbook.sources.parsing import moment
from tokenbook.sources.source import Opening
from tokenbook.sources.times import milliseconds
from tokenbook.sources.words.parts import Content, text_in
from tokenbook.sources.words.reading import records


class _Line(Wire, rename="camel"):
    type: str | None = None
    prompt_id: str | None = None
    time: float | None = None
    input: Content = None


def openings(path: str) -> Iterator[Opening]:
    for line in (decode_as(_Line, one) for one in records(path) if b'"turn.prompt"' in one):
        if line.type == "turn.prompt":
            ids = (prompt_id(line.prompt_id, line.time),)
            yield Opening(ids, milliseconds(moment(line.time)), text_in(line.input))

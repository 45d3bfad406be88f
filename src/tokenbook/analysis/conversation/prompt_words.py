"""Prompts' opening words, read from the agent's logs when they are shown, and never stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os.path import isfile

from msgspec import Struct

from tokenbook.analysis.conversation.prompt_costs import Prompt
from tokenbook.core.text import encodable
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.prompts import logged_id
from tokenbook.ledger.read.session_files import SessionFiles
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.source import Opening

MAX_CHARACTERS = 200


class Words(Struct, frozen=True):
    text: str  # on one line
    is_notice: bool  # a background task reported back, and the user wrote nothing


def opening_words(book: Book, prompts: Iterable[Prompt]) -> dict[str, Words]:
    """By prompt, for those whose logs still have them. A redacted book has none."""
    if book.query.redact:
        return {}
    by_session: dict[str, dict[str, Prompt]] = defaultdict(dict)
    for prompt in prompts:
        if prompt.id:
            by_session[prompt.sessions[0]][logged_id(prompt.id)] = prompt
    found: dict[str, Words] = {}
    for session, wanted in by_session.items():
        for source, path in book.once(SessionFiles, lambda: SessionFiles(book.view)).of(session):
            if wanted and (openings := SOURCES[source].openings) and isfile(path):
                with suppress(OSError):
                    found.update(_matched(openings(path), wanted))
                wanted = {key: one for key, one in wanted.items() if one.id not in found}
    return found


def _matched(openings: Iterable[Opening], wanted: dict[str, Prompt]) -> Iterator[tuple[str, Words]]:
    """Of several with one id, the last before the first response: a fork's copies have its id."""
    unseen = set(wanted)
    end = max(prompt.first_time or 0 for prompt in wanted.values())
    for opening in openings:
        time = opening.time or 0
        if not unseen and time > end:
            return
        for logged in filter(None, opening.ids):
            prompt = wanted.get(logged)
            if prompt and prompt.id and (logged in unseen or time <= (prompt.first_time or 0)):
                unseen.discard(logged)
                yield prompt.id, Words(_one_line(opening.text), opening.is_notice)


def _one_line(text: str) -> str:
    line = encodable(" ".join(text.split(maxsplit=MAX_CHARACTERS)[:MAX_CHARACTERS]))
    return line if len(line) <= MAX_CHARACTERS else line[: MAX_CHARACTERS - 1] + "…"

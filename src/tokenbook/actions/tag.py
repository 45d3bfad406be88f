"""Gives a pull request, a repo, a person or a free tag to exactly the responses that were named."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tokenbook.core.errors import BadInput, NotFound, TokenbookError
from tokenbook.core.text import printable
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.opening.snapshot import book_of
from tokenbook.engine.totals.filters import chosen_threads, looked_up, selects
from tokenbook.ledger.read.requests import Request
from tokenbook.ledger.write import tags
from tokenbook.model.records import Tag

TAGGABLE = tuple(key.tagged_as for key in KEYS.values() if key.tagged_as)
_LONGEST_VALUE = 200


class Tagged(NamedTuple):
    values: Mapping[str, str]
    responses: int
    sessions: int


def tag(workspace: Workspace, query: Query, typed: Sequence[str], removes: bool = False) -> Tagged:
    """`typed` has KEY=VALUE. What `removes` a tag may give its key alone."""
    if not (query.where or query.span):
        raise BadInput("Say which work is meant, with --session or any other filter.")
    roots = workspace.roots(query)
    with workspace.for_writing().synced(roots) as (ledger, _):
        with book_of(workspace, ledger, query, roots) as book:
            values = dict(_value(book, one, removes) for one in typed)
            if len(values) < len(typed):
                raise BadInput("A response has one value for a key. Give each key once.")
            book, time = looked_up(book), tags.next_time(ledger, book.now)
            rows: dict[int, list[Tag]] = defaultdict(list)
            counts = [0]
            for key, value in values.items():
                chosen = book.only(key, value) if removes and value else book
                counts.append(0)
                for root, place, responses in _chosen(chosen, key if removes else None):
                    rows[root].append(
                        replace(place, time=time, sets=key, value="" if removes else value)
                    )
                    counts[-1] += responses
        if not rows:
            what = "such a tag" if removes else "a response"
            raise NotFound(f"nothing has changed, since no work with {what} fits the filters")
        tags.add_tags(ledger, rows)
    return Tagged(values, max(counts), len({one.session for some in rows.values() for one in some}))


def undo_last(workspace: Workspace) -> dict[str, str]:
    with workspace.ledger() as ledger:
        if not (undone := tags.undo_last(ledger)):
            raise NotFound("there is no tag to undo")
    return dict(undone)


def _value(book: Book, typed: str, may_be_empty: bool) -> tuple[str, str]:
    key, _, value = (part.strip() for part in typed.partition("="))
    if (key := key.lower()) not in TAGGABLE or not (value or may_be_empty):
        raise BadInput(
            f"Give KEY=VALUE, as in pr=acme/shop#42. The keys are {', '.join(TAGGABLE)}."
        )
    if len(value) > _LONGEST_VALUE or printable(value) != value or value.startswith("("):
        raise BadInput(f"Give {key} up to {_LONGEST_VALUE} plain characters, with no ( first.")
    find = KEYS[key].find
    try:
        return key, find(book, value) if find and value else value
    except ValueError as error:
        raise BadInput(str(error)) from error


def _chosen(book: Book, tagged_as: str | None) -> Iterator[tuple[int, Tag, int]]:
    """Where tags must stand, each with its root and its number of responses.

    With `tagged_as`, only responses that have a tag for that key are chosen.
    """
    selected = selects(book)
    has_tag = KEYS[tagged_as].tags(book) if tagged_as else None

    def is_chosen(one: Request) -> bool:
        return selected(one) and (not tagged_as or bool(has_tag and has_tag(one)))

    sessions = book.view.sessions_of(book.view.active_threads(book.span, chosen_threads(book)))
    names_sessions = not book.span and set(book.query.where) <= {"session", "source"}
    for session in sorted(sessions):
        threads = {thread.id: thread for thread in book.threads.of_sessions([session])}
        requests = book.view.requests(threads)
        if names_sessions and "session" in book.query.where and all(map(is_chosen, requests)):
            # So it also covers what the session does from now on.
            yield requests[0].root, Tag(session), len(requests)
            continue
        by_agent = defaultdict(list)
        for one in requests:
            thread = threads[one.thread]
            by_agent[thread.agent_id].append((one.time or 0, is_chosen(one), thread.cwd, one.root))
        for agent, steps in by_agent.items():
            if any(a[0] == b[0] and a[1] != b[1] for a, b in pairwise(steps)):
                raise TokenbookError(
                    f"in session {session}, the filters keep only some of the responses that have"
                    " one time, and a tag cannot tell those apart. Nothing has changed."
                )
            for (is_in, cwd, root), run in groupby(steps, key=lambda step: step[1:]):
                if is_in:
                    times = [step[0] for step in run]
                    place = Tag(session, agent=agent, cwd=cwd, since=times[0], until=times[-1])
                    yield root, place, len(times)

"""A book's rebuilds, and how many of its requests the cache could have served."""

from msgspec import Struct
from msgspec.structs import astuple

from tokenbook.analysis.conversation.lineage import inherited_count
from tokenbook.analysis.conversation.rebuilds import Rebuild, rebuilds_in
from tokenbook.analysis.conversation.steps import SessionLog, step_of
from tokenbook.analysis.conversation.stored import by_session
from tokenbook.engine.book.book import Book
from tokenbook.ledger.read.requests import Request

_Figures = tuple[str, str, int, float | None, float | None, tuple[str, ...], str]


class CacheUse(Struct):
    rebuilds: list[Rebuild] = []  # oldest first
    requests: int = 0
    unpriced_requests: int = 0
    later_requests: int = 0  # that follow another in their conversation
    served_requests: int = 0  # that read anything from the cache


class _OfSession(Struct, array_like=True):
    counts: tuple[int, int, int, int]
    rebuilds: list[tuple[Request, bool, _Figures]]  # with whether it follows a resume


def cache_use(book: Book) -> CacheUse:
    return book.once_for_query(CacheUse, lambda: _added_up(book))


def _added_up(book: Book) -> CacheUse:
    found = [one for _, one in by_session(book, "cache", None, _of_session, _OfSession)]
    stored = [rebuild for one in found for rebuild in one.rebuilds]
    book.threads.load({request.thread for request, _, _ in stored})
    rebuilds = []
    for request, follows_resume, figures in stored:
        step = step_of(book, request)
        step.follows_resume = follows_resume
        rebuilds.append(Rebuild(step, *figures))
    rebuilds.sort(key=lambda one: one.time)
    return CacheUse(rebuilds, *map(sum, zip(*(one.counts for one in found), strict=True)))


def _of_session(log: SessionLog) -> _OfSession:
    requests = unpriced = later = served = 0
    rebuilds: list[Rebuild] = []
    for steps in log.conversations():
        own = [step for step in steps[inherited_count(steps) :] if step.is_selected]
        requests += len(own)
        unpriced += sum(step.price is None for step in own)
        later += sum(step is not steps[0] for step in own)
        served += sum(step.request.cache_read > 0 for step in own)
        rebuilds += rebuilds_in(steps)
    return _OfSession(
        (requests, unpriced, later, served),
        [(one.step.request, one.step.follows_resume, astuple(one)[1:]) for one in rebuilds],
    )

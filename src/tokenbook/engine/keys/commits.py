"""A response's commit, the next that its session made in its repo, and what became of that."""

from bisect import bisect_left
from collections import defaultdict
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import NamedThread
from tokenbook.engine.keys.key import Keyed, Reader, the_only
from tokenbook.engine.keys.repos import repos
from tokenbook.model.records import MERGED, REVERTED, UNMERGED, UNNAMED_COMMIT

NO_COMMIT = "no commit"
OUTCOMES = (MERGED, UNMERGED, REVERTED, NO_COMMIT)


class MadeCommit(NamedTuple):
    session: str
    time: int
    sha: str  # empty if neither the log nor git has told it
    cwd: str
    branch: str
    outcome: str  # empty if it is not known
    repository: str  # of the pull request that brought it in, if the clone has a remote
    number: int


class Commits:
    def __init__(self, book: Book) -> None:
        self._book, self._threads, facts = book, book.threads, book.view.facts
        self._by_thread: dict[int, list[MadeCommit]] = {}
        outcomes = {(one.session, one.time, one.sha): one for one in facts.outcomes()}
        # A session is here, if only with no commits, when its log was read for them.
        self._by_session: dict[str, list[MadeCommit]] = defaultdict(list)
        for one in facts.commits():
            made = self._by_session[one.session]
            if one.sha:
                found = outcomes.get((one.session, one.time, one.sha))
                sha = one.sha
                if sha == UNNAMED_COMMIT:
                    sha = _short(found.whole_sha) if found else ""
                fate = (found.outcome, found.repository, found.number) if found else ("", "", 0)
                made.append(MadeCommit(one.session, one.time, sha, one.cwd, one.branch, *fate))
        self.every = [one for made in self._by_session.values() for one in made]

    def of(self, row: Keyed) -> MadeCommit | None:
        if (made := self._by_thread.get(row.thread)) is None:
            made = self._by_thread[row.thread] = self._in_repo_of(self._threads[row.thread])
        if not made or row.time is None:
            return None
        position = bisect_left(made, row.time, key=attrgetter("time"))
        return made[position] if position < len(made) else None

    def _in_repo_of(self, thread: NamedThread) -> list[MadeCommit]:
        """One client's work never gets another's commit."""
        made = self._by_session.get(thread.session, [])
        if all(one.cwd == thread.cwd for one in made):
            return made
        repo_at = partial(repos(self._book).at, thread.session)
        own = repo_at(thread.cwd)
        return [one for one in made if not own or repo_at(one.cwd) in (own, None)]

    def outcome(self, row: Keyed) -> str | None:
        if commit := self.of(row):
            return commit.outcome or None
        made = self._by_session.get(self._threads[row.thread].session)
        return None if made is None or (made and row.time is None) else NO_COMMIT


def _short(sha: str) -> str:
    """A stand-in from a redacted dump stays whole."""
    return sha[:7] if sha.isalnum() else sha


def commits(book: Book) -> Commits:
    """They have their real names, even if the book is redacted."""
    real = book.unredacted
    return real.once(Commits, lambda: Commits(real))


def commit_reader(book: Book) -> Reader:
    commit_of = commits(book).of
    return lambda row: (commit.sha or None) if (commit := commit_of(row)) else None


def outcome_reader(book: Book) -> Reader:
    return commits(book).outcome


def find_commit(book: Book, typed: str) -> str:
    """From the start of a hash, or from more of it than the log has."""
    typed, known = typed.lower(), {one.sha for one in commits(book).every if one.sha}
    if not (found := [sha for sha in known if sha.startswith(typed) or typed.startswith(sha)]):
        raise ValueError(f"No session made a commit {typed}. See: tokenbook usage --by commit")
    return typed if typed in known else the_only(found, typed, "commits", "Type more of its hash")


def find_outcome(_: Book, typed: str) -> str:
    word = typed.lower().replace("-", " ").replace("_", " ")
    if word not in (*OUTCOMES, "unknown"):
        raise ValueError(f"{typed!r} is not an outcome. Give {', '.join(OUTCOMES)} or unknown.")
    return word if word in OUTCOMES else ""

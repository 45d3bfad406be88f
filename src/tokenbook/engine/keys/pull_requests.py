"""The pull request that a response belongs to: its commit's, or one of its repo and branch."""

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from tokenbook.core.remotes import pull_request_at, repo_name
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.keys.commits import MadeCommit, commits
from tokenbook.engine.keys.key import Keyed, Reader
from tokenbook.engine.keys.repos import is_fork, repos
from tokenbook.ledger.read.sums import Span
from tokenbook.model.records import NEVER, PullRequest
from tokenbook.model.shared_ids import comparable_branch

_ANY_SESSION, _NO_THREAD = "", 0
_MOST_NAMED = 5
# Logs do not say when a branch was deleted. Work under its name after this long is other work.
_IDLE_MS = 14 * DAY_MS

_Scope = tuple[str | None, str, str]  # a repo, a branch and a session
_Links = list[tuple[int, str]]  # when each pull request was first linked, oldest first


def reader(book: Book) -> Reader:
    return pull_requests(book).of


def find(book: Book, typed: str) -> str:
    return pull_requests(book).find(typed)


def pull_requests(book: Book) -> "PullRequests":
    """They have their real names, even if the book is redacted."""
    real = book.unredacted
    return real.once(PullRequests, lambda: PullRequests(real))


class PullRequests:
    def __init__(self, book: Book) -> None:
        self._book, self._repos = book, repos(book)
        self._of_threads: dict[int, _Links] = {}
        first: dict[_Scope, dict[str, int]] = defaultdict(dict)
        self._commits, self._named = commits(book), [*self._repos.links]
        for commit in self._commits.every:
            if (link := self._link_of(commit)) and not self._repos.is_default(
                link.repository, link.branch
            ):
                self._named.append(link)
        for link in self._named:
            repo, branch = self._repos.at(link.session, link.cwd), comparable_branch(link.branch)
            if repo and not is_fork(repo, link.repository):
                continue  # the session's branch says nothing about another repository
            is_shared = repo and not self._repos.is_default(repo, branch)
            name, time = _name(link), link.time or NEVER
            for session in (link.session, _ANY_SESSION) if is_shared else (link.session,):
                times = first[repo, branch, session]
                times[name] = min(time, times.get(name, NEVER))
        self._links = {
            scope: sorted((time, name) for name, time in times.items())
            for scope, times in first.items()
        }

    def of(self, row: Keyed) -> str | None:
        """Of several on its branch, the next that was linked; after the last link, the last."""
        if (commit := self._commits.of(row)) and (link := self._link_of(commit)):
            repo = self._repos.of_thread(row.thread)
            if not repo or is_fork(repo, link.repository):
                return _name(link)
        if (links := self._of_threads.get(row.thread)) is None:
            links = self._of_threads[row.thread] = self._candidates(row.thread)
        if not links:
            return None
        return links[bisect_left(links, (row.time or NEVER,), hi=len(links) - 1)][1]

    def _link_of(self, commit: MadeCommit) -> PullRequest | None:
        """To the pull request that its merge or squash commit names."""
        if not commit.number:
            return None
        repo = commit.repository or self._repos.at(commit.session, commit.cwd)
        place = commit.time, commit.cwd, commit.branch
        return PullRequest(commit.session, repo, commit.number, *place) if repo else None

    def find(self, typed: str) -> str:
        """From `owner/name#7`, `name#7`, `#7`, `7` or an address. Raises ValueError."""
        if found := pull_request_at(typed):
            return "{}#{}".format(*found)
        repo, _, number = typed.lower().replace("!", "#").rpartition("#")
        if not (number.isdecimal() and len(number) < 10) or set(repo) & set(":@"):
            # What was typed is not repeated, since an address may hold a password.
            raise ValueError("Give a pull request as owner/name#7, as its address, or as 7.")
        if whole := repo_name(repo):
            return f"{whole}#{int(number)}"
        links = [*self._named, *filter(None, map(self._link_of, self._commits.every))]
        known = {*map(_name, links), *(tag.value for tag in self._book.tags("pr"))}
        named = sorted(
            name
            for name in known
            if name.endswith(f"#{int(number)}")
            and (not repo or is_fork(repo, name.rpartition("#")[0]))
        )
        if not named:
            raise ValueError(f"No work is known of a pull request {repo}#{int(number)}.")
        if len(named) > 1:
            some = ", ".join(named[:_MOST_NAMED])
            raise ValueError(
                f"{len(named)} pull requests have that number. Give one, as in {some}."
            )
        return named[0]

    def _candidates(self, number: int) -> _Links:
        """A session that made links of its own for the branch chooses among those alone."""
        thread = self._book.threads[number]
        place = self._repos.of_thread(number), comparable_branch(thread.branch)
        own = self._links.get((*place, thread.session))
        if own or not (shared := self._links.get((*place, _ANY_SESSION))):
            return own or []
        start, end = self._lives.get(number, Span())  # a thread with no dates may be of any
        return [link for link in shared if start <= link[0] <= end or link[0] == NEVER]

    @cached_property
    def _lives(self) -> dict[int, Span]:
        """For each thread on a linked branch, the time in which that branch was in use."""
        linked = {branch for _, branch, session in self._links if session == _ANY_SESSION}
        scopes = {
            one.id: (self._repos.of_thread(one.id), branch, _ANY_SESSION)
            for one in self._book.threads.of_sessions()
            if (branch := comparable_branch(one.branch)) in linked
        }
        used: dict[_Scope, list[tuple[int, int, int]]] = defaultdict(list)
        view, tariffs = self._book.view, self._book.tariffs
        for sums in view.sums(Span(), tariffs, threads=scopes, split=("thread",)):
            used[scopes[sums.thread]].append(
                (sums.first_time or 0, sums.last_time or 0, sums.thread)
            )
        lives = {}
        for scope, spans in used.items():
            spans += [(time, time, _NO_THREAD) for time, _ in self._links.get(scope, ())]
            for life, threads in _unbroken(sorted(spans)):
                lives.update(dict.fromkeys(threads, life))
        return lives


def _name(link: PullRequest) -> str:
    return f"{link.repository}#{link.number}"


def _unbroken(spans: list[tuple[int, int, int]]) -> list[tuple[Span, list[int]]]:
    """Joins threads' first and last times, given in order, unless a long pause parts them."""
    joined: list[tuple[Span, list[int]]] = []
    for first, last, thread in spans:
        is_new = not joined or first > joined[-1][0].end + _IDLE_MS
        life, threads = (Span(first, last), []) if is_new else joined.pop()
        threads.append(thread)
        joined.append((Span(life.start, max(life.end, last)), threads))
    return joined

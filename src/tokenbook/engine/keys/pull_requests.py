"""The pull request that a response belongs to: one that was linked for its repo and branch."""

from bisect import bisect_left
from collections import defaultdict

from tokenbook.core.remotes import pull_request_at, repo_name
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.repos import is_fork, repos
from tokenbook.model.records import NEVER
from tokenbook.model.shared_ids import shared_branch

_ANY_SESSION = ""
_MOST_NAMED = 5

_Scope = tuple[str | None, str, str]  # a repo, a branch and a session
_Links = list[tuple[int, str]]  # when each pull request was first linked, oldest first


def pull_requests(book: Book) -> "PullRequests":
    """They have their real names, even if the book is redacted."""
    real = book.unredacted
    return real.kept(PullRequests, lambda: PullRequests(real))


class PullRequests:
    def __init__(self, book: Book) -> None:
        self._book, self._repos = book, repos(book)
        self._of_threads: dict[int, _Links] = {}
        first: dict[_Scope, dict[str, int]] = defaultdict(dict)
        for link in self._repos.links:
            repo, branch = self._repos.at(link.session, link.cwd), shared_branch(link.branch)
            if repo and not is_fork(repo, link.repository):
                continue  # the session's branch says nothing about another repository
            is_shared = repo and not self._repos.is_default(repo, branch)
            name, time = f"{link.repository}#{link.number}", link.time or NEVER
            for session in (link.session, _ANY_SESSION) if is_shared else (link.session,):
                times = first[repo, branch, session]
                times[name] = min(time, times.get(name, NEVER))
        self._links = {
            scope: sorted((time, name) for name, time in times.items())
            for scope, times in first.items()
        }

    def of(self, thread: int, time: int | None) -> str | None:
        """Of several, the next that was linked; after the last link, the last."""
        if (links := self._of_threads.get(thread)) is None:
            links = self._of_threads[thread] = self._candidates(thread)
        if not links:
            return None
        return links[bisect_left(links, (time or NEVER,), hi=len(links) - 1)][1]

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
        named = sorted(
            {
                f"{link.repository}#{link.number}"
                for link in self._repos.links
                if link.number == int(number) and (not repo or is_fork(repo, link.repository))
            }
        )
        if not named:
            raise ValueError(f"No session has linked a pull request {repo}#{int(number)}.")
        if len(named) > 1:
            some = ", ".join(named[:_MOST_NAMED])
            raise ValueError(
                f"{len(named)} pull requests have that number. Give one, as in {some}."
            )
        return named[0]

    def _candidates(self, number: int) -> _Links:
        """A session that made links of its own for the branch chooses among those alone."""
        thread = self._book.threads[number]
        place = self._repos.of_thread(number), shared_branch(thread.branch)
        own = self._links.get((*place, thread.session))
        return own or self._links.get((*place, _ANY_SESSION), [])

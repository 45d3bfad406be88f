"""The four answers to "why did it cost that?", sharing one reading of the sessions."""

from functools import cached_property

from msgspec.structs import replace

from tokenbook.engine.book import Book
from tokenbook.engine.steps import Scope, SessionLog, session_logs
from tokenbook.ledger.view import Span
from tokenbook.reports.audit.compute import Audit, audit
from tokenbook.reports.cache.compute import CacheReport, Rebuild, cache_report
from tokenbook.reports.context.compute import Carrying, carrying
from tokenbook.reports.limits.compute import Limits, limits
from tokenbook.reports.limits.own_share import own_share


class Why:
    """Each answer is worked out when it is first asked for, while the book is open."""

    def __init__(self, book: Book, scope: Scope) -> None:
        self.book, self.scope = book.of_claude(), scope
        self._whole = book.view

    @cached_property
    def leaves_out_others(self) -> bool:
        """Whether the book has responses of other agents."""
        return self._whole.count() > self.book.view.count()

    @cached_property
    def _logs(self) -> list[SessionLog]:
        """A session that began in another project goes under the one that was asked for."""
        logs = session_logs(self.book, self.scope)
        return list(logs if self.scope == Scope() else map(_under_selected_project, logs))

    @cached_property
    def audit(self) -> Audit:
        logs, scope = self._logs, self.scope
        # A session may have a counter and no response: one that only made hidden calls.
        counted = self.book.view.facts.counter_states(
            scope.session, scope.span.start if scope.span else 0
        )
        silent = (
            sorted(counted.keys() - {log.session for log in logs}) if scope.project is None else []
        )
        return audit(self.book, scope, [*logs, *session_logs(self.book, scope, silent)])

    @cached_property
    def cache(self) -> CacheReport:
        return cache_report(self._logs)

    @cached_property
    def context(self) -> Carrying:
        return carrying(self._logs)

    @cached_property
    def limits(self) -> Limits:
        """For one session, the windows that it was active in."""
        span = self.scope.span
        if self.scope.session and span is None:
            times = [
                step.request.time for log in self._logs for step in log.steps if step.request.time
            ]
            span = Span(times[0], times[-1] + 1) if times else Span(self.book.now)
        return limits(self.book, Scope(span), self._rebuilds_in)

    @cached_property
    def own_limits(self) -> Limits:
        """`limits`, naming nothing outside the scope."""
        if self.scope == Scope():
            return self.limits
        return own_share(self.book, self.scope, self.limits, self.cache.rebuilds)

    def _rebuilds_in(self, span: Span) -> list[Rebuild]:
        return cache_report(session_logs(self.book, Scope(span))).rebuilds


def _under_selected_project(log: SessionLog) -> SessionLog:
    projects = (step.thread.project for step in log.steps if step.is_selected)
    return replace(log, project=next(projects, log.project))

"""The cost in the logs, against Claude Code's own counter."""

from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.counter.comparison import Compared, RunFigures, compared
from tokenbook.analysis.counter.comparison import ModelAudit as ModelAudit
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, known_sum
from tokenbook.engine.totals.filters import keeps_sessions_whole
from tokenbook.engine.totals.grouping import totals
from tokenbook.engine.totals.pieces import missing_work
from tokenbook.present.blocks import Finding
from tokenbook.reports.audit.findings import findings
from tokenbook.reports.audit.other_agents import OtherAgents, other_agents, other_findings
from tokenbook.reports.listing import Listed, Sorts, listed
from tokenbook.reports.parts.no_history import no_responses_warning
from tokenbook.sources.source import COUNTERS


class SessionAudit(Struct, frozen=True):
    session: str
    project: str
    itemised_usd: float | None  # None if nothing in it is priced
    client_usd: float | None  # without what it inherited
    unitemised_usd: float | None
    uncovered_responses: int  # that no counter covers
    is_counter_short: bool  # it shows less than the responses that it should cover
    client_guess_usd: float | None  # the part of `client_usd` that rests on a guessed price
    rests_on_telemetry: bool = False  # where no counter reaches
    has_hidden_calls: bool = False
    is_itemised_short: bool = False  # a response in the logs is unpriced or unfinished

    @property
    def is_complete(self) -> bool:
        return self.client_usd is not None and not (
            self.uncovered_responses or self.is_counter_short or self.client_guess_usd
        )

    @property
    def counter_state(self) -> str:
        if self.client_guess_usd and not (self.uncovered_responses or self.is_counter_short):
            return "guessed"
        if self.client_usd is None:
            return "missing"
        return "complete" if self.is_complete else "incomplete"


SORTS: Sorts[SessionAudit] = {
    "cost": lambda one: known_sum([one.itemised_usd, one.unitemised_usd]),
    "itemised": attrgetter("itemised_usd"),
    "unitemised": attrgetter("unitemised_usd"),
    "session": attrgetter("session"),
    "project": attrgetter("project"),
}


class Audit(Struct):
    sessions: Listed[SessionAudit]  # the largest gap first
    models: list[ModelAudit]
    itemised_usd: float | None
    unitemised_usd: float | None
    client_guess_usd: float | None  # in no total
    cannot_split_by: list[str]  # the filters that keep the counters from being compared
    warnings: list[str]
    responses: int
    unpriced_responses: int
    missing: Measures  # what the logs are known to lack
    others: OtherAgents  # the fields above are about the agents with a counter of dollars
    findings: list[Finding] = []

    @property
    def total_usd(self) -> float | None:
        if self.itemised_usd is None and self.client_guess_usd and not self.unitemised_usd:
            return None
        return known_sum([self.itemised_usd, self.unitemised_usd])

    @property
    def is_complete(self) -> bool:
        return all(one.is_complete for one in self.sessions.every)


def compute(book: Book, sort: str | None = None, top: int | None = None) -> Audit:
    """A counter cannot be split by time, so its gap counts when it was last read."""
    others = other_agents(book, top)
    warnings = [] if totals(book.at_list_price()).responses else [no_responses_warning(book)]
    book = book.able_to(COUNTERS)
    bare = book.unfiltered()
    splitting = [key for key in book.query.where if not keeps_sessions_whole(bare.only(key))]
    found = dict(compared(book, with_counters=not splitting))
    book.threads.load({one.thread for one in found.values() if one.thread})
    sessions, models = [], dict[str, ModelAudit]()
    for session, one in found.items():
        runs = [run for run in one.runs if book.query.has_time(run.time)]
        if one.responses or any(run.gap or run.guessed_usd for run in runs):
            project = book.threads[one.thread].project if one.thread else ""
            sessions.append(_session_audit(session, project, one, runs))
        for model in (model for run in runs for model in run.models):
            models.setdefault(model.model, ModelAudit(model.model)).add(model)
    sessions.sort(key=lambda one: (-(one.unitemised_usd or 0), -(one.itemised_usd or 0)))
    unfinished = sum(one.unfinished_responses for one in found.values())
    audit = Audit(
        listed(sessions, SORTS, sort, top),
        sorted(models.values(), key=lambda one: -(one.client_usd or 0)),
        known_sum(one.itemised_usd for one in sessions) if sessions else 0.0,
        known_sum(one.unitemised_usd for one in sessions),
        known_sum(one.client_guess_usd for one in sessions),
        splitting,
        warnings,
        sum(one.responses for one in found.values()),
        sum(one.unpriced_responses for one in found.values()),
        replace(missing_work(book), unfinished_responses=unfinished),
        others,
    )
    if sessions or not others.sessions:
        audit.findings = list(findings(audit))
    audit.findings = [*audit.findings, *other_findings(others)]
    return audit


def _session_audit(
    session: str, project: str, one: Compared, runs: list[RunFigures]
) -> SessionAudit:
    return SessionAudit(
        session,
        project,
        one.itemised_usd,
        known_sum(run.counted_usd for run in runs),
        known_sum(run.gap for run in runs),
        one.uncovered_responses,
        any(run.is_short for run in runs),
        known_sum(run.guessed_usd for run in runs),
        any(run.is_telemetry for run in runs),
        one.has_hidden_calls,
        bool(one.unpriced_responses or one.unfinished_responses),
    )

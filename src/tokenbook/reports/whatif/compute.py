"""The chosen history, replayed under the changes that were asked for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from tokenbook.agent_settings.levers import Lifetime
from tokenbook.analysis.conversation.start_up import BYTES_PER_TOKEN
from tokenbook.analysis.conversation.steps import SessionLog, session_logs
from tokenbook.analysis.replay.changes import (
    LIFETIME_SECONDS,
    NO_CHANGE,
    Changes,
    ModelChange,
    ResultCap,
    cap_of,
)
from tokenbook.analysis.replay.outcome import Costs, Replay
from tokenbook.analysis.replay.run import replay
from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.totals.grouping import grouped
from tokenbook.engine.totals.pieces import missing_work
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text
from tokenbook.pricing.makers import CacheRule
from tokenbook.reports.listing import Listed, Sorts, listed
from tokenbook.reports.parts.no_history import no_responses_warning
from tokenbook.reports.whatif.findings import findings
from tokenbook.reports.whatif.unknowns import unknowns
from tokenbook.sources.registry import SOURCES


class ChangedSession(Struct, frozen=True):
    session: str
    project: str
    costs: Costs
    is_lower_bound: bool


SORTS: Sorts[ChangedSession] = {
    "change": lambda one: abs(one.costs.saving_usd),
    "saving": lambda one: one.costs.saving_usd,
    "cost": lambda one: one.costs.recorded_usd,
    "session": lambda one: one.session,
}


class WhatIf(Struct, frozen=True):
    replay: Replay
    sessions: Listed[ChangedSession]  # those that change most come first
    findings: list[Finding]
    unknowns: list[Text]  # what this replay cannot know
    warnings: list[str]
    writes_for_five_minutes: bool  # as Claude does; another maker's shorter lifetime may differ

    @property
    def has_changes(self) -> bool:
        return self.replay.changes != NO_CHANGE

    def known(self, usd: float) -> float | None:
        return usd if self.replay.history.is_priced else None


def compute(
    book: Book,
    *,
    model: Mapping[str, str] | None = None,
    model_for: Sequence[tuple[str, str]] = (),
    cache_lifetime: Lifetime | None = None,
    main_cache_lifetime: Lifetime | None = None,
    subagent_cache_lifetime: Lifetime | None = None,
    compact_at: int | None = None,
    trim_start: int | None = None,
    tool_output: int | None = None,
    effort: str | None = None,
    no_fast: bool = False,
    sort: str | None = None,
    top: int | None = None,
) -> WhatIf:
    if model_for and not model:
        raise BadInput("it chooses where --model applies, so give --model too.", "--model-for")
    where: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for key, value in model_for:
        where[key] += (value,)
    changes = Changes(
        models=tuple(ModelChange(*pair, dict(where)) for pair in (model or {}).items()),
        main_lifetime=main_cache_lifetime or cache_lifetime,
        subagent_lifetime=subagent_cache_lifetime or cache_lifetime,
        compact_at=compact_at,
        trim_start=trim_start or 0,
        no_fast=no_fast,
        result_caps=_caps(tool_output * BYTES_PER_TOKEN) if tool_output else (),
        effort=effort or "",
    )
    projects: dict[str, str] = {}
    roots: set[int] = set()
    writers = {one.target for one in changes.models}

    def logs() -> Iterator[SessionLog]:
        for log in session_logs(book):
            projects[log.session] = log.project
            counted = [step for step in log.steps if step.is_selected]
            roots.update(step.request.root for step in counted)
            writers.update(step.tariff.model for step in counted if step.request.cache_write)
            yield log

    [found] = replay(book, [changes], logs())
    missing = missing_work(book)
    found.history.omissions = len(missing.omissions)
    rows = (
        grouped(book, ["session"]).rows if found.sessions and found.history.is_lower_bound else []
    )
    partial = {row.key[0] for row in rows if row.measures.is_lower_bound}
    sessions = [
        ChangedSession(one, projects[one], costs, one in partial)
        for one, costs in found.sessions.items()
    ]
    sessions.sort(key=SORTS["change"], reverse=True)
    return WhatIf(
        found,
        listed(sessions, SORTS, sort or ("change" if top else None), top),
        findings(found, {book.view.roots[root].source for root in roots}),
        unknowns(found, missing),
        [] if found.history.responses else [no_responses_warning(book)],
        all(_lasts_five_minutes(book.prices.cache_rule(one)) for one in writers),
    )


def _caps(characters: int) -> tuple[ResultCap, ...]:
    return tuple(
        cap_of(limit, characters, name)
        for name, source in SOURCES.items()
        for limit in source.levers().result_limits(characters)
    )


def _lasts_five_minutes(rule: CacheRule | None) -> bool:
    return rule is not None and rule.lifetimes[:1] == (LIFETIME_SECONDS["5m"],)

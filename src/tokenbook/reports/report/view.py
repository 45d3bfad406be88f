"""A period in depth, as a document."""

from collections.abc import Callable, Iterator, Sequence

from tokenbook.core import numbers
from tokenbook.engine.measures import Measures
from tokenbook.engine.short_names import UNNAMED, future_notes, short_ids
from tokenbook.engine.threads import short_names
from tokenbook.present.blocks import (
    Chart,
    Column,
    Document,
    Facts,
    Findings,
    Heading,
    HeatMap,
    Notes,
    Section,
    Shares,
    Table,
)
from tokenbook.reports.graph import charts
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.cost_kinds import kind_shares, largest_cost
from tokenbook.reports.parts.measures import known
from tokenbook.reports.parts.sampled import SAMPLED_NOTE
from tokenbook.reports.report.compute import LOW_HIT_RATE, Group, Period

_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_PALETTE = (charts.BLUE, charts.TEAL, charts.VIOLET, charts.AMBER, charts.ROSE, charts.GREEN)
_OTHERS_COLOUR = "#8d8f98"
_TOP_SESSIONS, _FEW = 10, 5


def period_document(
    periods: list[Period], scope: str, notes: list[str], answers: list[Section]
) -> Document:
    sections = []
    for period in periods:
        for section in _Report(period).sections():
            if period.is_sampled and len(periods) > 1:
                section.title = f"Sampled sessions: {section.title}"
            sections.append(section)
        if not period.is_sampled:
            sections += answers
    if not periods:
        sections.append(
            Section("Key Findings", [Findings([("There are no responses to report.", "")])])
        )
    return Document("Usage report", scope, [*sections, Section("Generate", [Notes(notes)])])


class _Report:
    def __init__(self, period: Period) -> None:
        self._period = period
        self._totals = period.whole.measures
        self._projects = short_names({one.name for one in period.projects if one.name})
        self._ids = short_ids({one.name for one in period.sessions})

    def sections(self) -> Iterator[Section]:
        period = self._period
        yield Section("Key Findings", [Findings(list(self._findings()))])
        daily = self._cost_chart("Cost by day", period.days)
        yield Section("Executive Summary", [self._summary(), daily, Notes(self._notes())])
        yield Section(
            "Model Usage Breakdown",
            [
                self._shares("Cost by Model", period.models, str),
                *([kind_shares(period.cost_by_kind)] if period.cost_by_kind else []),
                self._table("Model", period.models, str),
            ],
        )
        yield self._optimisation()
        yield self._efficiency()
        heat = HeatMap("Responses by weekday and local hour", _WEEKDAYS, period.responses_by_hour)
        yield Section("Daily Activity Heatmap", [heat])
        weekly = self._cost_chart("Cost by ISO week", period.weeks)
        yield Section("Weekly Activity Trend", [weekly, self._table("Week", period.weeks, str)])
        yield self._productivity()
        yield Section("Projects", [self._table("Project", period.projects, self._project)])

    def _findings(self) -> Iterator[tuple[str, str]]:
        period, totals = self._period, self._totals
        sessions = numbers.counted(period.whole.sessions, "session")
        if period.is_sampled:
            yield (
                f"The client counted {self._cost(totals)} in {sessions}.",
                "These are sampled, and in no other total.",
            )
        elif totals.cost_usd is None:
            yield f"The cost of {sessions} is unknown.", "None of their models has a price."
        else:
            yield (
                f"{sessions} cost {self._cost(totals)} at list price.",
                largest_cost(period.cost_by_kind),
            )
        for kind, groups, name in (
            ("project", period.projects, self._project),
            ("model", period.models, str),
        ):
            if len(groups) > 1 and (top := groups[0]).cost_share:
                count = numbers.counted(top.sessions, "session")
                lead = f"The {kind} {name(top.name)} took {numbers.percent(top.cost_share, 0)}."
                yield (
                    lead,
                    f"That is {self._cost(top.measures)}, in {count}.",
                )
        if len(period.sessions) > 1 and (top := period.sessions[0]).cost_share:
            yield (
                f"The dearest session cost {self._cost(top.measures)}.",
                f"That is {numbers.percent(top.cost_share, 0)} of the period."
                f" See: tokenbook export {self._ids[top.name]}",
            )
        if period.subagents and (share := period.subagents.cost_share):
            yield f"Subagents were {numbers.percent(share, 0)} of the cost.", ""
        if low := period.low_cache_sessions:
            count = numbers.counted(len(low), "session")
            yield (
                f"{count} hardly used the cache.",
                "They are listed under Cost Optimization Analysis.",
            )

    def _summary(self) -> Facts:
        period, totals = self._period, self._totals
        short = numbers.AT_LEAST if period.is_sampled else ""
        days = [one.name for one in period.days]
        average = measures.cost_text(
            period.whole.cost_per_session, totals, measures.cost_decimals(totals)
        )
        return Facts(
            [
                ("Cost", self._cost(totals), f"{days[0]} to {days[-1]}" if days else ""),
                (
                    "Sessions",
                    numbers.exact(period.whole.sessions),
                    f"{average} each, in {numbers.counted(len(period.projects), 'project')}",
                ),
                ("Responses", short + numbers.exact(totals.responses), ""),
                (
                    "Total tokens",
                    short + measures.output_text(totals.total_tokens, totals, numbers.exact),
                    "",
                ),
                ("Cache hit rate", known(totals.cache_hit_rate, numbers.percent), "of the prompt"),
                ("Input", short + numbers.exact(totals.input_tokens), ""),
                (
                    "Output",
                    short + measures.output_text(totals.output_tokens, totals, numbers.exact),
                    "",
                ),
                ("Cache write", short + numbers.exact(totals.cache_write_tokens), ""),
                ("Cache read", short + numbers.exact(totals.cache_read_tokens), ""),
            ]
        )

    def _notes(self) -> list[str]:
        if self._period.is_sampled:
            return [SAMPLED_NOTE]
        unpriced = [one.name for one in self._period.models if one.measures.unpriced_responses]
        return measures.caveats(self._totals, unpriced) + future_notes(
            self._period.future_responses
        )

    def _optimisation(self) -> Section:
        period, low = self._period, self._period.low_cache_sessions
        families = self._table("Family", period.families, str)
        families.columns.append(self._per_thousand(period.families))
        return Section(
            "Cost Optimization Analysis",
            [
                Heading("Dearest sessions"),
                self._sessions(period.sessions[:_TOP_SESSIONS]),
                Heading(
                    f"Sessions under {numbers.percent(LOW_HIT_RATE, 0)} cache hits",
                    f"{len(low):,} in all.",
                ),
                *([self._sessions(low[:_TOP_SESSIONS])] if low else []),
                Heading("Model families"),
                families,
                self._shares("Dearest projects", period.projects, self._project),
            ],
        )

    def _efficiency(self) -> Section:
        ranked = self._period.by_efficiency
        best = ranked[: min(_FEW, (len(ranked) + 1) // 2)]
        worst = ranked[len(best) :][::-1][:_FEW]
        section = Section(
            "Cost Efficiency", [] if ranked else [Notes(["Unknown: no session is wholly priced."])]
        )
        for title, groups in (
            ("Cheapest for their tokens", best),
            ("Dearest for their tokens", worst),
        ):
            if groups:
                table = self._sessions(groups)
                table.columns[-1] = self._per_thousand(groups)
                section.blocks += [Heading(title), table]
        return section

    def _productivity(self) -> Section:
        rows = self._period.productivity
        if not rows:
            why = "Unknown: no session here has the client's count of lines changed."
            return Section("Code Productivity", [Notes([why])])
        columns = [
            Column("Project", [self._project(one.project) for one in rows], is_label=True),
            Column("Sessions", [numbers.exact(one.sessions) for one in rows]),
            Column("Lines added", [numbers.exact(one.lines.added) for one in rows]),
            Column("Lines removed", [numbers.exact(one.lines.removed) for one in rows]),
            Column("Cost", [self._cost(one.measures) for one in rows]),
            Column("Lines per $", [known(one.lines_per_dollar, "{:,.1f}".format) for one in rows]),
        ]
        note = "Only sessions that lie wholly in the period, and whose line counts are known."
        return Section("Code Productivity", [Table(columns), Notes([note])])

    def _table(self, title: str, groups: Sequence[Group], name: Callable[[str], str]) -> Table:
        return Table(
            [
                Column(title, [name(one.name) or UNNAMED for one in groups], is_label=True),
                Column("Sessions", [numbers.exact(one.sessions) for one in groups]),
                *measures.measure_columns([one.measures for one in groups], self._totals, False),
                Column("Share", [known(one.cost_share, numbers.percent) for one in groups]),
            ]
        )

    def _sessions(self, groups: Sequence[Group]) -> Table:
        table = self._table("Session", groups, self._ids.__getitem__)
        table.columns[1] = Column(
            "Project", [self._project(one.project) for one in groups], is_label=True
        )
        if any(one.title for one in groups):
            table.columns.insert(2, Column("Title", [one.title for one in groups], is_label=True))
        return table

    def _per_thousand(self, groups: Sequence[Group]) -> Column:
        cells = [
            measures.cost_text(one.cost_per_thousand_tokens, one.measures, 5) for one in groups
        ]
        return Column("Per 1k tokens", cells)

    def _cost_chart(self, title: str, groups: Sequence[Group]) -> Chart:
        labels, costs = [one.name for one in groups], [one.measures.cost_usd for one in groups]
        return Chart(
            title, labels, costs, "dollars", charts.BLUE, if_unknown="Unknown: nothing is priced."
        )

    def _shares(self, title: str, groups: Sequence[Group], name: Callable[[str], str]) -> Shares:
        parts = [
            (name(one.name) or UNNAMED, one.measures.cost_usd or 0, colour)
            for one, colour in zip(groups[:_FEW], _PALETTE, strict=False)
        ]
        if others := sum(one.measures.cost_usd or 0 for one in groups[_FEW:]):
            parts.append(("Others", others, _OTHERS_COLOUR))
        return Shares(title, "dollars", parts)

    def _project(self, path: str) -> str:
        return self._projects.get(path, UNNAMED)

    def _cost(self, part: Measures) -> str:
        return measures.cost_text(part.cost_usd, part, measures.cost_decimals(self._totals))

"""A period in depth, as a document."""

from collections.abc import Iterator, Sequence
from datetime import date

from tokenbook.core.numbers import counted
from tokenbook.present import cells, colours
from tokenbook.present.blocks import (
    Block,
    Chart,
    Column,
    Facts,
    Finding,
    Findings,
    Heading,
    Headline,
    Headlines,
    HeatMap,
    Notes,
    Section,
    Shares,
    Table,
    Title,
    cell_chart,
)
from tokenbook.present.cells import Cell, at_least, say
from tokenbook.present.formats import plain
from tokenbook.reports.advise.view import with_advice
from tokenbook.reports.documents.why import why_sections
from tokenbook.reports.documents.words import cost_name
from tokenbook.reports.overview.work import work_sections
from tokenbook.reports.parts.cost_kinds import kind_shares
from tokenbook.reports.parts.groups import key_cell, key_cells, key_column
from tokenbook.reports.parts.measures import cost_columns, count_columns, kind_tokens
from tokenbook.reports.parts.said_once import said_once
from tokenbook.reports.report.compute import Analysis, UsageReport
from tokenbook.reports.report.findings import cost_of, ranked_amount, share_of_whole
from tokenbook.reports.report.period import LOW_HIT_RATE, Period, Subtotal

_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_TOP_SESSIONS, _FEW = 10, 5


def view(report: UsageReport) -> list[Block]:
    sections = list(_Sections(report.recorded).sections()) if report.recorded else []
    sections[2:2] = work_sections(report.work) if report.work else []  # after the summary
    sections = with_advice(sections, report.advice) if report.advice else sections
    sections += why_sections(report.why) if report.why else []
    if report.sampled:
        prefix = "Sampled sessions: " if report.recorded else ""
        apart = _Sections(report.sampled).sections()
        sections += [Section(prefix + one.title, one.blocks) for one in apart]
    if not sections:
        nothing = Findings([Finding("There are no responses to report.")])
        sections = [Section("Key Findings", [nothing])]
    title = Title("Usage report", report.scope)
    first = report.recorded or report.sampled
    lead = [_headlines(first.period)] if first else []
    return [title, *lead, *said_once(sections), Section("Generate", [Notes(report.notes)])]


def _headlines(period: Period) -> Headlines:
    whole, days = period.whole, period.days
    span = " to ".join(dict.fromkeys([days[0].name, days[-1].name])) if days else ""
    beside = Headline("Sessions", cells.count(whole.sessions), remark=_in_places(period))
    if (day := period.top_day) and not period.ranks_by_tokens:
        beside = Headline("Most expensive day", cost_of(day), remark=key_cell("day", day.name))
    # A third would push the findings off a phone's first screen.
    return Headlines([Headline(cost_name(period.is_sampled), cost_of(whole), remark=span), beside])


def _in_places(period: Period) -> str:
    key, places = period.places
    return f"in {counted(sum(key == 'project' or bool(one.name) for one in places), key)}"


def _heat_map(period: Period) -> HeatMap:
    days = [(period.first_weekday + n) % 7 for n in range(7)]
    names, counts = [_WEEKDAYS[day] for day in days], [period.responses_by_hour[d] for d in days]
    return HeatMap("Responses by weekday and local hour", names, counts)


class _Sections:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._period = analysis, analysis.period
        period = analysis.period
        self._measure = "Tokens" if period.ranks_by_tokens else "Cost"
        self._most = "Largest" if period.ranks_by_tokens else "Most expensive"
        keyed = {"project": period.projects, "session": period.sessions, "model": period.models}
        keyed |= {"source": period.sources, "repo": period.repos}
        names = {key: [one.name for one in groups] for key, groups in keyed.items()}
        self._names = {
            key: dict(zip(values, key_cells(key, values), strict=True))
            for key, values in names.items()
        }
        self._names["family"] = {one.name: cells.name(one.name) for one in period.families}
        self._names["day"] = {one.name: cells.name(one.name, key="day") for one in period.days}
        # Only a week that starts on Monday has an ISO number. Any other is named by its first day.
        self._week, form = ("week", "%Y-%m-%d") if period.first_weekday else ("ISO week", "%G-W%V")
        self._names["week"] = {
            one.name: cells.name(one.name, date.fromisoformat(one.name).strftime(form), "week")
            for one in period.weeks
        }

    def sections(self) -> Iterator[Section]:
        period = self._period
        yield Section("Key Findings", [Findings(self._analysis.findings)])
        daily = self._chart("day", "day", period.days)
        yield Section("Executive Summary", [self._summary(), daily, Notes(self._analysis.notes)])
        if len(period.sources) > 1:
            yield Section("Sources", [self._table("source", period.sources)])
        has_kinds = any(period.cost_by_kind.values()) and not period.ranks_by_tokens
        yield Section(
            "Model Usage Breakdown",
            [
                self._shares(f"{self._measure} by Model", "model", period.models),
                *([kind_shares(period.cost_by_kind, period.whole.measures)] if has_kinds else []),
                self._table("model", period.models),
            ],
        )
        yield self._optimisation()
        yield self._efficiency()
        yield Section("Daily Activity Heatmap", [_heat_map(period)])
        weekly = self._chart(self._week, "week", period.weeks)
        yield Section("Weekly Activity Trend", [weekly, self._table("week", period.weeks)])
        yield self._productivity()
        yield Section(f"{period.places[0].title()}s", [self._table(*period.places)])

    def _summary(self) -> Facts:
        period, whole, totals = self._period, self._period.whole, self._period.whole.measures
        basis, days = at_least(period.is_sampled or totals.lacks_input), period.days
        output = at_least(period.is_sampled or totals.lacks_output)
        each = cost_of(whole, whole.cost_per_session)
        each_text = "" if each.value is None else say("{} each,", each)
        written = kind_tokens(totals, "cache_write")
        if period.is_sampled:
            written = cells.tokens(totals.cache_write_tokens, basis)
        return Facts(
            [
                ("Cost", cost_of(whole), f"{days[0].name} to {days[-1].name}" if days else ""),
                (
                    "Sessions",
                    cells.count(whole.sessions),
                    say("{} {}", each_text, _in_places(period)),
                ),
                ("Responses", cells.count(totals.responses, at_least(period.is_sampled)), ""),
                ("Total tokens", cells.tokens(totals.total_tokens, output), ""),
                (
                    "Cache hit rate",
                    cells.share(totals.cache_hit_rate, 1),
                    "of input was read from the cache",
                ),
                ("Input", cells.tokens(totals.input_tokens, basis), ""),
                ("Output", cells.tokens(totals.output_tokens, output), ""),
                ("Cache write", written, ""),
                ("Cache read", cells.tokens(totals.cache_read_tokens, basis), ""),
            ]
        )

    def _optimisation(self) -> Section:
        period, low = self._period, self._period.low_cache_sessions
        families = self._table("family", period.families)
        families.columns.append(_per_thousand(period.families))
        under = say("Sessions with a cache hit rate under {}", cells.share(LOW_HIT_RATE))
        return Section(
            "Cost Optimization Analysis",
            [
                Heading(f"{self._most} sessions"),
                *self._first_sessions(period.sessions),
                Heading(under, f"{len(low):,} in all."),
                *self._first_sessions(low),
                Heading("Model families"),
                families,
                self._shares(f"{self._most} {period.places[0]}s", *period.places),
            ],
        )

    def _first_sessions(self, groups: Sequence[Subtotal]) -> Iterator[Block]:
        if groups:
            yield self._sessions(groups[:_TOP_SESSIONS])
        yield from self._more_sessions(len(groups) - _TOP_SESSIONS)

    def _more_sessions(self, count: int) -> Iterator[Block]:
        if count > 0:
            more, command = counted(count, "more session"), self._analysis.every_session
            yield Notes([f"Not listed: {more}. To see every session, run: {command}"])

    def _efficiency(self) -> Section:
        ranked = self._period.by_efficiency
        best = ranked[: min(_FEW, (len(ranked) + 1) // 2)]
        worst = ranked[len(best) :][::-1][:_FEW]
        shown: list[Block] = [] if ranked else [Notes(["Unknown: no session is fully priced."])]
        for title, groups in (("Cheapest", best), ("Most expensive", worst)):
            if groups:
                table = self._sessions(groups)
                table.columns[-1] = _per_thousand(groups)
                shown += [Heading(f"{title} per token"), table]
        between = self._more_sessions(len(ranked) - len(best) - len(worst))
        return Section("Cost Efficiency", [*shown, *between])

    def _productivity(self) -> Section:
        rows = self._period.productivity
        if not rows:
            why = "Unknown: no session here has a count of lines changed."
            return Section("Code Productivity", [Notes([why])])
        rates = [
            cells.number(one.lines_per_dollar, 1, cells.ratio_basis(cost_of(one))) for one in rows
        ]
        columns = [
            Column("Project", [self._names["project"][one.project] for one in rows]),
            Column("Sessions", [cells.count(one.sessions) for one in rows]),
            Column("Lines added", [cells.count(one.lines.added) for one in rows]),
            Column("Lines removed", [cells.count(one.lines.removed) for one in rows]),
            Column("Cost", list(map(cost_of, rows))),
            Column("Lines per $", rates),
        ]
        note = "This covers only sessions that are fully inside the period and have line counts."
        return Section("Code Productivity", [Table(columns), Notes([note])])

    def _labels(self, key: str, groups: Sequence[Subtotal]) -> list[Cell]:
        return [self._names[key][one.name] for one in groups]

    def _table(self, key: str, groups: Sequence[Subtotal]) -> Table:
        rows = [one.measures for one in groups]
        return Table(
            [
                Column(key.title(), self._labels(key, groups)),
                Column("Sessions", [cells.count(one.sessions) for one in groups]),
                *count_columns(rows),
                *cost_columns(rows, costs=list(map(cost_of, groups))),
                self._share_column(groups),
            ]
        )

    def _share_column(self, groups: Sequence[Subtotal]) -> Column:
        title = "Share of tokens" if self._period.ranks_by_tokens else "Share"
        return Column(title, [share_of_whole(self._period, one, 1) for one in groups])

    def _sessions(self, groups: Sequence[Subtotal]) -> Table:
        table = self._table("session", groups)
        table.columns[1] = Column(
            "Project", [self._names["project"][one.project] for one in groups]
        )
        if people := self._period.people:
            table.columns[1] = key_column("person", [people[one.name] for one in groups])
        if any(one.title for one in groups):
            table.columns.insert(2, Column("Title", [one.title for one in groups], is_extra=True))
        return table

    def _chart(self, period: str, key: str, groups: Sequence[Subtotal]) -> Chart:
        title, labels = f"{self._measure} by {period}", list(map(plain, self._labels(key, groups)))
        if not groups:
            return Chart(
                title, [], [], "usd", colours.BLUE, "", if_unknown="No response has a time."
            )
        amounts = [ranked_amount(self._period, one) for one in groups]
        axis = "tokens" if self._period.ranks_by_tokens else "dollars"
        chart = cell_chart(title, labels, amounts, colours.BLUE, axis)
        chart.if_unknown = "Unknown: nothing is priced."
        return chart

    def _shares(self, title: str, key: str, groups: Sequence[Subtotal]) -> Shares:
        amounts = [ranked_amount(self._period, one) for one in groups]
        names = map(plain, self._labels(key, groups[:_FEW]))
        parts = list(zip(names, amounts, colours.PALETTE, strict=False))
        if others := amounts[_FEW:]:
            parts.append((counted(len(others), "other"), cells.sum_of(others), colours.GREY))
        return Shares(title, parts)


def _per_thousand(groups: Sequence[Subtotal]) -> Column:
    rates = [
        cells.usd(one.cost_per_thousand_tokens, cost_of(one).basis, 5, "unpriced") for one in groups
    ]
    return Column("Per 1k tokens", rates)

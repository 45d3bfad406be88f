"""What became of a period's work and whose it was, for `overview`, `report` and the site."""

from msgspec import Struct

from tokenbook.analysis.people import Team, team
from tokenbook.engine.book.book import Book
from tokenbook.present.blocks import Finding, Findings, Section
from tokenbook.present.cells import say
from tokenbook.present.data import Record
from tokenbook.reports.parts import outcomes, people


class Work(Struct, frozen=True):
    outcomes: outcomes.Outcomes | None  # None without a commit
    team: Team | None  # None unless there are several people
    advice: list[Finding] = []  # for the team, where no section of advice stands near


def work_of(book: Book, with_advice: bool = False) -> Work:
    found = team(book)
    advice = _team_advice(book) if found and with_advice else []
    return Work(outcomes.outcomes(book), found, advice)


def work_sections(work: Work) -> list[Section]:
    sections = []
    if work.outcomes:
        shown = outcomes.outcome_blocks(work.outcomes)
        sections.append(Section(outcomes.TITLE, shown, key="outcomes"))
    if work.team:
        shown = [*people.people_blocks(work.team), Findings(work.advice)]
        sections.append(Section(people.TITLE, shown, key="people"))
    return sections


def work_data(work: Work | None) -> Record:
    return {
        "outcomes": outcomes.outcome_data(work.outcomes) if work and work.outcomes else None,
        "people": people.people_data(work.team) if work and work.team else None,
    }


def _team_advice(book: Book) -> list[Finding]:
    # Slow to import, and most histories are one person's.
    from tokenbook.reports.advise import compute, findings

    advised = compute.compute(book)
    if not advised.items:
        return advised.findings[:1]
    first = advised.items[0]
    stake = findings.stake(first.advice.worth, first.weekly_points)
    statement = say("The first advice for the team: {}, {}.", first.advice.title, stake)
    detail = f"For its risk, and any other advice: {advised.detail_command}"
    if advised.is_default_period:  # which is shorter than the period of the figures above
        detail = f"That is for the work {advised.scope}. {detail}"
    return [Finding(statement, detail)]

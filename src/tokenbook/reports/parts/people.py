"""A team's cost by person and repo, and why someone differs from its median."""

from collections.abc import Callable, Iterator

from tokenbook.analysis.people import CONTEXT, MODEL, REBUILDS, Habits, Person, Team
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Finding, Findings, Notes, Table
from tokenbook.present.cells import Cell, Text, estimated, joined, say
from tokenbook.present.data import Fields, Record
from tokenbook.reports.parts.groups import key_cell, key_column
from tokenbook.reports.parts.measures import MEASURES, cost_columns

TITLE = "People"
_NOTE = (
    "Per response is all of a person's list cost, over the responses of their main threads."
    " Rebuilds and subagents are shares of that cost. None of this measures anyone's results."
    " For what one person could change: tokenbook advise --where person=NAME"
)
_FIGURES: dict[str, Callable[[Habits, cells.Basis], Cell]] = {
    "Per\nresponse": lambda one, basis: cells.usd(one.usd_per_main_response, basis, 3),
    "Context": lambda one, basis: cells.size(one.context_per_response),
    "Rebuilds": lambda one, basis: cells.share(one.rebuild_share, basis=basis),
    "Subagents": lambda one, basis: cells.share(one.subagent_share, basis=basis),
}


def people_blocks(team: Team) -> list[Block]:
    """What stands under `TITLE`. The team's advice is that of `advise` on the same book."""
    pairs = [(one.name, repo, part) for one in team.people for repo, part in one.repos]
    by_repo = [
        key_column("person", [name for name, _, _ in pairs], "Total"),
        key_column("repo", [repo for _, repo, _ in pairs]),
        *cost_columns([part for _, _, part in pairs], team.totals),
    ]
    habits = [
        key_column("person", [one.name for one in team.people], "Median"),
        *(
            Column(
                title,
                [figure(one.habits, _basis(one)) for one in team.people],
                figure(team.median, _basis(team)),
            )
            for title, figure in _FIGURES.items()
        ),
    ]
    blocks: list[Block] = [Table(by_repo, grouped=1, key="repos"), Table(habits, key="habits")]
    if found := list(_differences(team)):
        blocks.append(Findings(found, key="differences"))
    return [*blocks, Notes([_NOTE])]


def _basis(of: Person | Team) -> cells.Basis:
    """What is missing may lie above or below the line of a ratio."""
    return estimated(of.totals.is_lower_bound)


def _differences(team: Team) -> Iterator[Finding]:
    for person in (one for one in team.people if one.causes or (one.ratio or 0) > 1):
        times = cells.number(
            person.ratio, 1 if person.ratio and person.ratio > 1 else 2, _basis(team)
        )
        name = key_cell("person", person.name)
        reasons = [_reason(person, team.median, cause) for cause in person.causes]
        detail = (
            say("Why: {}.", joined(reasons, "; "))
            if reasons
            else "Model, context size, rebuilds and subagents do not explain it."
        )
        yield Finding(say("{}'s cost per response is {} times the median.", name, times), detail)


def _reason(person: Person, usual: Habits, cause: str) -> Text:
    own, basis = person.habits, _basis(person)
    if cause == MODEL:
        prices = (cells.usd(one.input_usd_per_million, decimals=2) for one in (own, usual))
        model = key_cell("model", person.main_model)
        return say(
            "the models, led by {}, cost {} for a million input tokens against {}", model, *prices
        )
    if cause == CONTEXT:
        sizes = (cells.size(one.context_per_response) for one in (own, usual))
        return say("the context averages {} tokens against {}", *sizes)
    name, field = (
        ("cache rebuilds", "rebuild_share") if cause == REBUILDS else (cause, "subagent_share")
    )
    shares = (cells.share(getattr(one, field), basis=basis) for one in (own, usual))
    return say("{} are {} of the cost against {}", name, *shares)


_HABITS = Fields(*Habits.__struct_fields__)
_PERSON = (
    Fields(person="name")
    + MEASURES.within("totals")
    + _HABITS.within("habits")
    + Fields("main_model", "causes", times_median="ratio")
    + Fields(repos=lambda one: [{"repo": repo} | MEASURES.of(part) for repo, part in one.repos])
)


def people_data(team: Team) -> Record:
    return {
        "rows": _PERSON.each(team.people),
        "median": _HABITS.of(team.median),
        "findings": list(_differences(team)),
    }

"""One prompt: its responses, and the results of the tools that they called."""

from collections.abc import Sequence

from markupsafe import Markup
from msgspec.structs import replace

from tokenbook.core.errors import NotFound
from tokenbook.core.text import shorten
from tokenbook.engine.keys.short_names import short_names
from tokenbook.frontends.web import controls
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import cells
from tokenbook.present.blocks import Chart, Column, Headline, Headlines, Mark, Notes, Table
from tokenbook.present.cells import Cell, Text, at_least, joined, say
from tokenbook.present.colours import BLUE
from tokenbook.present.page.elements import tag, together, words
from tokenbook.present.page.fragment import html_fragment
from tokenbook.reports.cache.findings import cause_cell
from tokenbook.reports.parts.groups import key_cell, key_column
from tokenbook.reports.prompts.compute import PromptRow, Prompts, Response
from tokenbook.reports.prompts.view import prompt_figures

_LONGEST_NAME, _LARGEST_RESULTS = 90, 50


def screen(visit: Visit) -> Screen:
    return visit.at(visit.address.only(["id", "timezone", "page"])).now(_screen)


def prompt_name(row: PromptRow) -> Cell:
    """Its opening words where the log still has them, and else its id."""
    cell = key_cell("prompt", row.prompt.id)
    if not row.words:
        return cell
    said = "(a background task reported back)" if row.words.is_notice else row.words.text
    return replace(cell, label=shorten(said, _LONGEST_NAME, is_prose=True) or cell.label)


def _screen(visit: Visit) -> Screen:
    typed = visit.address.get("id")
    answer = visit.ask("prompts", where=f"prompt={typed}")
    result: Prompts = answer.result
    if not result.responses:
        raise NotFound(f"no prompt's id starts with {typed!r}.")
    row, shown = result.rows[0], answer.blocks()
    prompt, name = row.prompt, key_cell("prompt", row.prompt.id).label
    figures = [Headline(title, one, remark=remark) for title, one, remark in prompt_figures(row)]
    session = say("Session {}", visit.session_cell(prompt.sessions[0]))
    place: list[Text] = [
        cells.time(row.first_time),
        session,
        key_cell("project", prompt.project),
        f"Prompt {name}",
    ]
    title = row.words.text if row.words and not row.words.is_notice else prompt_name(row).label
    responses = next(one for one in shown if isinstance(one, Table))
    content = together(
        controls.screen_head(title, words(joined(place, " · "), visit.address.leads_to)),
        visit.drawn([Headlines(figures)]),
        tag("div.stack", visit.drawn([_chart(result.responses)] * (len(result.responses) > 2))),
        controls.section("Responses", controls.paged(visit.address, responses)),
        _results(result.responses),
        visit.drawn(shown[-1:]),
    )
    # A browser keeps titles in its history, so the words stay out of this one.
    return Screen(f"Prompt {name}", content)


def _chart(responses: Sequence[Response]) -> Chart:
    return Chart(
        "Cost of each response",
        [f"{one.time:%H:%M:%S}" if one.time else "?" for one in responses],
        [one.cost_usd for one in responses],
        "usd",
        BLUE,
        "USD",
        if_unknown="Unknown: no response has a price.",
        bases=[at_least(not one.turn.step.request.finished) for one in responses],
        events=[
            Mark(position, "rebuild", cause_cell(one.turn.rebuild.cause))
            for position, one in enumerate(responses)
            if one.turn.rebuild
        ],
    )


def _results(responses: Sequence[Response]) -> Markup | None:
    every = [(one, result) for one in responses for result in one.turn.results]
    if not every:
        return None
    largest = sorted(every, key=lambda pair: -pair[1].size)[:_LARGEST_RESULTS]
    short = short_names({result.path for _, result in largest if result.path})
    files = [cells.name(one.path, short.get(one.path, "")) for _, one in largest]
    table = [
        Column("Tool", [result.name or "unnamed" for _, result in largest]),
        *([Column("File", files)] if short else []),
        key_column("agent", [one.turn.step.thread.agent for one, _ in largest]),
        Column("Called at", [cells.time(one.time, with_seconds=True) for one, _ in largest]),
        Column("Bytes", [cells.count(result.size) for _, result in largest]),
    ]
    notes = Notes([f"These are the largest of {len(every):,}."] * (len(every) > len(largest)))
    return controls.section("Tool results, the largest first", html_fragment([Table(table), notes]))

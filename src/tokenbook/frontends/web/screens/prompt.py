"""One prompt: its responses, and the results of the tools that they called."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from tokenbook.analysis.conversation.context_items import IMAGE_BYTES
from tokenbook.core.errors import NotFound
from tokenbook.engine.keys.short_names import short_names
from tokenbook.frontends.web import controls
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import cells
from tokenbook.present.blocks import Chart, Column, Headline, Headlines, Mark, Table, cell_chart
from tokenbook.present.cells import Cell, Text, joined, say
from tokenbook.present.colours import BLUE
from tokenbook.present.page.elements import tag, together, words
from tokenbook.reports.cache.findings import cause_cell
from tokenbook.reports.parts.groups import key_cell, key_cells, key_column
from tokenbook.reports.prompts.compute import PromptRow, Prompts, Response
from tokenbook.reports.prompts.view import prompt_figures

_RESULT_ROWS = 25
_MOST_ASKED_BY_ID = 100
_NOTICE = "(a background task reported back)"


def screen(visit: Visit) -> Screen:
    return visit.now(_screen)


def words_of(rows: Sequence[PromptRow]) -> dict[str, str]:
    """By id, each one's opening words; empty where the log no longer has them."""
    return {
        row.prompt.id: "" if not row.words else _NOTICE if row.words.is_notice else row.words.text
        for row in rows
        if row.prompt.id
    }


def prompt_column(rows: Sequence[PromptRow], total: str = "") -> Column:
    names, ids = words_of(rows), key_cells("prompt", [row.prompt.id for row in rows])
    return Column("Prompt", [controls.renamed(one, names) for one in ids], total)


def prompt_names(visit: Visit, ids: Sequence[str | None]) -> Mapping[str, str]:
    """The opening words of at least these prompts, which are in the visit's scope."""
    known = visit.asker.prompt_words
    if missing := {one for one in ids if one and one not in known}:
        asking = visit.at_list_price()
        if len(missing) > _MOST_ASKED_BY_ID:
            answer = asking.ask_in_period("prompts", text=True)
        else:
            where = [f"prompt={one}" for one in missing]
            answer = asking.ask_whole("prompts", where=where, text=True)
        known |= dict.fromkeys(missing, "") | words_of(answer.result.rows)
    return known


def _screen(visit: Visit) -> Screen:
    typed = visit.address.get("id")
    answer = visit.ask_whole("prompts", where=f"prompt={typed}")
    result: Prompts = answer.result
    if not result.responses:
        raise NotFound(f"no prompt's id starts with {typed!r}.")
    row, shown = result.rows[0], answer.blocks()
    prompt, name = row.prompt, key_cell("prompt", row.prompt.id).label
    figures = [Headline(title, one, remark=remark) for title, one, remark in prompt_figures(row)]
    figures.sort(key=lambda one: not (isinstance(one.figure, Cell) and one.figure.unit == "usd"))
    session = say("Session {}", visit.session_cell(prompt.sessions[0]))
    place: list[Text] = [
        cells.time(row.first_time),
        session,
        key_cell("project", prompt.project),
        f"Prompt {name}",
    ]
    title = words_of([row]).get(prompt.id or "") or f"Prompt {name}"
    responses = next(one for one in shown if isinstance(one, Table))
    content = together(
        controls.screen_head(title, words(joined(place, " · "), visit.address.leads_to)),
        visit.drawn([Headlines(figures)]),
        tag(
            "div.stack",
            visit.drawn([_chart(result.responses, responses)])
            if len(result.responses) > 2
            else None,
        ),
        controls.section("Responses", controls.paged(visit, responses)),
        _results(visit, result.responses),
        visit.drawn(shown[-1:]),
    )
    # A browser keeps titles in its history, so the words stay out of this one.
    return Screen(f"Prompt {name}", content, session=prompt.sessions[0])


def _chart(responses: Sequence[Response], table: Table) -> Chart:
    times = [f"{one.time:%H:%M:%S}" if one.time else "?" for one in responses]
    costs = [one for one in table.column("cost").cells if isinstance(one, Cell)]
    chart = cell_chart("Cost of each response", times, costs, BLUE, "USD")
    chart.if_unknown = "Unknown: no response has a price."
    chart.events = [
        Mark(position, "rebuild", cause_cell(one.turn.rebuild.cause))
        for position, one in enumerate(responses)
        if one.turn.rebuild
    ]
    return chart


def _results(visit: Visit, responses: Sequence[Response]) -> Markup | None:
    every = [(one, result) for one in responses for result in one.turn.results]
    if not every:
        return None
    largest = sorted(every, key=lambda pair: -pair[1].size - pair[1].images * IMAGE_BYTES)
    short = short_names({result.path for _, result in largest if result.path})
    files = [cells.name(one.path, short.get(one.path, "")) for _, one in largest]
    table = [
        Column("Tool", [result.name or "unnamed" for _, result in largest]),
        *([Column("File", files)] if short else []),
        key_column("agent", [one.turn.step.thread.agent for one, _ in largest]),
        Column("Called at", [cells.time(one.time, with_seconds=True) for one, _ in largest]),
        Column("Bytes", [cells.count(result.size) for _, result in largest]),
    ]
    if any(result.images for _, result in largest):
        table.append(Column("Images", [cells.count(result.images) for _, result in largest]))
    listed = controls.paged(visit, Table(table), _RESULT_ROWS, "results")
    return controls.section("Tool results, the largest first", listed)

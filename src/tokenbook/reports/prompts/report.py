"""`prompts` and its public keys."""

from collections.abc import Mapping
from typing import Any

from tokenbook.analysis.conversation.rebuilds import extra_cost
from tokenbook.engine.opening.opening import ALL_SESSIONS, CALLER_OR_ALL, ONE_SESSION, Subject
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import ANY_ID, FILE, QUERY, REDACT, TEXT
from tokenbook.reports.parts.measures import CAVEATS, COST_BASIS, MEASURES
from tokenbook.reports.prompts.compute import DEFAULT_DAYS, SORTS, PromptRow, Prompts, compute
from tokenbook.reports.prompts.view import view


def _session(row: PromptRow) -> str | None:
    sessions = row.prompt.sessions
    return sessions[0] if row.prompt.id or len(sessions) == 1 else None


_ROW = (
    Fields(prompt="prompt.id")
    + MEASURES.within("prompt.measures")
    + Fields(session=_session, project=lambda row: (_session(row) and row.prompt.project) or None)
    + Fields("first_time", "last_time")
    + Fields(
        seconds="prompt.seconds",
        subagents="prompt.subagents",
        subagent_responses="prompt.of_subagents.responses",
        subagent_cost_usd="prompt.of_subagents.cost_usd",
        tool_calls="work.tool_calls",
        rebuilds="rebuilds",
        rebuild_extra_usd=lambda row: (
            None if row.work.rebuilds is None else extra_cost(row.work.rebuilds)
        ),
    )
)
_WORDS = Fields(
    text=lambda row: (row.words and row.words.text) or None,
    is_task_notification=lambda row: row.words and row.words.is_notice,
)
_TOOLS = Fields(tools=lambda row: row.work.tools and dict(row.work.tools.most_common()))
_RESULT = Fields(
    tool=lambda one: one.name or None,
    path=lambda one: one.path or None,
    bytes="size",
    images="images",
)
_REBUILD = Fields("cause", "basis", "tokens", "extra_usd", "idle_seconds")
_RESPONSE = (
    Fields("time")
    + Fields("session", "agent", "role", agent_id=lambda one: one.agent_id or None).within(
        "turn.step.thread"
    )
    + Fields(model="turn.step.tariff.model")
    + Fields(
        input_tokens="input",
        output_tokens="output",
        cache_write_tokens="cache_write",
        cache_read_tokens="cache_read",
        context_tokens="context",
        is_finished=lambda request: bool(request.finished),
    ).within("turn.step.request")
    + Fields("cost_usd")
    + Fields(
        tool_results=lambda turn: _RESULT.each(turn.results),
        rebuild=lambda turn: turn.rebuild and _REBUILD.of(turn.rebuild),
    ).within("turn")
)


def _fields(result: Prompts) -> Fields:
    """Data may be read by a program even on a terminal, so only --text puts the words in it."""
    return _ROW + _WORDS if result.gives_text else _ROW


def rows_data(result: Prompts) -> list[Record]:
    return (_fields(result) + _TOOLS + CAVEATS.within("prompt.measures")).each(result.rows)


def _data(result: Prompts) -> Record:
    data: Record = {
        "rows": rows_data(result),
        "totals": MEASURES.of(result.totals),
        "cost_basis": COST_BASIS,
        "unpriced_models": result.unpriced_models,
        "unitemised_usd": result.by_client.unitemised_usd,
        "client_guess_usd": result.by_client.client_guess_usd,
        "future_responses": result.future_responses,
        "rows_left_out": result.count - len(result.rows),
        "notes": result.notes,
    }
    if result.responses is not None:
        data["requests"] = _RESPONSE.each(result.responses)
        if result.rows[0].work.tools is None:
            data["requests"] = [one | {"tool_results": None} for one in data["requests"]]
    return data


def _sheet(result: Prompts) -> Sheet:
    fields = _ROW + Fields(cost_basis=lambda _: COST_BASIS) + _fields(result)
    return Sheet(fields.keys, fields.each(result.rows))


def _subject(values: Mapping[str, Any]) -> Subject:
    if values[FILE.name] is not None:
        return ONE_SESSION
    return CALLER_OR_ALL if values[ANY_ID.name] is None else ALL_SESSIONS


REPORT = Report[Prompts](
    help="What each prompt cost, with its subagents.\n\n"
    f"ID is a session's or a prompt's. Without one, the last {DEFAULT_DAYS} days of work.",
    options=(ANY_ID, *list_options(SORTS), TEXT, FILE, REDACT, *QUERY),
    subject=_subject,
    compute=compute,
    view=view,
    data=_data,
    sheet=_sheet,
    warnings=lambda result, _: result.warnings,
)

"""`modes` and its public keys."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from tokenbook.engine.keys.registry import parse_conditions
from tokenbook.engine.opening.opening import ALL_SESSIONS, NO_HISTORY, ONE_SESSION, Subject
from tokenbook.present.data import Fields, Record
from tokenbook.reports.definition import Report
from tokenbook.reports.docs.report import PAIR
from tokenbook.reports.modes.compute import Modes, compute, is_gemini
from tokenbook.reports.modes.view import GEMINI, savings, view
from tokenbook.reports.options import FILE, PLACES, SESSION, WHERE, WORKSPACE, Option
from tokenbook.sources.source import MODES
from tokenbook.trial.data import LINK

_PAST = Fields("sessions", "output_tokens")
_USAGE = Fields(
    *("session", "sessions", "turns", "output_tokens", "cache_read_tokens", "is_partial"),
    *("has_every_count", "by_mode", "other_output_tokens", "is_current_mode_only"),
    history=lambda usage: _PAST.of(usage.history),
    line_counted=lambda usage: _PAST.of(usage.line_counted),
) + Fields("undated_sessions")


def _data(result: Modes) -> Record:
    if result.usage is None:
        return {"host": "gemini", "note": GEMINI, "savings": None}
    return _USAGE.of(result.usage) | {
        "memory_pairs": PAIR.each(result.pairs),
        "trials": LINK.each(result.trials),
        "savings": None,
        "note": savings(result.is_lifetime),
    }


def _subject(values: Mapping[str, Any]) -> Subject:
    if is_gemini(values["host"], values[WORKSPACE].environ):
        return NO_HISTORY
    return ALL_SESSIONS if values["lifetime"] or values["period"] is not None else ONE_SESSION


def _conditions(given: Iterable[str]) -> list[tuple[str, str]]:
    conditions = parse_conditions(given)
    if "session" in dict(conditions):  # --all and --since would ignore it
        raise ValueError("choose a session with --session.")
    return conditions


REPORT = Report[Modes](
    help="Output tokens by mode: what /caveman-stats shows.",
    options=(
        Option("lifetime", "--all", "Cover every session.", kind="switch"),
        Option("period", "--since", "Cover every response from this date, or 7d, 12h ago.", "WHEN"),
        Option("share", "--share", "Print one line.", kind="switch"),
        replace(FILE, flags="--session-file", help="Report on this transcript."),
        replace(SESSION, flags="--session-id --session", help="Report on this session."),
        Option("host", "--host", "The agent that is asking.", choices=("claude", "gemini")),
        replace(WHERE, parse=_conditions),
        *PLACES,
    ),
    subject=_subject,
    needs=MODES,
    compute=compute,
    view=view,
    data=_data,
    warnings=lambda result, _: result.warnings,
)

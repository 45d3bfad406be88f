"""`whatif` and its public keys."""

from tokenbook.analysis.conversation.start_up import BYTES_PER_TOKEN
from tokenbook.analysis.replay.outcome import Effects
from tokenbook.engine.opening.opening import CALLER_OR_ALL
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import ID, QUERY, Option
from tokenbook.reports.whatif.compute import SORTS, WhatIf, compute
from tokenbook.reports.whatif.options import LEVERS
from tokenbook.reports.whatif.view import view

_COSTS = Fields(
    "recorded_usd",
    "replayed_usd",
    replayed_low_usd="low_usd",
    replayed_high_usd="high_usd",
    saving_usd="saving_usd",
)
_SESSION = Fields("session", "project") + _COSTS.within("costs") + Fields("is_lower_bound")
_KIND = Fields("kind", "recorded_count", "replayed_count", "recorded_usd", "replayed_usd")
_MODEL = Fields(**{"from": "source", "to": "target", "for": "where"})
_CHANGES = Fields(
    models=lambda changes: _MODEL.each(changes.models),
    main_cache_lifetime="main_lifetime",
    subagent_cache_lifetime="subagent_lifetime",
    effort=lambda changes: changes.effort or None,
    tool_output=lambda changes: next(
        (c.limit // BYTES_PER_TOKEN for c in changes.result_caps), None
    ),
) + Fields("compact_at", "trim_start", "no_fast")
_HISTORY = Fields("responses", "unpriced_responses", "unfinished_responses", "is_lower_bound")
_EFFECTS = Fields(*Effects.__struct_fields__)
_RULE = Fields(
    "responses",
    "accuracy",
    "hits_predicted",
    "misses_predicted",
    "unexpected_hits",
    "unexpected_misses",
)
_SUMMARY = Fields("tokens", output_tokens="output", compactions_measured="compactions")
_SORT = list_options(SORTS)[0]
_TOP = Option("top", "--top", "Show only the N sessions that change most.", "N", "number")


def _sheet(whatif: WhatIf) -> Sheet:
    return Sheet(_SESSION.keys, _SESSION.each(whatif.sessions.rows))


def _data(whatif: WhatIf) -> Record:
    replay = whatif.replay
    return {
        **{key: whatif.known(usd) for key, usd in _COSTS.of(replay.costs).items()},
        "basis": "replayed",
        **_HISTORY.of(replay.history),
        "changes": _CHANGES.of(replay.changes),
        "kinds": _KIND.each(replay.kinds if replay.history.is_priced else ()),
        "sessions": _sheet(whatif).rows,
        "effects": _EFFECTS.of(replay.effects),
        "summary": _SUMMARY.of(replay.summary) if replay.summary else None,
        "cache_rule": _RULE.of(replay.history.rule),
        "notes": whatif.findings,
        "unknowns": whatif.unknowns,
        "rows_left_out": whatif.sessions.left_out,
    }


REPORT = Report[WhatIf](
    help="What would the same work have cost with other settings?\n\n"
    "Prices your recorded requests again, as if the settings had been different. It covers all"
    " sessions, or the one with this ID.",
    options=(ID, *LEVERS, _SORT, _TOP, *QUERY),
    subject=CALLER_OR_ALL,
    compute=compute,
    view=view,
    data=_data,
    sheet=_sheet,
    warnings=lambda whatif, _: whatif.warnings,
)

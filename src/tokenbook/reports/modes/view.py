"""The mode report, in the layout that caveman's users know."""

from collections.abc import Iterator

from tokenbook.analysis.conversation.memory_files import Pair
from tokenbook.core.caveman import OFF
from tokenbook.core.numbers import counted
from tokenbook.engine.keys.modes import UNKNOWN_MODE
from tokenbook.present.blocks import Block, Verbatim
from tokenbook.present.cells import Text
from tokenbook.reports.docs.compute import BYTES_CAVEAT
from tokenbook.reports.modes.compute import Modes, ModeUsage
from tokenbook.trial.findings import link_line

GEMINI = (
    "Modes are Claude Code's alone. For Gemini's usage, run `tokenbook session --source gemini`,"
    " or in Gemini CLI use /stats model and /stats session."
)
_RULE = "─" * 34
_PATH_CHARACTERS = 45


def savings(is_lifetime: bool) -> str:
    subject = "these sessions" if is_lifetime else "this session"
    return f"Savings: unknown — no measured comparison for {subject}."


def view(result: Modes) -> list[Block]:
    if result.usage is None:
        return [Verbatim([GEMINI, savings(result.is_lifetime)])]
    filters = [f"Only: {result.filters}"] if result.filters else []
    if result.is_one_line:
        return [Verbatim([_share_line(result.usage, result.period), *filters])]
    return [Verbatim([*_lines(result, result.usage), *filters])]


def _share_line(report: ModeUsage, since: str | None) -> str:
    sessions = f"in {counted(report.sessions, 'session')}{_window(since)}"
    least = "at least " if report.is_partial else ""
    return (
        f"🪨 {counted(report.turns, 'turn')}, {least}{report.output_tokens:,} output tokens"
        f" {'this session' if report.session else sessions}; savings unknown — caveman.sh"
    )


def _lines(result: Modes, report: ModeUsage) -> list[Text]:
    name, since = result.session_name, result.period
    if report.session:
        shown = name if len(name) <= _PATH_CHARACTERS else f"...{name[-_PATH_CHARACTERS:]}"
        lines = ["Caveman Stats", _RULE, f"Session:  {shown}", f"Turns:    {report.turns:,}"]
    else:
        lines = [
            f"Caveman Stats — Lifetime{_window(since)}",
            _RULE,
            f"Sessions:   {report.sessions:,}",
        ]
        lines.append(f"Turns:      {_known(report.turns, report.has_every_count)}")
    if report.turns or report.output_tokens:
        lines += [
            _RULE,
            f"{'Output tokens:':23}{_known(report.output_tokens, not report.is_partial)}",
            f"{'Cache-read tokens:':23}{_known(report.cache_read_tokens, report.has_every_count)}",
            _RULE,
            *_mode_lines(report),
        ]
    else:
        lines += [
            _RULE,
            "No responses yet." if report.session else "No responses in Claude Code's transcripts.",
        ]
    return [
        *lines,
        *_history_lines(report),
        savings(result.is_lifetime),
        *map(link_line, result.trials),
        *_pair_lines(result.pairs),
    ]


def _pair_lines(pairs: list[Pair]) -> Iterator[str]:
    if pairs:
        yield "Memory file sizes:"
        for one in pairs:
            sizes = f"{one.original_bytes:,} → {one.bytes:,} bytes"
            yield f"  {one.path}: {sizes}, {one.difference:,} fewer"
        yield BYTES_CAVEAT


def _window(since: str | None) -> str:
    if not since:
        return ""
    return f" (last {since})" if since[-1] in "dhDH" else f" (since {since})"


def _known(count: int, is_whole: bool) -> str:
    if is_whole:
        return f"{count:,}"
    return f"{count:,} known (partial; total unknown)" if count else "unknown (usage unavailable)"


def _mode_lines(report: ModeUsage) -> Iterator[str]:
    def name(mode: str) -> str:
        return "caveman off" if mode == OFF else mode

    modes = {mode: count for mode, count in report.by_mode.items() if mode != UNKNOWN_MODE}
    if len(modes) == len(report.by_mode) == 1:
        [(mode, count)] = modes.items()
        remark = " (current mode; no transition log)" if report.is_current_mode_only else ""
        yield f"Mode: {name(mode)}{remark}"
        if report.other_output_tokens:
            yield f"  main thread: {count:,} tokens"
    else:
        yield "Output tokens by mode:"
        yield from (f"  {name(mode)}: {count:,} tokens" for mode, count in modes.items())
        if UNKNOWN_MODE in report.by_mode:
            yield f"  unattributed: {report.by_mode[UNKNOWN_MODE]:,} tokens (mode unknown)"
    if report.other_output_tokens:
        yield f"  subagents and compactions: {report.other_output_tokens:,} tokens (no mode)"


def _history_lines(report: ModeUsage) -> Iterator[str]:
    for past, how in (
        (report.history, "Included, from caveman's history"),
        (report.line_counted, "Not included, as line-counted and so inflated"),
    ):
        if past.sessions:
            sessions = counted(past.sessions, "session")
            yield f"{how}: {sessions}, {past.output_tokens:,} output tokens"
    if report.undated_sessions:
        sessions = counted(report.undated_sessions, "session")
        yield f"Not included, as caveman's history has no response times: {sessions}"

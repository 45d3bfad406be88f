"""The segments that context-stats has, in its formats. Each returns its coloured parts, if any."""

import os

from tokenbook.core import files, numbers, pace, paths, quickjson, zones
from tokenbook.statusline import git as repository
from tokenbook.statusline import readings, state
from tokenbook.statusline.moment import Moment

Parts = list[tuple[str, str]]  # text, and the parameters of its colour

GUESS_MARK = " (client's guess)"
_MAX_ACCOUNT_FILE = 64 * 2**20


def quiet(now: Moment, text: str, name: str = "separator") -> Parts:
    return [(text, now.settings[f"color_{name}"] or now.settings["color_separator"])]


def _tokens(now: Moment, count: int) -> str:
    return numbers.exact(count) if now.settings["token_detail"] else numbers.abbreviated(count)


def directory(now: Moment) -> Parts:
    path, given = now.payload.directory, now.settings.given
    name = [path or "~", *paths.path_parts(path)][-1]
    return [(name, given.get("color_project_name") or given.get("color_blue") or "0;36")]


def git(now: Moment) -> Parts:
    payload, given = now.payload, now.settings.given
    for place in dict.fromkeys(filter(None, (payload.project, payload.directory))):
        branch, changes = repository.status(place, now.is_live) or ("", None)
        if branch:
            parts = [
                (branch, given.get("color_branch_name") or given.get("color_magenta") or "0;32")
            ]
            if changes:
                count = (
                    f"{repository.MAX_CHANGES}+" if changes > repository.MAX_CHANGES else changes
                )
                parts += [(" ", ""), (f"[{count}]", now.settings["color_cyan"])]
            return parts
    return []


def pr(now: Moment) -> Parts:
    number = now.payload.count("pr", "number")
    return quiet(now, f"#{number}") if number else []


def context(now: Moment) -> Parts:
    payload, settings, window = now.payload, now.settings, now.window()
    if payload.used and payload.has_outgrown_window and not window:
        return quiet(now, f"{_tokens(now, payload.used)} used, window unknown")
    if not (payload.used and window):
        return quiet(now, "context unknown") if payload.usage and window else []
    free = zones.free_tokens(payload.used, window, payload.compacts_at, settings)
    zone = zones.zone_of(payload.used, window, settings)
    figure = f"{_tokens(now, free)} ({100 * free / window:.1f}%)"
    parts = [(figure, settings["color_context_length"] or zone.colour(settings))]
    for mark in (zone.name, zone.icon) if settings["show_pacman"] else (zone.name,):
        parts += [("·", ""), (mark, settings["color_zone"] or zone.colour(settings))]
    if payload.has_outgrown_window:
        parts += [(" ", ""), *quiet(now, f"({numbers.rounded(window)} assumed)")]
    return parts


def mi(now: Moment) -> Parts:
    payload, settings, window = now.payload, now.settings, now.window()
    if not (payload.used and window):
        return []
    score = zones.mi_of(payload.used, window, payload.model, settings)
    fill = payload.used / window
    if score <= 0.8 or fill >= 0.8:
        slot = "color_red"
    else:
        slot = "color_yellow" if score < 0.9 or fill >= 0.4 else "color_green"
    return [(f"MI:{score:.3f}", settings["color_mi_score"] or settings[slot])]


def tps(now: Moment) -> Parts:
    rows, settings = now.rows() if now.payload.used else [], now.settings
    turns = [
        pace.turn(rows[n - 1][state.API_MS] or 0, row[state.API_MS] or 0, row[state.OUTPUT] or 0)
        for n, row in enumerate(rows)
        if n
    ]
    speed = pace.tokens_per_second([turn for turn in turns if turn][-settings["tps_window"] :])
    if speed is None:
        return []
    return quiet(now, f"{speed:.{settings['tps_precision']}f} {settings['tps_unit']}", "tps")


def delta(now: Moment) -> Parts:
    used = now.payload.used
    earlier = [size for size in map(state.used, now.rows()) if size and size != used]
    if used and earlier and used > earlier[-1]:
        return quiet(now, f"+{_tokens(now, used - earlier[-1])}", "delta")
    return []


def cost(now: Moment) -> Parts:
    if now.payload.cost is None:
        return []
    mark = GUESS_MARK * readings.is_cost_guessed(now.live, now.payload)
    return quiet(now, f"${now.payload.cost:.2f}{mark}", "cost")


def model(now: Moment) -> Parts:
    payload = now.payload
    words = [payload.text("model", "display_name") or payload.text("model") or "Claude"]
    budget = payload.count("model", "thinking_budget") or payload.count(
        "model", "thinking", "budget"
    )
    if budget:
        words.append(f"{_budget(budget)} tokens thinking")
    if now.settings["show_effort"] and (effort := payload.text("effort", "level")):
        words.append(effort)
    return quiet(now, "·".join(words), "model")


def _budget(tokens: int) -> str:
    if tokens >= 1_000_000:
        return f"{tokens // 1_000_000}M"
    if tokens >= 10_000:
        return f"{round(tokens / 1000)}k"
    return f"{tokens // 1000}k" if tokens >= 5000 else str(tokens)


def account(now: Moment) -> Parts:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    data = files.read(os.path.join(folder, ".claude.json"), _MAX_ACCOUNT_FILE) or b""
    # The file can be megabytes of other things, so only this one value is parsed.
    after_key = data.partition(b'"oauthAccount"')[2][:65_536].partition(b":")[2]
    if not after_key:
        return []
    found, _ = quickjson.value_at(after_key.decode("utf-8", "replace"), 0)
    address = found.get("emailAddress") if isinstance(found, dict) else None
    return quiet(now, address, "account") if address and isinstance(address, str) else []


def session(now: Moment) -> Parts:
    return quiet(now, now.payload.session, "session") if now.payload.session else []

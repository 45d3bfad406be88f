"""The segments that say how things stand, in either style. Each returns its coloured parts."""

from tokenbook.core import numbers, pace, paths, zones
from tokenbook.statusline import readings, state
from tokenbook.statusline.git import MAX_CHANGES
from tokenbook.statusline.moment import Moment

Parts = list[tuple[str, str]]  # text, and the parameters of its colour


def quiet(now: Moment, text: str, name: str = "separator") -> Parts:
    return [(text, now.settings[f"color_{name}"] or now.settings["color_separator"])]


def _tokens(now: Moment, count: int) -> str:
    if now.is_labelled and not now.settings.given.get("token_detail"):
        return numbers.rounded(count)
    return numbers.exact(count) if now.settings["token_detail"] else numbers.abbreviated(count)


def directory(now: Moment) -> Parts:
    path, given = now.payload.directory, now.settings.given
    name = [path or "~", *paths.path_parts(path)][-1]
    return [(name, given.get("color_project_name") or given.get("color_blue") or "0;36")]


def git(now: Moment) -> Parts:
    (branch, changes), given = now.branch(), now.settings.given
    if not branch:
        return []
    parts = [(branch, given.get("color_branch_name") or given.get("color_magenta") or "0;32")]
    if changes:
        count = f"{MAX_CHANGES}+" if changes > MAX_CHANGES else changes
        noun = "files" if changes > 1 else "file"
        text = f"({count} {noun} changed)" if now.is_labelled else f"[{count}]"
        parts += [(" ", ""), (text, now.settings["color_cyan"])]
    return parts


def pr(now: Moment) -> Parts:
    number = now.payload.count("pr", "number")
    return quiet(now, f"PR #{number}" if now.is_labelled else f"#{number}") if number else []


def context(now: Moment) -> Parts:
    payload, settings, window = now.payload, now.settings, now.window()
    if payload.used and payload.has_outgrown_window and not window:
        used = _tokens(now, payload.used)
        labelled = f"context {used} tokens used, maximum unknown"
        return quiet(now, labelled if now.is_labelled else f"{used} used, window unknown")
    if not (payload.used and window):
        return quiet(now, "context unknown") if payload.usage and window else []
    if now.is_labelled:
        return _labelled_context(now, payload.used, window)
    free = zones.free_tokens(payload.used, window, payload.compacts_at, settings)
    found = zones.zone_of(payload.used, window, settings)
    figure = f"{_tokens(now, free)} ({100 * free / window:.1f}%)"
    parts = [(figure, settings["color_context_length"] or found.colour(settings))]
    for mark in (found.name, found.icon) if settings["show_pacman"] else (found.name,):
        parts += [("·", ""), (mark, settings["color_zone"] or found.colour(settings))]
    if payload.has_outgrown_window:
        parts += [(" ", ""), *quiet(now, f"({numbers.rounded(window)} assumed)")]
    return parts


def _labelled_context(now: Moment, used: int, window: int) -> Parts:
    settings = now.settings
    room = zones.free_tokens(0, window, now.payload.compacts_at, settings) or window
    whole = _tokens(now, room) + (" assumed" if now.payload.has_outgrown_window else "")
    if room < window:
        whole = f"~{whole} before auto-compact"
    colour = settings["color_context_length"] or _zone_colour(now, used, window)
    return [
        (f"context {numbers.percent(used / room, 0)} used", colour),
        (" ", ""),
        *quiet(now, f"({_tokens(now, used)} of {whole})"),
    ]


def _zone_colour(now: Moment, used: int, window: int) -> str:
    """With no name beside it, the colour must rise with the size: no amber early, no grey last."""
    found = zones.zone_of(used, window, now.settings)
    if found in (zones.EXDUMP, zones.DEAD):
        return str(now.settings["color_red"])
    return (zones.PLAN if found is zones.PRICING else found).colour(now.settings)


def zone(now: Moment) -> Parts:
    used, window = now.payload.used, now.window()
    if not (used and window):
        return []
    found = zones.zone_of(used, window, now.settings)
    colour = now.settings["color_zone"] or _zone_colour(now, used, window)
    return [(f"{found.size} context: {found.meaning}", colour)]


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
    text = f"room score {score:.2f} (1 = empty)" if now.is_labelled else f"MI:{score:.3f}"
    return [(text, settings["color_mi_score"] or settings[slot])]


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
    figure = f"{speed:.{settings['tps_precision']}f}"
    if now.is_labelled:
        return quiet(now, f"speed ~{figure} {settings.given.get('tps_unit', 'tokens/s')}", "tps")
    return quiet(now, f"{figure} {settings['tps_unit']}", "tps")


def delta(now: Moment) -> Parts:
    used = now.payload.used
    earlier = [size for size in map(state.used, now.rows()) if size and size != used]
    if used and earlier and used > earlier[-1]:
        growth = _tokens(now, used - earlier[-1])
        labelled = f"context grew {growth} tokens"
        return quiet(now, labelled if now.is_labelled else f"+{growth}", "delta")
    return []


def cost(now: Moment) -> Parts:
    if now.payload.cost is None:
        return []
    mark = guess_mark(now)
    bound = numbers.AT_LEAST if now.payload.get("cost", "is_lower_bound") is True else ""
    if now.is_labelled:
        return quiet(now, f"session {numbers.dollars(now.payload.cost, mark=bound)}{mark}", "cost")
    return quiet(now, f"{bound}${now.payload.cost:.2f}{mark}", "cost")


def guess_mark(now: Moment) -> str:
    return " (Claude Code's guess)" if readings.is_cost_guessed(now.live, now.payload) else ""


def last_prompt(now: Moment) -> Parts:
    """Never exact: an earlier prompt's background task adds to the same counter."""
    if now.payload.cost is None or (amount := now.tally().last_prompt) is None:
        return []
    figure = numbers.dollars(amount, mark="~" if now.tally().hears_notices() else numbers.AT_LEAST)
    return quiet(now, f"last prompt {figure}{guess_mark(now)}", "cost")


def model(now: Moment) -> Parts:
    payload = now.payload
    words = [payload.text("model", "display_name") or payload.text("model") or "Claude"]
    budget = payload.count("model", "thinking_budget") or payload.count(
        "model", "thinking", "budget"
    )
    if budget:
        words.append(f"{_budget(budget)} tokens thinking")
    if now.settings["show_effort"] and (effort := payload.text("effort", "level")):
        words.append(f"{effort} effort" if now.is_labelled else effort)
    return quiet(now, (", " if now.is_labelled else "·").join(words), "model")


def _budget(tokens: int) -> str:
    if tokens >= 1_000_000:
        return f"{tokens // 1_000_000}M"
    if tokens >= 10_000:
        return f"{round(tokens / 1000)}k"
    return f"{tokens // 1000}k" if tokens >= 5000 else str(tokens)


def account(now: Moment) -> Parts:
    return quiet(now, address, "account") if (address := now.account()) else []


def session(now: Moment) -> Parts:
    name = now.payload.session
    return quiet(now, f"session id {name}" if now.is_labelled else name, "session") if name else []

"""The segments that look ahead or around: cache, limits, today's cost, mode and the warning."""

import time

from tokenbook.core import budgets, numbers, pace, paths
from tokenbook.core import caveman as caveman_files
from tokenbook.statusline import readings
from tokenbook.statusline.moment import Moment
from tokenbook.statusline.segments import Parts, guess_mark, quiet
from tokenbook.statusline.tally import cold_price

_CAVEMAN_ORANGE = "38;5;172"


def _clock(now: Moment, seconds: float) -> str:
    """A local time, and not a countdown, since Claude Code does not call us while idle."""
    form = "%H:%M" if abs(seconds - now.now) < 12 * 3600 else "%a %H:%M"
    return time.strftime(form, time.localtime(seconds))


def cache(now: Moment) -> Parts:
    payload = now.payload
    warm, expires = payload.get("prompt_cache", "warm"), payload.cache_expiry(now.now)
    is_resumed = payload.get("prompt_cache") is None and payload.used
    if is_resumed and (usd := cold_price(now.live, payload.session, now.now)) is not None:
        text = f"cache expired, {numbers.dollars(usd, mark='~')} to rebuild"
        return [(text, now.settings["color_yellow"])]
    if not isinstance(warm, bool) or payload.get("prompt_cache", "caching_observed") is False:
        return []
    rewrite = _rewrite_cost(now)
    price = "" if rewrite is None else f"{numbers.dollars(rewrite, mark='~')} to rebuild"
    when = _clock(now, expires) if expires else ""
    if warm and (expires is None or expires > now.now):
        state = f"cache expires {when}" if when else "cache active"
        return quiet(now, state + (price and (f", then {price}" if when else f", {price}")))
    return [("cache expired" + (price and f", {price}"), now.settings["color_yellow"])]


def _rewrite_cost(now: Moment) -> float | None:
    """The list price of writing the whole prompt to the cache again."""
    payload, summary = now.payload, now.summary()
    tokens = payload.cache_tokens()
    if not tokens:
        return None
    for model in (payload.model, payload.model.removesuffix("[1m]")):
        if summary.get("rates", model):
            over = summary.number("rates", model, "long_prompt_over")
            tier = ("fast_" if payload.get("fast_mode") is True else "") + (
                "long" if over and tokens > over else "base"
            )
            rate = summary.number("rates", model, tier, payload.text("prompt_cache", "ttl"))
            return None if rate is None else tokens * rate / 1e6
    return None


def five_hour(now: Moment) -> Parts:
    return _limit(now, "five_hour")


def seven_day(now: Moment) -> Parts:
    return _limit(now, "seven_day")


def _limit(now: Moment, limit: str) -> Parts:
    percentage, resets = now.payload.limit(limit, now.now)
    if percentage is None:
        return []
    if resets:
        percentage = readings.current_percentage(now.live, limit, percentage, resets)
    name, share, resets_word = pace.LIMIT_NAMES[limit], f"{percentage:.0f}%", " ↻"
    if now.is_labelled:
        name, share, resets_word = pace.LIMIT_LABELS[limit], f"{share} used", ", resets "
    if resets is None:
        return quiet(now, f"{name} {share}")
    if resets <= now.now:
        return quiet(now, f"{name} reset {_clock(now, resets)} (was {share})")
    text = f"{name} {share}{resets_word}{_clock(now, resets)}"
    if percentage >= 100:
        return [(f"{text} ⚠ used up", now.settings["color_red"])]
    if (end := pace.exhausted_at(limit, percentage, resets, now.now)) is None:
        return quiet(now, text)
    warned = f"{text} ⚠ runs out ~{_clock(now, end)}" + (" at this pace" if now.is_labelled else "")
    return [(warned, now.settings["color_yellow"])]


def _is_current(now: Moment, period: str) -> bool:
    start, end = (now.summary().number(period, key) or 0 for key in ("start", "end"))
    return start <= now.now < end


def _counted_today(now: Moment) -> float:
    """What this session's counter has risen by today, unless that is a guess."""
    payload = now.payload
    is_priced = bool(payload.cost) and not readings.is_cost_guessed(now.live, payload)
    return now.tally().today if is_priced else 0


def _spent(now: Moment, period: str, key: str = "cost_usd") -> tuple[float | None, bool]:
    """The one figure for a day, a week or a month, and whether it is a lower bound.

    The ledger is behind Claude Code's counter, and lacks the calls that no transcript has. So
    this session counts for at least what its counter has risen by today.
    """
    summary, own = now.summary(), _counted_today(now)
    synced = summary.number(period, key) if _is_current(now, period) else None
    if synced is None:
        return own or None, True
    is_lower_bound = summary.get(period, "is_lower_bound") is True
    if not _is_current(now, "day"):
        return synced + own, True
    if isinstance(summary.get("day", "sessions"), dict):
        own_synced = summary.number("day", "sessions", now.payload.session) or 0
        return synced + max(own - own_synced, 0), is_lower_bound
    unsynced = max(own - (summary.number("day", "cost_usd") or 0), 0)
    return synced + unsynced, is_lower_bound or bool(unsynced)


def today(now: Moment) -> Parts:
    payload, (amount, is_lower_bound) = now.payload, _spent(now, "day")
    if amount is None:
        return quiet(now, "today unpriced", "cost") if _is_current(now, "day") else []
    is_counter_priced = bool(payload.cost) and not readings.is_cost_guessed(now.live, payload)
    text = f"today {numbers.dollars(amount, mark=numbers.AT_LEAST if is_lower_bound else '')}"
    if is_counter_priced and payload.session and round(amount, 2) < round(payload.cost or 0, 2):
        is_older = now.tally().began_before_today
        text += " (session began before today)" if is_older else " (without part of this session)"
    return quiet(now, text, "cost")


def budget(now: Moment) -> Parts:
    key = "budgeted_usd" if now.settings["budget_sources"] else "cost_usd"
    amounts = [(period, now.settings[f"budget_{period}"], key) for period in budgets.PERIODS]
    try:
        chosen = budgets.chosen(paths.data_dir())
    except ValueError:
        return [("⚠ the budgets cannot be read: see tokenbook budget", now.settings["color_red"])]
    amounts += [(kind, amount, "all_usd") for kind, (amount, _) in chosen.items()]
    crossed = list(dict.fromkeys(filter(None, (_reached(now, *one) for one in amounts if one[1]))))
    crossed += [warning for period in budgets.CALENDAR for warning in _of_config(now, period)]
    if now.summary().get("are_budgets_unread") is True:
        crossed.append("config.toml has a mistake: see tokenbook budget")
    return [("⚠ " + ", ".join(crossed), now.settings["color_red"])] if crossed else []


def _reached(now: Moment, kind: str, limit: float, key: str) -> str:
    """Empty unless it is. `key` names the sum of the last sync that this budget counts."""
    whose, is_lower_bound, mark = "", False, ""
    if kind in budgets.CALENDAR:
        is_summed = now.summary().number(kind, key) is not None  # not before the next sync
        spent, is_lower_bound = _spent(now, kind, key if is_summed else "cost_usd")
        if spent != _spent(now, kind)[0]:
            whose = "all agents" if key == "all_usd" else "the agents of budget_sources"
    elif kind in ("session", "prompt"):
        spent = now.payload.cost if kind == "session" else now.tally().last_prompt
        mark = guess_mark(now)
    else:
        return ""  # the limits, the cache and the context have segments of their own
    if not budgets.is_crossed(spent, limit):
        return ""
    return budgets.spending_warning(kind, spent or 0, limit, whose, is_lower_bound) + mark


def _of_config(now: Moment, period: str) -> list[str]:
    """The budgets of config.toml that the last sync found crossed, if they concern this session."""
    listed, payload = now.summary().get(period, "crossed"), now.payload
    if not (listed and _is_current(now, period)):
        return []
    return [
        budgets.spending_warning(period, one["cost_usd"], one["limit"], one["whose"])
        if one["whose"]
        else _reached(now, period, one["limit"], "budgeted_usd")
        for one in listed
        if budgets.concerns(one["audience"], payload.session, payload.directory, payload.project)
    ]


def caveman(now: Moment) -> Parts:
    if (mode := now.caveman_mode()) == caveman_files.OFF:
        return []
    return [("[CAVEMAN]" if mode == "full" else f"[CAVEMAN:{mode.upper()}]", _CAVEMAN_ORANGE)]


def warning(now: Moment) -> Parts:
    payload, settings, window = now.payload, now.settings, now.window()
    threshold = settings["budget_context"] or settings["context_warning"]
    if not (threshold and payload.used and window):
        return []
    share = payload.used / window
    text = budgets.context_fill(payload.used, window)
    labelled = f"context {numbers.percent(share, 0)} used"
    if payload.percentage is not None and payload.percentage > 100 * share + 1:
        # Claude Code's own share is of the auto-compact window, whose size we can only infer.
        share = payload.percentage / 100
        limit = f" / ~{numbers.rounded(payload.compacts_at)}" if payload.compacts_at else ""
        text = (
            f"{numbers.rounded(payload.used)}{limit} ({numbers.percent(share, 0)} to auto-compact)"
        )
        sizes = numbers.rounded(payload.used) + (limit.replace("/", "of") or " tokens")
        labelled = f"{numbers.percent(share, 0)} of the room before auto-compact used ({sizes})"
    if share < threshold:
        return []
    text = f"⚠ {labelled}: run /compact" if now.is_labelled else f"⚠ {text}: /compact"
    return [(text, now.settings["color_red" if share >= 0.9 else "color_yellow"])]

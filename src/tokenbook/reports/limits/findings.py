"""How full each limit is, and where to look for the reason."""

from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter

from tokenbook.core.numbers import counted
from tokenbook.core.pace import HIT_LABELS
from tokenbook.engine.book.abilities import titles
from tokenbook.engine.book.measures import Measures
from tokenbook.present import cells
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text, joined, say
from tokenbook.reports.limits.filling import Filling
from tokenbook.reports.limits.hits import Hit
from tokenbook.reports.limits.result import Limits
from tokenbook.reports.limits.window import OLD_READING, Pace, Window
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.parts.measures import cost
from tokenbook.reports.parts.unpriced_share import unpriced_lead
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import INPUTS, LIMITS

_MANY_REBUILDS = 0.2  # of a window's cost


def findings(limits: Limits) -> Iterator[Finding]:
    subject, what = limits.period or limits.last_block, "period" if limits.period else "block"
    fullest = None
    if (latest := limits.latest) and not subject:
        fullest = max(latest, key=lambda one: (one.is_current, one.percentage))
        subject = fullest.filling
    if subject:
        yield from unpriced_lead(
            subject.totals.unpriced_responses, subject.totals.responses, "sessions and models"
        )
    if limits.period:
        yield _of_the_period(limits, limits.period)
    if limits.hits:
        yield _last_hit(limits, limits.hits)
    if latest:
        yield from (_fullness(one, limits.now) for one in latest)
        yield from (_rises(one) for one in latest if one.unexplained)
    elif limits.blocks and limits.blocks.blocks.every:
        when = " in this period" if limits.has_period else ""
        yield Finding(
            f"No official percentage of a limit was recorded{when}, so this shows 5-hour blocks.",
            "On a subscription, the status line records the percentage. Run: tokenbook install",
        )
        if not limits.period or (limits.blocks.last and limits.blocks.last.is_active):
            yield limits.blocks.finding
    elif limits.blocks is None:
        yield Finding(
            f"The logs of {titles([limits.source])} have no reading of a 5-hour or 7-day limit"
            " for this period.",
            "It logs them only on a subscription.",
        )
    else:
        yield _nothing(limits)
    if fullest:
        yield from _blame(fullest)
    elif subject:
        yield from _advice(subject, what, limits.source)


def window_findings(limits: Limits, window: Window) -> list[Finding]:
    """All that is known of one window, current or earlier."""
    hits = [
        one
        for one in limits.hits
        if one.account == window.account and one.limit in ("", window.limit)
        if window.start <= one.time < window.resets_at
    ]
    found = [_last_hit(limits, hits)] if hits else []
    found.append(_fullness(window, limits.now, window in limits.latest))
    if window.unexplained:
        found.append(_rises(window))
    return [*found, *_blame(window)]


def _blame(window: Window) -> Iterator[Finding]:
    """No session is pointed at where most of the percentage came from elsewhere."""
    if 2 * sum(one.points for one in window.unexplained) <= window.percentage:
        yield from _advice(window.filling, f"{window.name} window", window.source)


def _of_the_period(limits: Limits, period: Filling) -> Finding:
    def amount(measures: Measures) -> Text:
        if period.ranks_by_tokens:
            return say("{} tokens", cells.count(measures.total_tokens))
        return cost(measures)

    responses = counted(period.totals.responses, "response")
    statement = say("All usage in this period was {}, in {}.", amount(period.totals), responses)
    peaks: list[Text] = []
    for last in limits.latest:
        if (top := limits.peaks[last.name]).windows > 1:
            used, reset = cells.share(top.percentage / 100), cells.time(top.resets_at)
            peak = "The fullest of {} recorded {} windows reached {}. It is the window until {}."
            peaks.append(say(peak, cells.count(top.windows), last.name, used, reset))
    if limits.blocks and len(blocks := limits.blocks.blocks.every) > 1:
        size = "totals.total_tokens" if period.ranks_by_tokens else "totals.priced_usd"
        block = max(blocks, key=attrgetter(size))
        count, start = cells.count(len(blocks)), cells.time(block.start)
        peak = "The largest of {} blocks began at {}, and used {}."
        peaks.append(say(peak, count, start, amount(block.totals)))
    return Finding(statement, joined(peaks))


def _nothing(limits: Limits) -> Finding:
    when = " in this period" if limits.has_period else ""
    agent, others = titles([limits.source]), ""
    if limits.has_period:
        others = "For the latest that there are, run: tokenbook limits"
    if limits.agents_left_out:
        others = (
            f"Limits are read from the logs of {titles(sources_with(LIMITS))}, and not from those"
            f" of {titles(limits.agents_left_out)}. For every agent's usage, run: tokenbook daily"
        )
    return Finding(f"There are no readings of limits, and no {agent} responses{when}.", others)


def limit_of(hit: Hit) -> str:
    label = HIT_LABELS.get(hit.limit, "not logged")
    return label if hit.inferred_from is None or hit.inferred_from >= 100 else f"probably {label}"


def _last_hit(limits: Limits, hits: list[Hit]) -> Finding:
    hit, agent = hits[-1], titles([limits.source])
    is_named = hit.limit and (hit.inferred_from is None or hit.inferred_from >= 100)
    which = f"the {HIT_LABELS[hit.limit]}" if is_named else "a usage limit"
    details: list[Text] = []
    if not hit.limit:
        details.append("The log does not say which.")
    elif hit.inferred_from is not None and not is_named:
        likely = "The log does not say which. It was probably the {}, last seen at {}."
        details.append(say(likely, HIT_LABELS[hit.limit], cells.share(hit.inferred_from / 100)))
    if hit.resets_at:
        verb = "resets" if limits.now < hit.resets_at else "reset"
        details.append(say("That limit {} at {}.", verb, cells.time(hit.resets_at)))
    if earlier := len(hits) - 1:
        details.append(f"The logs have {counted(earlier, 'earlier hit')}.")
    return Finding(say("{} hit {} at {}.", agent, which, cells.time(hit.time)), joined(details))


def _fullness(window: Window, now: datetime, is_last: bool = True) -> Finding:
    used, reset = cells.share(window.percentage / 100), cells.time(window.resets_at)
    if not window.is_current:
        name = f"last {window.name}" if is_last else window.name
        return Finding(
            say("The {} window was {} used when it was last seen.", name, used),
            say("It reset early, at {}." if window.was_reset_early else "It reset at {}.", reset),
        )
    if window.hit_at and window.percentage < 100:
        statement = "The {} limit was {} used when it was last seen, and resets at {}."
        return Finding(say(statement, window.name, used, reset))
    return Finding(
        say("The {} limit is {} used, and resets at {}.", window.name, used, reset),
        outlook(window, now),
    )


def outlook(window: Window, now: datetime) -> Text:
    """Whether it lasts until its reset, by each pace that is known."""
    if not window.is_current or window.percentage >= 100 or window.hit_at:
        return ""
    paces: list[tuple[Text, Pace]] = []
    if window.average_pace:
        paces.append(("the window's average pace", window.average_pace))
    if recent := window.recent_pace:
        start = cells.share((window.percentage - recent.points) / 100)
        paces.append(
            (say("the pace since {}, when it was {}", cells.time(recent.since), start), recent)
        )
    sentences: list[Text] = [
        say("At {}, it runs out at about {}.", name, cells.time(one.runs_out_at))
        if one.runs_out_at
        else say("At {}, it lasts until the reset.", name)
        for name, one in paces
        # A time that has passed with no new reading shows that the pace was not kept.
        if not (one.runs_out_at and one.runs_out_at < now)
    ]
    has_passed = len(sentences) < len(paces)
    if len(paces) == 2 and not any(one.runs_out_at for _, one in paces):
        sentences = [say("It lasts until the reset, at {} and at {}.", paces[0][0], paces[1][0])]
    if has_passed or now - window.last_seen > OLD_READING:
        sentences.insert(0, say("That reading is from {}.", cells.time(window.last_seen)))
    if not paces:
        sentences.append("Too little of the window had passed to tell its pace.")
    return joined(sentences)


def _rises(window: Window) -> Finding:
    points = cells.number(sum(one.points for one in window.unexplained), 0)
    largest = max(window.unexplained, key=lambda one: one.points)
    activity = "almost no" if any(one.responses for one in window.unexplained) else "no"
    return Finding(
        say(
            "The {} limit rose {} percentage points with {} activity in your logs.",
            window.name,
            points,
            activity,
        ),
        say(
            "The largest rise was between {} and {}. Other machines and apps share the limit.",
            cells.time(largest.start),
            cells.time(largest.end),
        ),
    )


def _advice(filling: Filling, what: str, source: str) -> Iterator[Finding]:
    measure = "tokens" if filling.ranks_by_tokens else "cost"
    if filling.sessions and (share := filling.share_of(filling.sessions[0])):
        command = (
            "cache" if (filling.share_of(filling.rebuilds) or 0) >= _MANY_REBUILDS else "context"
        )
        if command == "context" and source not in sources_with(INPUTS):
            command = "prompts --session"
        session = key_cell("session", filling.sessions[0].name)
        yield Finding(
            say(
                "Session {} was {} of the {}'s recorded {}.",
                session,
                cells.share(share, basis=filling.share_basis),
                what,
                measure,
            ),
            say("To see why, run: tokenbook {} {}", command, session),
        )

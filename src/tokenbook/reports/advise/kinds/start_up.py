"""Leave out the tools, skills, agents and MCP servers that every request holds and none uses."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import ClassVar, NamedTuple

from tokenbook.agent_settings.applied import Aim, Applied
from tokenbook.analysis.conversation.context_items import START_UP
from tokenbook.analysis.conversation.lineage import start_up_tokens
from tokenbook.analysis.conversation.start_up import StartUpItem, ThreadKey, start_up
from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import MAIN, NamedThread
from tokenbook.model.records import AGENT, MAIN_THREAD, MCP_SERVER, SKILL, TOOL
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, joined, say
from tokenbook.reports.advise.advice import (
    Advice,
    Adviser,
    Passed,
    Seen,
    already,
    listed,
    not_known,
    replayed,
)
from tokenbook.reports.advise.check import Check, Sample, selected
from tokenbook.reports.advise.scope import Scope

_MOST_ITEMS = 12  # the largest, so that the settings stay short enough to check
_NOUNS = {TOOL: "built-in tool", SKILL: "skill", AGENT: "agent", MCP_SERVER: "MCP server"}


class _Sort(NamedTuple):
    code: str
    topic: str
    kinds: tuple[str, ...]
    least_sessions: int  # in fewer, "never used" says little


_TOOLS = _Sort("unused_tools", "unused built-in tools", (TOOL,), 10)
_ADDED = _Sort(
    "unused_start_up", "unused skills, agents and MCP servers", (SKILL, AGENT, MCP_SERVER), 5
)


class _Check(Check):
    quantity, unit, counted = "Tokens at start-up", "tokens", "session"
    effect, no_effect = "they are no longer loaded", "they are still loaded"
    waits_for = "a session whose log lists what was loaded"

    def __init__(self, book: Book, change: Applied) -> None:
        super().__init__(book, change)
        self._loads = cache(lambda: start_up(book).loads)

    def see(self, steps: list[Step], sample: Sample) -> None:
        """Subagents may have lost them too, so the extra cost is, if anything, too low."""
        thread, own = steps[-1].thread, selected(steps)
        if thread.role != MAIN or not steps[0].is_selected:
            return
        sample.add(start_up_tokens(steps))
        load = self._loads().get(ThreadKey(thread.session, MAIN_THREAD))
        needs_tools = any(kind == TOOL for kind, _ in self.aim.names)
        if load is None or (needs_tools and all(kind != TOOL for kind, _ in load.sizes)):
            return
        sample.sign(load.sizes.keys().isdisjoint(self.aim.names))
        for step in own:
            if step.price:  # they stood at the very start, which any read of the cache covers
                rate = step.price.read if step.request.cache_read else step.uncached_rate
                sample.would_add(self.aim.tokens * rate)


class UnusedStartUp(Adviser):
    lines = (START_UP,)
    topics: ClassVar = dict(sort[:2] for sort in (_TOOLS, _ADDED))
    checks = dict.fromkeys(topics, _Check)

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._start = start_up(scope.book, map(scope.thread, scope.pieces))
        self._idle = {
            sort: [item for item in self._start.items if self._can_go(sort, item)]
            for sort in (_TOOLS, _ADDED)
        }
        self._unused = {
            sort: items[:_MOST_ITEMS]
            for sort, idle in self._idle.items()
            if (items := self._still_loaded(idle))
        }

    def _can_go(self, sort: _Sort, item: StartUpItem) -> bool:
        """No setting hides one skill of a plugin, and in a full listing another takes its room."""
        levers = self.scope.levers
        if item.kind == TOOL:
            is_spare = item.name in levers.spare_tools
        else:
            is_spare = not (
                item.is_built_in or item.is_capped or (item.kind == SKILL and item.plugin)
            )
        return (
            item.kind in sort.kinds
            and is_spare
            and item.is_used is False
            and item.is_name_exact
            and bool(levers.without(item.kind, item.name))
            and len(item.sessions) >= sort.least_sessions
        )

    def _still_loaded(self, items: list[StartUpItem]) -> list[StartUpItem]:
        """Those that the newest session of their projects began with, and the next one would."""
        if not items:
            return []
        scope = self.scope
        latest = [(scope.person(piece), scope.thread(piece)) for piece in scope.lately(MAIN)]
        projects = {(t := scope.thread(p)).session: t.project for p in scope.pieces}

        @cache
        def loaded_in(session: str) -> set[tuple[str, str]]:
            start, key = self._start, ThreadKey(session, MAIN_THREAD)
            if session not in projects:
                start = start_up(scope.book.whole().only("session", session))
            return set(start.loads[key].sizes) if key in start.loads else set()

        def is_loaded(item: StartUpItem) -> bool:
            its_own = {projects.get(session): session for session in item.sessions}
            entries = scope.levers.without(item.kind, item.name)
            if not scope.lacking(entries, its_own.values()):
                return False
            newest = {who: one.session for who, one in reversed(latest) if one.project in its_own}
            return any((item.kind, item.name) in loaded_in(one) for one in newest.values())

        return list(filter(is_loaded, items))

    def candidates(self) -> list[Changes]:
        return list(map(self._without, self._unused.values()))

    def _without(self, items: list[StartUpItem]) -> Changes:
        def trim(thread: NamedThread) -> int:
            return self._start.tokens_added(items, thread.session, thread.agent_id)

        return Changes(trim_start=trim, trimmed=tuple(sorted((i.kind, i.name) for i in items)))

    def conclude(self, seen: Seen, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        by_sort = dict(zip(self._unused, replays, strict=True))
        for sort in (_TOOLS, _ADDED):
            replay = by_sort.get(sort)
            if replay and self.scope.is_worthwhile(replay.costs.saving_usd):
                yield self._advice(sort, replay)
            elif self.scope.levers.without(sort.kinds[0], ""):
                yield Passed(sort.code, sort.topic) if replay else self._why_none(sort)

    def _why_none(self, sort: _Sort) -> Passed:
        items = [item for item in self._start.items if item.kind in sort.kinds]
        sessions = {thread.session for thread in self._start.loads}
        if sort is _TOOLS:
            sessions = {session for item in items for session in item.sessions}
        if not sessions:
            return not_known(sort.code, sort.topic, "these logs do not list what was loaded")
        if len(sessions) < sort.least_sessions:
            few = f"at least {sort.least_sessions} sessions are needed to tell which are unused"
            return not_known(sort.code, sort.topic, few)
        if self._idle[sort]:
            return already(sort.code, sort.topic, "those that you never use are no longer loaded")
        if any(item.is_used is None and not item.is_built_in for item in items):
            return not_known(
                sort.code, sort.topic, "the logs do not tell if some of them were used"
            )
        reason = (
            "none that a setting can safely leave out was loaded by"
            f" {sort.least_sessions} sessions and never used."
        )
        return Passed(sort.code, sort.topic, reason)

    def _advice(self, sort: _Sort, replay: Replay) -> Advice:
        unused, levers = self._unused[sort], self.scope.levers
        counts = [
            counted(count, f"unused {noun}")
            for kind, noun in _NOUNS.items()
            if (count := sum(item.kind == kind for item in unused))
        ]
        threads = {thread for item in unused for thread in item.threads}
        mains = [one for one in threads if one.agent_id == MAIN_THREAD] or list(threads)
        usual = sum(self._start.tokens_added(unused, *one) for one in mains) // len(mains)
        names = [
            say("{} ({})", cells.name(one.name), levers.spare_tools[one.name])
            if one.kind == TOOL
            else cells.name(one.name)
            for one in unused
        ]
        risk = "The agent can no longer choose them by itself."
        if any(one.kind == SKILL for one in unused):
            risk += " You can still start a skill by typing /its-name."
        return Advice(
            code=sort.code,
            title=say("Stop loading {}", listed(counts)),
            worth=replayed(replay),
            trades_quality=False,
            evidence=say(
                "They add {} tokens to each request, and no session in your history has used them:"
                " {}.",
                cells.tokens(usual, ESTIMATE),
                joined([*names], ", "),
            ),
            action="If you expect to need one of them, take its name out again.",
            entries=tuple(e for one in unused for e in levers.without(one.kind, one.name)),
            aim=Aim(tokens=usual, names=tuple((one.kind, one.name) for one in unused)),
            risk=risk,
            changes=replay.changes,
            lines=self.lines,
            is_main_only=all(thread.agent_id == MAIN_THREAD for thread in threads),
            trial_hint="Choose tasks like your usual work.",
        )


ADVISER = UnusedStartUp

"""Leave out the skills, agents and MCP servers that are sent with every request and never used."""

from collections.abc import Iterator, Sequence
from functools import cache

from tokenbook.analysis.conversation.start_up import StartUpItem, ThreadKey, start_up
from tokenbook.analysis.replay.changes import Changes
from tokenbook.analysis.replay.outcome import Replay
from tokenbook.core import client_settings
from tokenbook.core.numbers import counted
from tokenbook.engine.book.threads import MAIN, NamedThread
from tokenbook.model.records import AGENT, MAIN_THREAD, MCP_SERVER, SKILL
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, say
from tokenbook.reports.advise.advice import Advice, Adviser, Passed, listed, replayed
from tokenbook.reports.advise.scope import Scope
from tokenbook.trial.advised import Contrast

CODE, _TOPIC = "unused_start_up", "unused skills, agents and MCP servers"
_KINDS = {
    SKILL: ("skill", client_settings.without_skill),
    AGENT: ("agent", client_settings.without_agent),
    MCP_SERVER: ("MCP server", client_settings.without_mcp_server),
}
_LEAST_SESSIONS = 5  # in fewer, "never used" says little
_MOST_ITEMS = 12  # the largest, so that the settings stay short enough to check


class UnusedStartUp(Adviser):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._start = start_up(scope.book)
        removable = [item for item in self._start.items if _can_go(item)]
        self._unused = self._still_loaded(removable)[:_MOST_ITEMS]

    def _still_loaded(self, items: list[StartUpItem]) -> list[StartUpItem]:
        """Those that the newest session of their projects began with."""
        if not items:
            return []
        latest = [self.scope.thread(piece) for piece in self.scope.lately(MAIN)]
        projects = {(t := self.scope.thread(p)).session: t.project for p in self.scope.pieces}

        @cache
        def loaded_in(session: str) -> set[tuple[str, str]]:
            start, key = self._start, ThreadKey(session, MAIN_THREAD)
            if session not in projects:
                start = start_up(self.scope.book.whole().only("session", session))
            return set(start.loads[key].sizes) if key in start.loads else set()

        def is_loaded(item: StartUpItem) -> bool:
            its_own = {projects.get(session) for session in item.sessions}
            newest = next((one.session for one in latest if one.project in its_own), None)
            return newest is not None and (item.kind, item.name) in loaded_in(newest)

        return list(filter(is_loaded, items))

    def _trim(self, thread: NamedThread) -> int:
        return self._start.tokens_added(self._unused, thread.session, thread.agent_id)

    def candidates(self) -> list[Changes]:
        return [Changes(trim_start=self._trim)] if self._unused else []

    def conclude(self, replays: Sequence[Replay]) -> Iterator[Advice | Passed]:
        if not self._start.loads:
            yield Passed(CODE, _TOPIC, "unknown, because these logs do not list what was loaded.")
        elif not (replays and self.scope.is_worthwhile(replays[0].costs.saving_usd)):
            sessions = {thread.session for thread in self._start.loads}
            few = f"at least {_LEAST_SESSIONS} sessions are needed to tell which are unused."
            yield Passed(CODE, _TOPIC, few * (len(sessions) < _LEAST_SESSIONS))
        else:
            yield self._advice(replays[0])

    def _advice(self, replay: Replay) -> Advice:
        unused = self._unused
        settings = client_settings.merged(_KINDS[item.kind][1](item.name) for item in unused)
        counts = [
            counted(count, f"unused {noun}")
            for kind, (noun, _) in _KINDS.items()
            if (count := sum(item.kind == kind for item in unused))
        ]
        threads = {thread for item in unused for thread in item.threads}
        usual = sum(self._start.tokens_added(unused, *one) for one in threads) // len(threads)
        return Advice(
            code=CODE,
            title=say("Stop loading {}", listed(counts)),
            worth=replayed(replay),
            evidence=say(
                "They add {} tokens to each request (estimated from their size in bytes). No"
                " session in your history has used any of them.",
                cells.tokens(usual, ESTIMATE),
            ),
            action="If you expect to need one of them, leave it out of the entry.",
            settings=settings,
            risk="The agent can no longer choose them by itself."
            + " You can still start a skill by typing /its-name."
            * any(one.kind == SKILL for one in unused),
            changes=replay.changes,
            usual_trim=usual,
            is_main_only=all(thread.agent_id == MAIN_THREAD for thread in threads),
            trial=Contrast(settings, "Choose tasks like your usual work."),
        )


def _can_go(item: StartUpItem) -> bool:
    """No setting hides one skill of a plugin, and in a full listing another takes its room."""
    return (
        item.kind in _KINDS
        and item.is_used is False
        and item.is_name_exact
        and not (item.is_built_in or item.is_capped or (item.kind == SKILL and item.plugin))
        and len(item.sessions) >= _LEAST_SESSIONS
    )

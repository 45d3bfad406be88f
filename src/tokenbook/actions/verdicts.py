"""The one rule by which a budget warns, holds a prompt or halts it, in every agent.

A hook tells of an occasion, and gets a verdict. A halt follows afresh from the ledger and the
budgets each time, so the next hook makes up for one that was killed.
"""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.budgets import whose
from tokenbook.core import budgets, paths
from tokenbook.core.hook_events import AT_END, AT_PROMPT, AT_REPORT, AT_TOOL
from tokenbook.core.numbers import counted, dollars
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import MAIN
from tokenbook.reports.budget.standings import (
    Budget,
    Rule,
    session_costs,
    standing,
    subagents_in,
)
from tokenbook.reports.budget.stops import HALTED, HELD, REFUSED, Memory, Stop
from tokenbook.reports.budget.view import budget_warning
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.source import HALT_TURN, REFUSE_TOOL
from tokenbook.statusline import hook_notes

GO, HOLD, HALT, REFUSE = "go", "hold", "halt", "refuse"
SEND_AGAIN = "Send it again"  # in a reason. An agent may have a better way to say it

_SEEN_MS = 2000  # another text that comes sooner after a hold was already waiting in the queue
_TIMER_MS = 50_000  # a timer cannot send its prompt again as soon as this


class Occasion(Struct, frozen=True):
    moment: str  # one of the `AT_` names
    source: str
    session: str
    deadline: float  # in seconds. After it, the hook has gone on without us
    transcript: str = ""
    cwd: str = ""
    turn: str = ""  # the agent's id of the prompt
    thread: str = ""  # the subagent that calls, or whose report this is
    launch: str = ""  # the id of a call that would start a subagent
    text: str = ""  # a checksum of the prompt
    is_command: bool = False  # the prompt is a slash command
    is_attended: bool = True
    is_scheduled: bool = False

    @property
    def is_heard(self) -> bool:
        """Claude Code does not show what a subagent's hook says."""
        return not self.thread or self.moment == AT_REPORT


class Verdict(Struct, frozen=True):
    action: str = GO
    reason: str = ""
    warnings: list[str] = []  # for the screen
    notification: str = ""  # for the terminal
    fault: str = ""  # of ours. The rest of the verdict is from what could still be checked


class Check:
    """One full check, which may change the session's memory."""

    def __init__(self, book: Book, rules: list[Rule], occasion: Occasion, memory: Memory) -> None:
        self.book, self.rules, self.occasion, self.memory = book, rules, occasion, memory
        self.headroom = 0.0  # the dollars until any budget is reached, if that could be told
        self._is_prompt_known = True

    @property
    def headroom_key(self) -> tuple[str, str]:
        """The threads of one prompt share their headroom."""
        session, thread = self.occasion.session, self.occasion.thread
        return session, self.memory.threads.get(thread, thread) or self.occasion.turn

    def verdict(self) -> Verdict:
        occasion, memory = self.occasion, self.memory
        is_prompt = occasion.moment == AT_PROMPT
        prompt = memory.halted if is_prompt else self._running_prompt()
        if occasion.launch and occasion.launch not in memory.launches.setdefault(prompt, []):
            memory.launches[prompt].append(occasion.launch)
        # Nobody is there to decide about an expired cache, and waiting would not renew it.
        skipped = () if is_prompt and occasion.is_attended else ("cold",)
        states = [self.standing(rule, prompt) for rule in self.rules if rule.name not in skipped]
        if self.book.workspace.clock() > 1000 * occasion.deadline:
            raise TimeoutError  # nobody would see a warning or a hold, so none is used up
        stopping = [one for one in states if one.exceeded and self._stops(one)]
        if is_prompt:
            return self._at_prompt(states, stopping)
        if stopping and occasion.moment != AT_END and (action := self._lever()):
            memory.halted = prompt
            is_new = self._record(stopping[0], REFUSED if action == REFUSE else HALTED, prompt)
            reason = self._reason("stopped this prompt", stopping, prompt)
            return Verdict(action, reason, notification=reason.partition("\n")[0] if is_new else "")
        if occasion.moment == AT_REPORT:
            self._begin(prompt)
        if self._is_prompt_known and not stopping:
            self.headroom = min(map(self._room_in, states), default=float("inf"))
        is_told = prompt and prompt == memory.halted  # by the stop itself
        return self._warned([one for one in states if not (is_told and one in stopping)])

    def standing(self, rule: Rule, prompt: str) -> Budget:
        book = self.book
        if rule.name in budgets.LIMITS:  # each agent has its own subscription
            book = replace(book, roots=book.roots[:1])
        found = standing(book, rule, self.occasion.session, prompt)
        if rule.name == "subagents":  # the ledger does not know of one until it has replied
            launched = len(self.memory.launches.get(prompt, ()))
            return replace(found, used=max(found.used or 0, launched))
        return found

    def _running_prompt(self) -> str:
        """As the ledger names it. The response that led to this hook may not be logged yet."""
        occasion, memory = self.occasion, self.memory
        known = memory.prompt if occasion.turn in ("", memory.turn) else occasion.turn
        if occasion.thread:
            known = memory.threads.get(occasion.thread) or memory.prompt or occasion.turn
        elif occasion.moment == AT_REPORT:
            return memory.prompt
        if not any(rule.name in budgets.OF_A_PROMPT or rule.stops for rule in self.rules):
            return known
        costs, logged = session_costs(self.book, self.occasion.session), None
        if occasion.thread:
            logged = costs.latest_prompt(occasion.thread)
            memory.threads[occasion.thread] = logged or known
        elif occasion.turn in ("", memory.turn):
            logged = costs.latest_prompt("", memory.turn_began)
        self._is_prompt_known = bool(logged) or known in costs.by_prompt
        return logged or known

    def _lever(self) -> str | None:
        """The strongest way that this agent has to stop at this moment."""
        moment, abilities = self.occasion.moment, SOURCES[self.occasion.source].abilities
        if moment == AT_REPORT:
            return HOLD
        if HALT_TURN in abilities:
            return HALT
        return REFUSE if moment == AT_TOOL and REFUSE_TOOL in abilities else None

    def _stops(self, budget: Budget) -> bool:
        return budget.rule.stops and (budget.used or 0) >= self._stop_of(budget)

    def _stop_of(self, budget: Budget) -> float:
        allowed = self.memory.allowed if self.occasion.is_attended else {}
        return allowed.get(_name_of(budget), budget.limit)

    def _room_in(self, budget: Budget) -> float:
        if budget.name in (*budgets.SHARES, "subagents"):
            return float("inf")
        if budget.exceeded and not budget.rule.stops:
            return float("inf")
        return self._stop_of(budget) - (budget.used or 0)

    def _at_prompt(self, states: list[Budget], stopping: list[Budget]) -> Verdict:
        occasion, memory, now = self.occasion, self.memory, self.book.now
        if stopping and not self._is_sent_again(stopping):
            if occasion.is_attended:
                memory.held, memory.held_at = occasion.text, now
                memory.held_by = sorted({*memory.held_by, *map(_name_of, stopping)})
            self._record(stopping[0], HELD, memory.halted)
            return Verdict(
                HOLD, self._reason("held this prompt, at no cost", stopping, memory.halted)
            )
        for one in stopping:
            if one.name not in (*budgets.OF_A_PROMPT, "cold"):
                memory.allowed[_name_of(one)] = (one.used or 0) + _allowance(one)
        memory.halted, memory.held, memory.held_by = "", "", []
        for stop in memory.stops:
            stop.is_lifted = True
        self._begin(occasion.turn)
        current = [one for one in states if one.name not in budgets.OF_A_PROMPT]
        return self._warned([one for one in current if one not in stopping])

    def _is_sent_again(self, stopping: list[Budget]) -> bool:
        occasion, memory = self.occasion, self.memory
        waited, is_same = self.book.now - memory.held_at, occasion.text == memory.held
        if not occasion.is_attended or any(_name_of(x) not in memory.held_by for x in stopping):
            return False
        if memory.is_scheduled:
            return is_same and waited < _TIMER_MS
        return is_same or waited >= _SEEN_MS

    def _begin(self, prompt: str) -> None:
        memory = self.memory
        memory.turn, memory.turn_began, memory.prompt = self.occasion.turn, self.book.now, prompt

    def _record(self, budget: Budget, action: str, prompt: str) -> bool:
        """One stop, however many threads or tries it ends. Returns whether it is a new one."""
        waiting = [one for one in self.memory.stops if not one.is_lifted or one.prompt == prompt]
        if any(one.name == budget.name and (prompt or not one.is_lifted) for one in waiting):
            return False
        who = (self.occasion.session, self.occasion.source, prompt)
        stop = Stop(self.book.now, budget.name, budget.limit, budget.used or 0, action, *who)
        self.memory.stops.append(stop)
        return True

    def _reason(self, what: str, stopping: list[Budget], prompt: str) -> str:
        is_held = self.occasion.moment == AT_PROMPT
        first, *others = (budget_warning(one, is_past=is_held) for one in stopping)
        said = " Also, ".join([first, *others])
        lines = [f"tokenbook {what}: {said}", *self._spent_on(prompt)]
        if self.occasion.is_attended:
            more = " and ".join(dict.fromkeys(map(_allowance_text, stopping)))
            soon = " within 50 seconds" if self.memory.is_scheduled else ""
            lead = (
                SEND_AGAIN if is_held else "Your next prompt is held once. You can then resend it"
            )
            lines.append(f"{lead}{soon} to {more}.")
        name = stopping[0].name
        lines.append(f"To change the budget: tokenbook budget set {name}=AMOUNT --stop")
        return "\n".join(lines)

    def _spent_on(self, prompt: str) -> list[str]:
        costs = session_costs(self.book, self.occasion.session) if prompt else None
        by_agent = defaultdict(list)
        for piece in costs.by_prompt.get(prompt, ()) if costs else ():
            by_agent[self.book.threads[piece.sums.thread].agent].append(piece)
        parts = []
        for agent, pieces in by_agent.items():
            who = "the main thread" if agent == MAIN else agent
            if count := len(subagents_in(self.book, pieces)):
                who = f"{counted(count, 'subagent')} ({agent})"
            usd = float(sum(one.measures.priced_usd for one in pieces))
            responses = counted(sum(one.measures.responses for one in pieces), "response")
            parts.append((usd, f"{dollars(usd)} on {responses} of {who}"))
        listed = ", ".join(text for usd, text in sorted(parts, reverse=True)[:4] if usd)
        return [f"The stopped prompt spent {listed}."] if listed else []

    def _warned(self, states: list[Budget]) -> Verdict:
        occasion, memory, workspace = self.occasion, self.memory, self.book.workspace
        live, news = paths.live_dir(workspace.settings_dir, workspace.home), []
        # A run that nobody watches, or a session that it does not concern, must not use up a
        # day's one warning.
        hearer = "" if occasion.is_attended else occasion.session
        for one in states:
            is_concerned = budgets.concerns(one.audience, occasion.session, occasion.cwd)
            if is_concerned and hook_notes.is_news(live, _name_of(one) + hearer, one.exceeded):
                news.append(budget_warning(one))
        for model in sorted({model for one in states for model in one.unpriced}):
            if hook_notes.is_news(live, f"unpriced {model} {occasion.session}"):
                news.append(
                    f"{model or 'a model with no name'} has no price, so your budgets do not count"
                    " what it costs. See: tokenbook prices"
                )
        news = [f"tokenbook: {line}" for line in news]
        memory.unsaid += news
        if not occasion.is_heard:
            return Verdict(notification=" ".join(news))
        warnings, memory.unsaid = memory.unsaid, []
        return Verdict(warnings=warnings, notification=" ".join(news))


def _name_of(budget: Budget) -> str:
    return f"{budget.name} {budget.subject} {budget.limit} {whose(budget.where)}".rstrip()


def _allowance(budget: Budget) -> float:
    """How much more a person allows by sending a held prompt again."""
    if budget.name in budgets.OF_A_PROMPT:
        return budget.limit  # it is a new prompt
    return 0.05 if budget.name in budgets.LIMITS else budget.limit / 4


def _allowance_text(budget: Budget) -> str:
    if budget.name == "cold":
        return "pay that"
    amount = budgets.amount_text(budget.name, _allowance(budget))
    if budget.name == "subagents":
        return f"allow {amount} more subagents" if budget.limit else "go on without subagents"
    return f"allow {amount} more"

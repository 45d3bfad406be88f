"""What each prompt cost, and the work that it set off."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise

from msgspec import Struct, field

from tokenbook.analysis.conversation.lineage import inputs_of
from tokenbook.analysis.conversation.rebuilds import Rebuild, rebuilds_in
from tokenbook.analysis.conversation.steps import Step, session_logs
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.book.threads import UNTYPED_SUBAGENT
from tokenbook.engine.keys.prompts import prompt_names
from tokenbook.engine.totals.pieces import Piece
from tokenbook.model.records import NEVER, REPLY, Input
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.source import CACHE, INPUTS


class Prompt(Struct, frozen=True):
    id: str | None  # None for the responses whose prompt is not known
    sessions: list[str]  # in order of time; mostly one
    project: str
    first_time: int | None  # of a response: when the user sent it is not stored
    last_time: int | None
    measures: Measures  # with its subagents
    subagents: int
    of_subagents: Measures
    abilities: frozenset[str]  # those that the sources of all its responses have

    @property
    def seconds(self) -> float | None:
        if self.id is None or self.first_time is None or self.last_time is None:
            return None
        return (self.last_time - self.first_time) / 1000


class Turn(Struct):
    """A response, with what followed from it."""

    step: Step
    results: list[Input] = []  # of the tools that it called
    rebuild: Rebuild | None = None


class Work(Struct):
    """A count is None if the source's logs cannot tell."""

    tools: Counter[str] | None = field(default_factory=Counter)
    rebuilds: list[Rebuild] | None = []
    turns: list[Turn] = []  # oldest first, and only if they were asked for

    @property
    def tool_calls(self) -> int | None:
        return None if self.tools is None else self.tools.total()


def prompts_of(book: Book, pieces: Iterable[Piece]) -> list[Prompt]:
    """Oldest first, then the unknown one. The pieces were cut for the key `prompt`."""
    name, groups = prompt_names(book), defaultdict(list)
    for piece in pieces:
        groups[name(piece.sums)].append(piece)
    abilities = {n: SOURCES[root.source].abilities for n, root in book.view.roots.items()}
    found = [_prompt(book, *group, abilities) for group in groups.items()]
    found = [one for one in found if one.measures.responses]
    return sorted(found, key=lambda one: (not one.id, one.first_time or NEVER, one.id))


def _prompt(
    book: Book, name: str | None, pieces: list[Piece], abilities: dict[int, frozenset[str]]
) -> Prompt:
    pieces.sort(key=lambda piece: piece.sums.first_time or NEVER)
    named = book.threads
    threads = [named[piece.sums.thread] for piece in pieces]
    side = [pair for pair in zip(threads, pieces, strict=True) if pair[0].role == UNTYPED_SUBAGENT]
    able = frozenset.intersection(*(abilities[piece.sums.root] for piece in pieces))
    lacks_inputs = any(thread.is_event and thread.kind == REPLY for thread in threads)
    return Prompt(
        name,
        list(dict.fromkeys(thread.session for thread in threads)),
        threads[0].project,
        pieces[0].sums.first_time,
        max(piece.sums.last_time or 0 for piece in pieces) or None,
        total(piece.measures for piece in pieces),
        len({(thread.session, thread.agent_id) for thread, _ in side}),
        total(piece.measures for _, piece in side),
        able - {INPUTS} if lacks_inputs else able,
    )


def work_of(
    book: Book, prompts: Collection[Prompt], with_turns: bool = False
) -> dict[str | None, Work]:
    """By prompt. It walks their sessions request by request, so ask only for those needed."""
    name = prompt_names(book)
    found = {
        one.id: Work(
            Counter() if INPUTS in one.abilities else None, [] if CACHE in one.abilities else None
        )
        for one in prompts
    }
    for log in session_logs(book, sorted({session for one in prompts for session in one.sessions})):
        turns = {id(step): Turn(step) for step in log.steps if step.is_selected}
        for steps in log.conversations():
            _follow(steps, turns)
        for turn in turns.values():
            if work := found.get(name(turn.step.request)):
                if work.tools is not None:
                    work.tools.update(result.name for result in turn.results)
                if work.rebuilds is None:
                    turn.rebuild = None
                elif turn.rebuild:
                    work.rebuilds.append(turn.rebuild)
                if with_turns:
                    work.turns.append(turn)
    for work in found.values():
        work.turns.sort(key=lambda turn: turn.step.request.time or 0)
    return found


def _follow(steps: list[Step], turns: dict[int, Turn]) -> None:
    """A result is stored with the next request, which after an interruption is another prompt's."""
    for caller, step in pairwise(steps):
        if (turn := turns.get(id(caller))) and step.request.inputs:
            turn.results = [one for one in inputs_of(step) if one.kind == "tool_result"]
    for rebuild in rebuilds_in(steps):
        turns[id(rebuild.step)].rebuild = rebuild

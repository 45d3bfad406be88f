"""The four answers to "why did it cost that?", for commands, documents and the dashboard."""

from collections.abc import Callable

from tokenbook.analysis.why import Why
from tokenbook.render.audit import audit_output
from tokenbook.render.carrying import context_output
from tokenbook.render.document import Notes, Section
from tokenbook.render.limits import limits_output
from tokenbook.render.output import Output
from tokenbook.render.rebuilds import cache_output

# Command -> its question, and its answer.
ANSWERS: dict[str, tuple[str, Callable[[Why], Output]]] = {
    "audit": ("Do the books balance?", lambda why: audit_output(why.audit)),
    "cache": ("Why was the cache rebuilt?", lambda why: cache_output(why.cache, why.book.zone)),
    "context": (
        "What fills the context, and what did carrying it cost?",
        lambda why: context_output(why.context),
    ),
    "limits": (
        "What used the limit's window?",
        lambda why: limits_output(why.limits, why.book.zone),
    ),
}


def why_sections(why: Why) -> list[Section]:
    """None if there are only other agents' responses, of which these could say nothing."""
    if why.leaves_out_others and not why.book.view.count():
        return []
    notes = [Notes(["Of Claude Code alone."])] if why.leaves_out_others else []
    return [
        Section(question, [*answer(why).blocks(), *notes]) for question, answer in ANSWERS.values()
    ]

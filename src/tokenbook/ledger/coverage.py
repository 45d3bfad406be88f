"""Which of the ledger's roots a report covers, and whose they are."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import encodable
from tokenbook.ledger.database import Ledger, Root
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.registry import SOURCES

MACHINE_VARIABLE = "TOKENBOOK_MACHINE"
_TAG = "#"


def roots_in_force(claude_dirs: Sequence[str] = (), sources: Iterable[str] = ()) -> list[Root]:
    """These sources' own directories with merged machines, or for Claude just `claude_dirs`."""
    roots = []
    for name in dict.fromkeys(sources) or [CLAUDE.name]:
        if name == CLAUDE.name and claude_dirs:
            typed = (os.path.realpath(os.path.expanduser(path)) for path in claude_dirs)
            roots += [Root(name, path) for path in dict.fromkeys(typed)]
        else:
            roots.append(Root(name, os.path.realpath(SOURCES[name].directory()), with_merged=True))
    return roots


def every_root(claude_dirs: Sequence[str] = (), sources: Sequence[str] = ()) -> list[Root]:
    """What usage reports cover: every source, unless directories or sources are named."""
    return roots_in_force(claude_dirs, sources or (() if claude_dirs else SOURCES))


def covered(ledger: Ledger, roots: Sequence[Root]) -> dict[int, Root]:
    """By id, in an order that is the same in every ledger that holds them."""
    named = {root._replace(with_merged=False) for root in roots}
    merged = {root.source for root in roots if root.with_merged}
    found = {
        number: root
        for number, root in ledger.roots().items()
        if root in named or (root.machine and root.source in merged)
    }
    own = this_machine(ledger) if any(root.machine for root in found.values()) else ""
    return dict(sorted(found.items(), key=lambda pair: (pair[1].machine or own, pair[1])))


def this_machine(ledger: Ledger, name: str | None = None) -> str:
    """A name, and a tag that tells this ledger from others on machines of the same name."""
    import platform

    # A Mac's domain changes with the network that it is on.
    name = name or os.environ.get(MACHINE_VARIABLE) or platform.node().partition(".")[0]
    tag = paths.name_for(os.path.realpath(ledger.folder))
    return f"{encodable(name) or 'unnamed'}{_TAG}{int(tag, 16) % 0xFFF1:04x}"


def machine_names(
    ledger: Ledger, roots: dict[int, Root], own_name: str | None = None
) -> dict[int, str]:
    """Without its tag, wherever a name is enough."""
    own = this_machine(ledger, own_name)
    machines = {number: root.machine or own for number, root in roots.items()}
    uses = Counter(map(bare_name, set(machines.values())))
    return {
        number: machine if uses[bare_name(machine)] > 1 else bare_name(machine)
        for number, machine in machines.items()
    }


def find_machine(ledger: Ledger, typed: str) -> list[Root]:
    """The roots of the one merged machine with this name, or name and tag."""
    merged = [root for root in ledger.roots().values() if root.machine]
    found = [root for root in merged if typed in (root.machine, bare_name(root.machine))]
    if len({root.machine for root in found}) != 1:
        known = ", ".join(sorted({root.machine for root in found or merged})) or "none"
        problem = "several merged machines are" if found else "no merged machine is"
        raise TokenbookError(f"{problem} called {typed!r}. The choices: {known}")
    return found


def bare_name(machine: str) -> str:
    return machine.rpartition(_TAG)[0] or machine

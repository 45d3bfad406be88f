"""Which of the ledger's roots a report covers, and whose they are."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import encodable
from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.roots.identity import host_name
from tokenbook.sources.places import locate
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.source import Source

_TAG, _LEDGER_MARK = "#", "@"

Named = tuple[str, str]  # a source, and a directory of its logs as it was typed


def own_roots(environ: Mapping[str, str], home: str) -> dict[str, Root]:
    """By source, where a user with this environment and home folder has its logs."""
    return {name: _own_root(source, environ, home) for name, source in SOURCES.items()}


def _own_root(source: Source, environ: Mapping[str, str], home: str) -> Root:
    directory, above = (
        locate(source.directory, environ, home)[0],
        os.path.join(home, ""),
    )
    others = (path for place in source.other_places for path in locate(place, environ, home))
    return Root(
        source.name,
        os.path.realpath(directory),
        with_merged=True,
        usual_place=directory.removeprefix(above) if directory.startswith(above) else "",
        other_places=tuple(map(os.path.realpath, others)),
    )


def with_other_places(roots: Sequence[Root]) -> list[Root]:
    """These roots, then the other default directories of their agents."""
    named = {root.place for root in roots}
    others = (Root(root.source, path) for root in roots for path in root.other_places)
    new = (other for other in dict.fromkeys(others) if other not in named)
    return [*roots, *(other._replace(with_merged=True) for other in new)]


def covered(ledger: Ledger, roots: Sequence[Root]) -> dict[int, Root]:
    """By id, in an order that is the same in every ledger that holds them.

    A backup of this machine is given as this machine's, though the ledger keeps it apart.
    """
    stored, wanted = ledger.roots(), with_other_places(roots)
    named = {root.place for root in wanted}
    merged = {root.source for root in roots if root.with_merged}
    own = this_machine(ledger) if any(root.machine for root in stored.values()) else ""
    # A place that a directory has left stands only for what was read there.
    present = {root.place for root in wanted if root.with_merged or os.path.exists(root.path)}
    families = ledger.families()
    kin = {family for number, family in families.items() if stored[number] in present}
    found = {}
    for number, root in stored.items():
        shown = root._replace(machine="") if root.machine == own else root
        if (
            root in named
            or families.get(number) in kin
            or (root.machine and root.source in merged)
            or (not shown.machine and Root(root.source, os.path.realpath(root.path)) in named)
        ):
            found[number] = shown
    return dict(sorted(found.items(), key=lambda pair: (pair[1].machine or own, pair[1])))


def this_machine(ledger: Ledger, name: str | None = None) -> str:
    """What people call it: a name, and a tag for machines of the same name. It is no identity."""
    tag = paths.name_for(os.path.realpath(ledger.folder))
    return f"{encodable(name or host_name(ledger)) or 'unnamed'}{_TAG}{int(tag, 16) % 0xFFF1:04x}"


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
    """The roots of the one merged machine with this name, name and tag, or `full_name`."""
    merged = [root for root in ledger.roots().values() if root.machine]
    found = [r for r in merged if typed in (r.machine, bare_name(r.machine), full_name(r))]
    ledgers = {root.ledger for root in found if root.ledger}
    if len({root.machine for root in found}) != 1 or len(ledgers) > 1:
        known = ", ".join(sorted(set(map(full_name, found or merged))))
        problem = "several merged machines are" if found else "no merged machine is"
        fix = f"Give one of: {known}" if known else "Nothing has been merged into this ledger."
        raise TokenbookError(f"{problem} called {typed!r}. {fix}")
    return found


def full_name(root: Root) -> str:
    """A merged machine's name, with enough of its ledger's identity to tell it from any other."""
    return root.machine + (root.ledger and _LEDGER_MARK + root.ledger[-6:])


def bare_name(machine: str) -> str:
    return machine.rpartition(_TAG)[0] or machine

"""Which of the ledger's roots a report covers, and whose they are."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

from tokenbook.core.errors import TokenbookError
from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.roots.identity import TAG, ledger_id, this_machine
from tokenbook.ledger.roots.ownership import heirs, is_received, line_of, own_numbers
from tokenbook.sources.places import locate
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.source import Source

_LEDGER_MARK = "@"

Named = tuple[str, str]  # a source, and a directory of its logs as it was typed


def own_roots(environ: Mapping[str, str], home: str, cwd: str = "") -> dict[str, Root]:
    """By source, where a user with this environment and home folder has its logs."""
    return {name: _own_root(source, environ, home, cwd) for name, source in SOURCES.items()}


def _own_root(source: Source, environ: Mapping[str, str], home: str, cwd: str) -> Root:
    directory, above = (
        locate(source.directory, environ, home)[0],
        os.path.join(home, ""),
    )
    others = (path for place in source.other_places for path in locate(place, environ, home, cwd))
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


def with_known_places(ledger: Ledger, roots: Sequence[Root]) -> list[Root]:
    """Also the folders in projects that earlier runs found, so that no total depends on the cwd."""
    own = {number for (number,) in ledger.db.execute("SELECT id FROM roots WHERE is_own")}
    known = [one for number, one in ledger.roots().items() if number in own and not one.machine]

    def widened(root: Root) -> Root:
        if not (root.with_merged and SOURCES[root.source].may_log_in_projects):
            return root
        found = (one.path for one in known if one.source == root.source)
        return root._replace(other_places=(*root.other_places, *found))

    return [*roots, *with_other_places(list(map(widened, roots)))[len(roots) :]]


def covered(ledger: Ledger, roots: Sequence[Root]) -> dict[int, Root]:
    """By id, in an order that is the same in every ledger that holds them.

    A backup of this machine is given as this machine's, though the ledger keeps it apart.
    """
    stored, wanted = ledger.roots(), with_known_places(ledger, roots)
    named = {root.place for root in wanted}
    merged = {root.source for root in roots if root.with_merged}
    own = this_machine(ledger) if any(root.machine for root in stored.values()) else ""
    mine = own_numbers(ledger, stored)
    # A place that a directory has left stands only for what was read there.
    present = {root.place for root in wanted if root.with_merged or os.path.exists(root.path)}
    families = ledger.families()
    kin = {family for number, family in families.items() if stored[number] in present}
    found = {}
    for number, root in stored.items():
        shown = root._replace(machine="") if number in mine else root
        if (
            root in named
            or families.get(number) in kin
            or (root.machine and root.source in merged)
            or (not shown.machine and Root(root.source, os.path.realpath(root.path)) in named)
        ):
            found[number] = shown
    return dict(sorted(found.items(), key=lambda pair: (pair[1].machine or own, pair[1])))


def own_history(ledger: Ledger, roots: Sequence[Root]) -> list[Root]:
    """Of what these roots cover, this machine's: its logs, its telemetry and its backups."""
    stored = ledger.roots()
    return [stored[number] for number, one in covered(ledger, roots).items() if not one.machine]


def machine_names(
    ledger: Ledger, roots: dict[int, Root], own_name: str | None = None
) -> dict[int, str]:
    """Each ledger gets a name of its own, with only as much added as that takes."""
    own, known = Root("", "", this_machine(ledger, own_name), ledger_id(ledger)), heirs(ledger.db)
    mine = own_numbers(ledger, roots)
    owners = {
        number: own
        if number in mine
        else own._replace(machine=root.machine, ledger=line_of(known, root.ledger)[-1])
        for number, root in roots.items()
    }
    distinct = set(owners.values())
    ledgers = Counter(one.machine for one in distinct if one.ledger)
    tags = Counter(map(bare_name, {one.machine for one in distinct}))

    def name(one: Root) -> str:
        if ledgers[one.machine] > 1:
            return full_name(one)
        return one.machine if tags[bare_name(one.machine)] > 1 else bare_name(one.machine)

    return {number: name(one) for number, one in owners.items()}


def find_machine(ledger: Ledger, typed: str) -> list[Root]:
    """The roots of the one merged machine with this name, name and tag, or `full_name`.

    No merge brought the events that this ledger received, so only their `full_name` finds them.
    """
    identity, known = ledger_id(ledger), heirs(ledger.db)
    apart = [root for root in ledger.roots().values() if root.machine]
    merged = [root for root in apart if not is_received(root, identity)]

    def owner(root: Root) -> Root:
        return root._replace(ledger=line_of(known, root.ledger)[-1])

    def names(root: Root) -> set[str]:
        return {root.machine, bare_name(root.machine), full_name(root), full_name(owner(root))}

    found = [root for root in merged if typed in names(root)]
    found = found or [root for root in apart if typed == full_name(root)]
    ledgers = {owner(root).ledger for root in found if root.ledger}
    if len({root.machine for root in found}) == 1 and len(ledgers) <= 1:
        return found
    listed = ", ".join(sorted(set(map(full_name, found or merged))))
    problem = "several merged machines are" if found else "no merged machine is"
    fix = f"Give one of: {listed}" if listed else "Nothing has been merged into this ledger."
    if not found and (received := [root for root in apart if typed in names(root)]):
        fix = f"To forget the events that this machine received, give {full_name(received[0])}"
    raise TokenbookError(f"{problem} called {typed!r}. {fix}")


def full_name(root: Root) -> str:
    """A merged machine's name, with enough of its ledger's identity to tell it from any other."""
    return root.machine + (root.ledger and _LEDGER_MARK + root.ledger[-6:])


def bare_name(machine: str) -> str:
    return machine.rpartition(TAG)[0] or machine

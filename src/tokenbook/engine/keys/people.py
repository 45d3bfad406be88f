"""Whose work each of the ledger's roots holds."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from tokenbook.engine.book.book import Book
from tokenbook.engine.config.records import Config
from tokenbook.ledger.roots.coverage import bare_name


def people_by_root(book: Book) -> dict[int, str]:
    """The name in `config.toml`, else that in a dump, else the address, else the machine."""
    machines, known, roots = book.view.machines(), book.view.people(), book.view.roots
    people, configured = book.config.people, _configured(book)
    # A dump may spell a name in another letter case, or use one that `[people]` renames.
    spelled = {one.casefold(): one for one in sorted(known.given.values(), reverse=True)}
    spelled |= {name.casefold(): name for name in people} | configured

    uses = Counter(map(bare_name, set(machines.values())))
    chosen, given = {}, {}
    for root, machine in machines.items():
        # A name that several ledgers share does not overrule the person that a dump gives.
        is_shared = uses[bare_name(machine)] > 1 and root in known.given
        stored = roots[root].machine or machine
        if name := configured.get(machine.casefold()) or (
            not is_shared and _named(stored, configured)
        ):
            chosen[machine] = name
        if root in known.given:
            given[machine] = spelled[known.given[root].casefold()]

    found = {machine: machine for machine in machines.values()} | given
    pairs = {(machines[logs], machines[address]) for logs, address in known.witnessed}
    for address, own in _machines_by_address(pairs).items():
        names = {chosen[one] for one in own if one in chosen}
        names = names or {given[one] for one in own if one in given}
        if address in chosen:
            found |= dict.fromkeys(own, chosen[address])
        else:
            name = names.pop() if len(names) == 1 else address
            found |= {one: name for one in (address, *own) if one not in given}
    return {root: chosen.get(machine, found[machine]) for root, machine in machines.items()}


def name_own_machine(book: Book, machine: str, person: str) -> str:
    """The person that a dump gives for this machine, or "". The book then says the same."""
    if not person:
        return _named(machine, _configured(book)) or ""
    people = dict(book.config.people)
    shown = {book.view.machines()[n] for n, root in book.view.roots.items() if not root.machine}
    own = (*people.pop(person, ()), *shown)
    book.memo[Config] = replace(book.config, people={**people, person: own})  # the last one wins
    return person


def _configured(book: Book) -> dict[str, str]:
    return {one.casefold(): name for name, own in book.config.people.items() for one in own}


def _named(machine: str, configured: dict[str, str]) -> str | None:
    return configured.get(machine.casefold()) or configured.get(bare_name(machine).casefold())


def _machines_by_address(pairs: set[tuple[str, str]]) -> dict[str, list[str]]:
    """A machine that several addresses have worked on is no one's."""
    addresses, machines = defaultdict(list), defaultdict(list)
    for machine, address in pairs:
        addresses[machine].append(address)
    for machine, (address, *others) in addresses.items():
        if not others:
            machines[address].append(machine)
    return machines

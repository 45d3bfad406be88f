"""Whose work each of the ledger's roots holds."""

from tokenbook.engine.book import Book
from tokenbook.ledger.coverage import bare_name


def people_by_root(
    book: Book, own_machine: str | None = None, own_person: str | None = None
) -> dict[int, str]:
    """The name that `config.toml` gives a machine or an address, else that machine or address."""
    named = {one.casefold(): name for name, own in book.config.people.items() for one in own}
    return {
        root: (None if book.view.roots[root].machine else own_person)
        or named.get(machine.casefold())
        or named.get(bare_name(machine).casefold())
        or machine
        for root, machine in book.view.machines(own_machine).items()
    }

"""Whose work each of the ledger's roots holds."""

from tokenbook.engine.book import Book
from tokenbook.ledger.coverage import bare_name


def people_by_root(book: Book) -> dict[int, str]:
    """The name that `config.toml` gives a machine or an address, else that machine or address."""
    named = {one.casefold(): name for name, own in book.config.people.items() for one in own}
    return {
        root: named.get(machine.casefold()) or named.get(bare_name(machine).casefold()) or machine
        for root, machine in book.view.machines().items()
    }

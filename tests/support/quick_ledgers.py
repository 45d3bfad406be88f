"""Most tests make a ledger, and running every step of the schema takes longer than they do.

So a new ledger starts as a copy of an empty one. Other processes still make theirs in full.
"""

import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from tokenbook.ledger.db import database

_connect = database._connect


@cache
def _empty():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ledger")
        path.touch()
        with database.open_ledger(str(path)) as ledger:
            [(identity, *_)] = ledger.db.execute("SELECT * FROM identity")
        return path.read_bytes(), identity.encode()


def _connect_to_a_copy(path):
    if path and path.endswith("ledger.sqlite") and not os.path.exists(path):
        content, identity = _empty()
        # Any failure is left for the product to meet, and a link never replaces a file.
        with suppress(OSError):
            os.makedirs(folder := os.path.dirname(path), 0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder) as file:
                file.write(content.replace(identity, secrets.token_hex(16).encode()))
                file.flush()
                os.link(file.name, path)
    return _connect(path)


def use(monkeypatch):
    monkeypatch.setattr(database, "_connect", _connect_to_a_copy)

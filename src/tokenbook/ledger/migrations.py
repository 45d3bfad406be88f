"""The schema, as the steps in `schema/`. A ledger's version is the number of steps applied.

Never edit a released step: add one. Times are Unix milliseconds, and the columns are the fields of
the records.
"""

import os

_FOLDER = os.path.join(os.path.dirname(__file__), "schema")


def _step(name: str) -> str:
    with open(os.path.join(_FOLDER, name), "rb") as file:
        return file.read().decode()


MIGRATIONS = tuple(_step(name) for name in sorted(os.listdir(_FOLDER)) if name.endswith(".sql"))

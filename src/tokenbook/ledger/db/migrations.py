"""The schema, as the steps in `schema/`. A ledger's version is the number of steps applied.

Never edit a released step: add one. Times are Unix milliseconds, and the columns are the fields of
the records.
"""

import os

from tokenbook.ledger.db.database import SCHEMA_FOLDER, STEPS


def _step(name: str) -> str:
    with open(os.path.join(SCHEMA_FOLDER, name), "rb") as file:
        return file.read().decode()


MIGRATIONS = tuple(map(_step, STEPS))

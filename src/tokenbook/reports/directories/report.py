"""`directories` and its public keys."""

from tokenbook.ledger.directories import StoredDirectory
from tokenbook.present.data import Fields, Sheet
from tokenbook.reports.definition import Report
from tokenbook.reports.directories.compute import compute, utc_day
from tokenbook.reports.directories.view import view

_ROW = Fields(
    *("source", "path", "machine", "is_merged", "responses"),
    first_day=lambda one: utc_day(one.first_time),
    last_day=lambda one: utc_day(one.last_time),
) + Fields(is_covered="is_covered", left_out_responses="left_out", is_on_disk="is_on_disk")

REPORT = Report[list[StoredDirectory]](
    help="The directories that your history came from.\n\n"
    "Shows which of them are in reports. To report on another one, give --dir SOURCE=PATH.",
    options=(),
    compute=compute,
    view=view,
    data=lambda stored: {"rows": _ROW.each(stored)},
    sheet=lambda stored: Sheet(_ROW.keys, _ROW.each(stored)),
)

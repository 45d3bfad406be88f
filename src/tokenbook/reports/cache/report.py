"""`cache` and its public keys."""

from tokenbook.engine.opening.opening import CALLER_OR_ALL
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.cache.compute import SORTS, Cache, compute
from tokenbook.reports.cache.view import view
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import ID, QUERY
from tokenbook.sources.source import CACHE

_REBUILD = (
    Fields("session", "project", "agent").within("step.thread")
    + Fields(model="step.tariff.model")
    + Fields("cause", "basis", "tokens", "extra_usd", "idle_seconds")
    + Fields(
        follows_resume="step.follows_resume",
        recorded_reason=lambda one: one.step.labels.miss_reason or None,
        change=lambda one: one.change or None,
    )
)
_CAUSE = Fields(
    "cause", "basis", "rebuilds", "tokens", "extra_usd", "after_resume", "is_lower_bound", "changes"
)
_TOTALS = Fields(rebuilds=lambda cache: len(cache.rebuilds.every)) + Fields(
    "requests",
    "tokens",
    "extra_usd",
    "is_lower_bound",
    "unpriced_requests",
    "served_requests",
    missing="unseen.missing",
)


def _sheet(cache: Cache) -> Sheet:
    fields = Fields(time=cache.time_of) + _REBUILD
    return Sheet(fields.keys, fields.each(cache.rebuilds.rows))


def _data(cache: Cache) -> Record:
    return {
        "rebuilds": _sheet(cache).rows,
        "causes": _CAUSE.each(cache.causes),
        "totals": _TOTALS.of(cache),
        "notes": cache.findings,
        "rows_left_out": cache.rebuilds.left_out,
    }


REPORT = Report[Cache](
    help="Why was the cache rebuilt?\n\nOver all sessions, or the one with this ID.",
    options=(ID, *list_options(SORTS), *QUERY),
    subject=CALLER_OR_ALL,
    needs=CACHE,
    compute=compute,
    view=view,
    data=_data,
    sheet=_sheet,
    warnings=lambda cache, _: cache.warnings,
)

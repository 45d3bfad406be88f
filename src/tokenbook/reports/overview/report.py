"""`overview` and its public keys."""

from msgspec.structs import replace

from tokenbook.engine.keys.registry import KEYS
from tokenbook.present.data import Fields, Record
from tokenbook.reports.definition import Report
from tokenbook.reports.options import QUERY, Option
from tokenbook.reports.overview.compute import DEFAULT_DAYS, Overview, compute, figures
from tokenbook.reports.overview.view import notes, view
from tokenbook.reports.overview.work import Work, work_data, work_of, work_sections
from tokenbook.reports.parts.measures import COST_BASIS, MEASURES
from tokenbook.reports.parts.plan_view import plan_data

STACKS = [name for name, key in KEYS.items() if not key.period]

_BEFORE = Fields("start", "end", "is_covered") + MEASURES.within("totals")
_SERIES = (
    Fields("value", "others")
    + MEASURES.within("totals")
    + Fields(costs_usd=lambda one: [of.cost_usd if of else 0.0 for of in one.amounts])
)
_RUNNING = (
    Fields("session")
    + Fields("project", "title", "last_time").within("activity")
    + MEASURES.within("totals")
    + Fields(context_tokens="tokens", context_share="share", window_basis="window_basis").within(
        "context"
    )
)


def _data(result: Overview) -> Record:
    found = result.over_time
    periods = zip(found.periods, found.period_totals, strict=True)
    return {
        "totals": MEASURES.of(result.totals),
        "before": result.before and _BEFORE.of(result.before),
        "cost_change": result.change("cost_usd"),
        "by": found.key,
        "step": found.step,
        "periods": [{"period": name} | MEASURES.of(totals) for name, totals in periods],
        "series": _SERIES.each(found.series),
        "running": _RUNNING.each(result.running),
        "cost_basis": COST_BASIS,
        "unpriced_models": found.unpriced_models,
        "notes": notes(result),
        "plan": result.plan and plan_data(result.plan),
    } | work_data(result.work)


REPORT = Report[Overview](
    help="Cost compared with the period before, and what is running now.\n\n"
    f"By default, the last {DEFAULT_DAYS} days.",
    options=(
        Option("by", "--by", "Split by this. Default: model.", default="model", choices=STACKS),
        Option("all_time", "--all", "Cover all the history.", kind="switch"),
        *QUERY,
    ),
    compute=compute,
    view=view,
    data=_data,
    warnings=lambda result, _: result.warnings,
)

# Its two halves, for the site, which shows the first while it works out the second.
FIGURES = replace(REPORT, compute=figures)
WORK = Report[Work](
    help="Outcomes and people.", compute=work_of, view=work_sections, data=work_data
)

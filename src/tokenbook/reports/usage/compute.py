"""Usage and cost, grouped by any keys."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.counter.gaps import Counted, counted_by_client
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.grouping import Grouped, Row, future_responses, grouped
from tokenbook.present.cells import Text
from tokenbook.reports.listing import Sorts, arranged, left_out_notes
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.no_history import no_responses_warning

TYPE_CHECKING = False
if TYPE_CHECKING:  # only other groupings need these, and `daily` must start quickly
    from tokenbook.analysis.readings.sampled import SampledSession
    from tokenbook.reports.parts.plan import PlanUse
    from tokenbook.reports.usage.summaries import Efficiency, SessionsSummary

_CURRENCIES_NOTE = (
    "A row that belongs to one group is billed in that group's currency. The total is converted"
    " from dollars, so it never adds different currencies."
)


class UsageTable(Struct):
    usage: Grouped  # its rows are those that --sort and --top leave, and its totals are of all
    scope: str
    is_sorted: bool
    rows_left_out: int
    by_client: Counted
    future_responses: int
    notes: list[Text]
    warnings: list[Text] = []
    summary: "SessionsSummary | None" = None
    sampled: "list[SampledSession] | None" = None
    efficiency: "list[Efficiency] | None" = None  # one for each row
    plan: "PlanUse | None" = None


def compute(book: Book, by: Sequence[str], sort: str | None, top: int | None) -> UsageTable:
    whole, by_client, ahead = grouped(book, by), counted_by_client(book), future_responses(book)
    shown = replace(whole, rows=arranged(whole.rows, _sorts(by), sort, top))
    left_out = len(whole.rows) - len(shown.rows)
    has_other_currency = any(row.measures.currency != whole.totals.currency for row in shown.rows)
    notes = [
        *left_out_notes(left_out),
        *filter(None, (KEYS[key].note for key in dict.fromkeys([*by, *book.query.where]))),
        *measures.caveats(whole.totals, whole.unpriced_models),
        *([_CURRENCIES_NOTE] if has_other_currency else []),
        *measures.counter_notes(by_client),
        *measures.future_notes(ahead),
    ]
    found = UsageTable(
        shown, book.query.in_words(), bool(sort or top), left_out, by_client, ahead, notes
    )
    if whole.keys == ("session",):
        from tokenbook.analysis.readings.sampled import sampled_sessions
        from tokenbook.reports.usage.summaries import sessions_summary

        found.summary, found.sampled = sessions_summary(whole), sampled_sessions(book)
    elif whole.keys in (("project",), ("directory",)):
        from tokenbook.reports.usage.summaries import project_efficiency

        found.efficiency = project_efficiency(shown)
    elif whole.keys == ("month",) and book.config.plan:
        from tokenbook.reports.parts.plan import plan_use

        found.plan = plan_use(book)
    if not (whole.rows or found.sampled):
        found.warnings = [no_responses_warning(book)]
    return found


def _sorts(by: Sequence[str]) -> Sorts[Row]:
    def of_key(position: int) -> Callable[[Row], object]:
        return lambda row: row.key[position]

    keys = {name: of_key(position) for position, name in enumerate(by)}
    return {**measures.measure_sorts("measures"), **keys}

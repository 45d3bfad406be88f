"""The records that ccusage's reports share, and the text of a whole one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC
from typing import Any, TypeVar

from msgspec import Struct

from tokenbook.core.numbers import counted
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import moment
from tokenbook.engine.totals.pieces import Piece, added
from tokenbook.model.records import Tariff
from tokenbook.present.data import Fields, Record, json_text
from tokenbook.reports.parts.measures import lacking
from tokenbook.reports.parts.unpriced_share import IMPORT_HINT

_Key = TypeVar("_Key")

_COST_KEYS = ("cost", "costUSD", "totalCost")  # those that its --no-cost removes
_TOKENS = Fields(
    inputTokens="input_tokens",
    outputTokens="output_tokens",
    cacheCreationTokens="cache_write_tokens",
    cacheReadTokens="cache_read_tokens",
)
# Its shapes have no unknown cost. `missingPricing` and a warning say what a 0 leaves out.
_SUMS = _TOKENS + Fields(totalTokens="total_tokens", totalCost=lambda of: float(of.priced_usd))


class Document(Struct, frozen=True):
    data: Record | None
    warnings: list[str]

    def text(self) -> str:
        return "null\n" if self.data is None else json_text(self.data)


def document(
    data: Record, pieces: Sequence[Piece], no_cost: bool, warnings: Iterable[str] = ()
) -> Document:
    """`pieces` are all that the data covers."""
    said = [*warnings, *_cost_warnings(pieces)]
    return Document(_arranged(data, _COST_KEYS if no_cost else ()), said)


def _arranged(value: Any, left_out: Sequence[str]) -> Any:
    """With keys in alphabetical order, as ccusage prints them."""
    if isinstance(value, dict):
        return {k: _arranged(value[k], left_out) for k in sorted(value) if k not in left_out}
    return [_arranged(one, left_out) for one in value] if isinstance(value, list) else value


def _cost_warnings(pieces: Sequence[Piece]) -> Iterable[str]:
    whole = added(pieces)
    if whole.unpriced_responses:
        yield (
            f"costs leave out {counted(whole.unpriced_responses, 'unpriced response')}"
            f" ({', '.join(_unpriced_models(pieces))}). {IMPORT_HINT}"
        )
    if missing := lacking(whole):
        yield f"counts and cost may be too low: the logs lack {missing}."


def split(pieces: Iterable[Piece], key: Callable[[Piece], _Key]) -> dict[_Key, list[Piece]]:
    groups = defaultdict(list)
    for piece in pieces:
        groups[key(piece)].append(piece)
    return groups


def timestamp(time: int) -> str:
    return moment(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def first_time(piece: Piece) -> int:
    """Exact for a piece that was cut by session. Any other knows only its day."""
    return piece.sums.first_time or piece.sums.time or 0


def model_name(tariff: Tariff) -> str:
    return (tariff.model or "unknown") + ("-fast" if tariff.speed == "fast" else "")


def models_used(pieces: Iterable[Piece]) -> list[str]:
    """In the order of their first use."""
    named = sorted((first_time(piece), model_name(piece.tariff)) for piece in pieces)
    return list(dict.fromkeys(name for _, name in named))


def row(pieces: Sequence[Piece]) -> Record:
    by_model = split(pieces, lambda piece: model_name(piece.tariff))
    models = models_used(pieces)
    breakdowns = [_breakdown(name, added(by_model[name])) for name in models]
    breakdowns.sort(key=lambda one: -one["cost"])
    return _SUMS.of(added(pieces)) | {"modelsUsed": models, "modelBreakdowns": breakdowns}


def _breakdown(name: str, of: Measures) -> Record:
    mark = {"missingPricing": True} if of.unpriced_responses else {}
    return _TOKENS.of(of) | {"modelName": name, "cost": float(of.priced_usd)} | mark


def totals(pieces: Sequence[Piece]) -> Record:
    unpriced = _unpriced_models(pieces)
    return _SUMS.of(added(pieces)) | ({"unpricedModels": unpriced} if unpriced else {})


def _unpriced_models(pieces: Iterable[Piece]) -> list[str]:
    return sorted({model_name(piece.tariff) for piece in pieces if piece.price is None})

"""A trial's results as CSV: ours, or anyone's, as a spreadsheet may have saved them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator

from msgspec import Struct

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.trial.cells import UNKNOWN, decimal_mark, read_number

OK, FAILED, TIMEOUT, CHECK_TIMEOUT, CAPPED = "ok", "failed", "timeout", "check_timeout", "capped"
CLIENT_ERROR = "client: "  # how an error from Claude Code begins
MAX_FILE_BYTES = 16 * 2**20

TOKENS = ("output_tokens", "input_tokens", "cache_write_tokens", "cache_read_tokens")
USAGE = ("cost_usd", *TOKENS)

_REQUIRED = ("task", "arm", "repeat", "output_tokens", "cost_usd", "passed")
_WHOLE = (*TOKENS, "turns")
_DECIMAL = ("cost_usd", "seconds")
_HEADER_WITHIN = 50
_PASSED = dict.fromkeys(
    ("true", "1", "1.0", "1,0", "yes", "y", "pass", "passed", "wahr", "vrai", "verdadero"), True
)
_PASSED |= dict.fromkeys(
    ("false", "0", "0.0", "0,0", "no", "n", "fail", "failed", "falsch", "faux", "falso"), False
)
_COMMENT = re.compile(r"#(?!\d)|```")  # #12 is a task's name
_ENDED_WELL = ("", "success", "succeeded", "completed", "done")


class Result(Struct, kw_only=True):
    task: str
    arm: str
    repeat: str
    status: str = OK
    passed: bool | None = None
    output_tokens: float | None = None
    cost_usd: float | None = None
    input_tokens: float | None = None
    cache_write_tokens: float | None = None
    cache_read_tokens: float | None = None
    turns: float | None = None
    seconds: float | None = None
    client_version: str = ""
    model: str = ""
    session: str = ""
    finished_at: str = ""
    error: str = ""
    lower_bounds: str = ""  # the measures that leave something out, separated by spaces

    @property
    def key(self) -> tuple[str, str, str]:
        return self.task, self.arm, self.repeat

    @property
    def has_full_cost(self) -> bool:
        return self.cost_usd is not None and not self.is_lower_bound("cost_usd")

    @property
    def error_in_words(self) -> str:
        """The results file has a shorter name for Claude Code."""
        return re.sub(f"^{CLIENT_ERROR}", "Claude Code: ", self.error)

    def is_lower_bound(self, measure: str) -> bool:
        return measure in self.lower_bounds.split()

    def mark_lower_bounds(self, measures: tuple[str, ...]) -> None:
        self.lower_bounds = " ".join(name for name in measures if getattr(self, name) is not None)


def spelling(word: str) -> str:
    """What is left of a word whichever way it was typed."""
    return unicodedata.normalize("NFKC", word).lower().rstrip(".")


def read_results(path: str) -> list[Result]:
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return _results(unicodedata.normalize("NFC", data.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise TokenbookError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    except (ValueError, csv.Error) as error:
        raise TokenbookError(f"{path}: {error}") from error


def write_results(path: str, results: list[Result]) -> None:
    """Names are checked in the trial file, and other text starts with a word of ours."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(Result.__struct_fields__)
    writer.writerows(
        [_cell(getattr(one, name)) for name in Result.__struct_fields__] for one in results
    )
    files.replace(path, out.getvalue().encode())


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.9f}".rstrip("0").rstrip(".")
    return (
        f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value
    )


def _results(text: str) -> list[Result]:
    delimiter, rows = _table(text)
    mark = decimal_mark([row.get(name, "") for _, row in rows for name in _DECIMAL], delimiter)
    results: dict[tuple[str, str, str], Result] = {}
    for line, row in rows:
        try:
            result = _result(row, mark)
            if results.setdefault(result.key, result) is not result:
                raise ValueError(
                    f"task {result.task}, arm {result.arm}, repeat {result.repeat} is there twice"
                )
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from error
    return list(results.values())


def _table(text: str) -> tuple[str, list[tuple[int, dict[str, str]]]]:
    """The separator that yields the header, which may stand below a title, and the rows below."""
    missing = list(_REQUIRED)
    for delimiter in ",;\t|":
        lines = [*io.StringIO(text, newline=""), "\n"]  # only an open quote takes in the last
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for _, cells in zip(range(_HEADER_WITHIN), reader, strict=False):
            header = _names(cells)
            missing = min(missing, [name for name in _REQUIRED if name not in header], key=len)
            if not missing:
                start, rows = reader.line_num, [(reader.line_num, row) for row in reader]
                if not rows or rows[-1][1]:
                    line = rows[-2][0] + 1 if len(rows) > 1 else start + bool(rows)
                    raise ValueError(f"line {line} has a quote that is never closed")
                return delimiter, list(_rows(rows, header))
    raise ValueError(
        f"no header row has the columns {', '.join(missing)}; it needs {', '.join(_REQUIRED)}"
    )


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]


def _rows(
    lines: list[tuple[int, list[str]]], header: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    if twice := [name for name in Result.__struct_fields__ if header.count(name) > 1]:
        raise ValueError(f"the column {twice[0]} is there twice")
    needed = max(map(header.index, _REQUIRED)) + 1
    for line, row in lines:
        cells = list(map(_as_it_looks, row))
        if any(cells[len(header) :]):
            raise ValueError(f"line {line} has more cells than the header; quote any decimal comma")
        if any(cells) and _names(cells) != header and not _COMMENT.match(cells[0]):
            if len(cells) < needed - 1:
                raise ValueError(f"line {line} has fewer cells than the header")
            yield line, dict(zip(header, cells, strict=False))


def _as_it_looks(cell: str) -> str:
    """Two names that look the same are the same: no kind of space or hidden mark parts them."""
    if not cell.isascii():
        cell = "".join(one for one in cell if unicodedata.category(one) != "Cf")
    return " ".join(cell.split())


def _result(row: dict[str, str], mark: str | None) -> Result:
    if not (row.get("task") and row.get("arm")):
        raise ValueError("the task or the arm is empty; fill it in, or remove the row")
    passed = spelling(row.get("passed", ""))
    if passed not in _PASSED and passed not in UNKNOWN:
        raise ValueError(f"passed is {row['passed']!r}; write true or false")
    repeat = re.sub(r"^(\d+)[.,]0+$", r"\1", row.get("repeat", ""))  # as a number, 1 may be 1.0
    result = Result(task=row["task"], arm=row["arm"], repeat=repeat, passed=_PASSED.get(passed))
    for name in (*_WHOLE, *_DECIMAL):
        setattr(result, name, read_number(name, row.get(name, ""), mark, name in _WHOLE))
    for name in ("client_version", "model", "session", "finished_at", "error"):
        setattr(result, name, row.get(name, ""))
    status = spelling(row.get("status", ""))
    result.status = OK if status in _ENDED_WELL else status
    if "lower_bounds" in row:
        result.mark_lower_bounds(_measures(row["lower_bounds"]))
    elif result.session and result.status in (FAILED, TIMEOUT) and result.turns is None:
        result.mark_lower_bounds(USAGE)  # ours, from before that column: only an answer has turns
    return result


def _measures(cell: str) -> tuple[str, ...]:
    names = () if cell.lower() in UNKNOWN else tuple(cell.lower().split())
    if not set(names) <= {*_WHOLE, *_DECIMAL}:
        raise ValueError(f"lower_bounds is {cell!r}; list columns, such as cost_usd output_tokens")
    return names

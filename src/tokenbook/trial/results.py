"""A trial's results as CSV: ours, or anyone's, as a spreadsheet may have saved them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator

from msgspec import Struct

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError

OK, FAILED, TIMEOUT, CHECK_TIMEOUT, CAPPED = "ok", "failed", "timeout", "check_timeout", "capped"
MAX_FILE_BYTES = 16 * 2**20

TOKENS = ("output_tokens", "input_tokens", "cache_write_tokens", "cache_read_tokens")
USAGE = ("cost_usd", *TOKENS)

_REQUIRED = ("task", "arm", "repeat", "output_tokens", "cost_usd", "passed")
_WHOLE = (*TOKENS, "turns")
_DECIMAL = ("cost_usd", "seconds")
_HEADER_WITHIN = 50
_UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_PASSED = dict.fromkeys(
    ("true", "1", "1.0", "1,0", "yes", "y", "pass", "passed", "wahr", "vrai", "verdadero"), True
)
_PASSED |= dict.fromkeys(
    ("false", "0", "0.0", "0,0", "no", "n", "fail", "failed", "falsch", "faux", "falso"), False
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_DECORATION = re.compile(r"[\s$'’_]|usd", re.IGNORECASE)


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

    def is_lower_bound(self, measure: str) -> bool:
        return measure in self.lower_bounds.split()

    def mark_lower_bounds(self, measures: tuple[str, ...]) -> None:
        self.lower_bounds = " ".join(name for name in measures if getattr(self, name) is not None)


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
    mark = _decimal_mark([row.get(name, "") for _, row in rows for name in _DECIMAL], delimiter)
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
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        for _, cells in zip(range(_HEADER_WITHIN), reader, strict=False):
            header = _names(cells)
            missing = min(missing, [name for name in _REQUIRED if name not in header], key=len)
            if not missing:
                return delimiter, list(_rows(((reader.line_num, row) for row in reader), header))
    raise ValueError(
        f"no header row has the columns {', '.join(missing)}; it needs {', '.join(_REQUIRED)}"
    )


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]


def _rows(
    lines: Iterator[tuple[int, list[str]]], header: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    if twice := [name for name in Result.__struct_fields__ if header.count(name) > 1]:
        raise ValueError(f"the column {twice[0]} is there twice")
    needed = max(map(header.index, _REQUIRED)) + 1
    for line, row in lines:
        cells = [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise ValueError(f"line {line} has more cells than the header; quote any decimal comma")
        if any(cells) and _names(cells) != header and not cells[0].startswith("#"):
            if len(cells) < needed - 1:
                raise ValueError(f"line {line} has fewer cells than the header")
            yield line, dict(zip(header, cells, strict=False))


def _decimal_mark(cells: list[str], delimiter: str) -> str | None:
    """From the numbers that can be read only one way; None if there are none, or they differ."""
    marks = set()
    for cell in cells:
        digits = _DECORATION.sub("", cell)
        if not _GROUPED.fullmatch(digits) and (last := re.findall("[.,]", digits)[-1:]):
            marks.update(last)
    return marks.pop() if len(marks) == 1 else "." if delimiter == "," and not marks else None


def _result(row: dict[str, str], mark: str | None) -> Result:
    if not (row.get("task") and row.get("arm")):
        raise ValueError("the task or the arm is empty; fill it in, or remove the row")
    passed = row.get("passed", "").lower()
    if passed not in _PASSED and passed not in _UNKNOWN:
        raise ValueError(f"passed is {row['passed']!r}; write true or false")
    result = Result(
        task=row["task"], arm=row["arm"], repeat=row.get("repeat", ""), passed=_PASSED.get(passed)
    )
    for name in (*_WHOLE, *_DECIMAL):
        setattr(result, name, _number(name, row.get(name, ""), mark))
    for name in ("client_version", "model", "session", "finished_at", "error"):
        setattr(result, name, row.get(name, ""))
    result.status = row.get("status", "").lower() or OK
    if "lower_bounds" in row:
        result.mark_lower_bounds(_measures(row["lower_bounds"]))
    elif result.session and result.status in (FAILED, TIMEOUT) and result.turns is None:
        result.mark_lower_bounds(USAGE)  # ours, from before that column: only an answer has turns
    return result


def _measures(cell: str) -> tuple[str, ...]:
    names = () if cell.lower() in _UNKNOWN else tuple(cell.lower().split())
    if not set(names) <= {*_WHOLE, *_DECIMAL}:
        raise ValueError(f"lower_bounds is {cell!r}; list columns, such as cost_usd output_tokens")
    return names


def _number(name: str, cell: str, mark: str | None) -> float | None:
    digits = _DECORATION.sub("", cell)
    if digits.lower() in _UNKNOWN:
        return None
    grouped = _GROUPED.fullmatch(digits)
    if grouped and (
        name in _WHOLE or digits.count(grouped[1]) > 1 or (mark == "," and grouped[1] == ".")
    ):
        digits = digits.replace(grouped[1], "")
    elif grouped and grouped[1] == "," and mark != ",":
        raise ValueError(
            f"{name} {cell!r} could be thousands or decimals; write it as 1234 or 1.234"
        )
    elif "," in digits and "." in digits:
        digits = digits.replace("," if digits.rfind(",") < digits.rfind(".") else ".", "")
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = -1
    if not 0 <= number < 1e15:
        raise ValueError(
            f"{name} is {cell!r}; write a number that is not negative, or leave it empty"
        )
    return number

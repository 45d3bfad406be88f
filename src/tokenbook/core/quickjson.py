"""JSON through the C scanner alone. Importing `json` would nearly double the status line's time."""

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WHITESPACE = " \t\n\r"


class _Options:
    strict = True
    parse_float = parse_constant = float
    parse_int = int

    def __getattr__(self, _hook: str) -> None:
        """No hooks. New Pythons ask for more of them: 3.15 added `array_hook`."""


_scan = _json.make_scanner(_Options())  # type: ignore[arg-type]


def value_at(text: str, start: int) -> "tuple[Any, int]":
    """The value after any whitespace at `start`, and where it ends. Raises ValueError."""
    try:
        return _scan(text, len(text) - len(text[start:].lstrip(_WHITESPACE)))
    # SystemError is how Python 3.11's scanner fails when `json` was never imported.
    except (StopIteration, RecursionError, SystemError) as error:
        raise ValueError("not JSON") from error


def loads(data: bytes) -> "Any":
    text = data.decode("utf-8", "replace").removeprefix("\ufeff")
    value, end = value_at(text, 0)
    if text[end:].strip(_WHITESPACE):
        raise ValueError("more than one JSON value")
    return value


def dumps(flat: "dict[str, Any]") -> str:
    """An object whose values are strings, finite numbers, booleans or None."""
    return "{" + ",".join(f"{_scalar(key)}:{_scalar(flat[key])}" for key in flat) + "}"


def escaped(text: str) -> bytes:
    """As it stands between the quotes in a log."""
    return _json.encode_basestring(text)[1:-1].encode("utf-8", "replace")


def _scalar(value: object) -> str:
    if isinstance(value, str):
        return _json.encode_basestring_ascii(value)
    return "null" if value is None else repr(value).lower()

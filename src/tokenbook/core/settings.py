"""`statusline.conf`, the settings of the status line and hooks. See docs/settings.md."""

from tokenbook.core import files, paths
from tokenbook.core.numbers import ungrouped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_BYTES = 2**20
LABELLED, CONTEXT_STATS = "labelled", "context-stats"  # the styles of the status line

_TRUE = ("true", "on", "yes", "y", "1")
_FALSE = ("false", "off", "no", "n", "0")
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_SPACES = "_ \u00a0\u202f"  # between thousands
_COLOURS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")


def _switch(text: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise ValueError("true or false")
    return text.lower() in _TRUE


def _whole(low: int, high: int = 10**12) -> "Callable[[str], int]":
    def parse(text: str) -> int:
        digits = ungrouped(text.lower(), ",." + _SPACES)
        scale = {"k": 1000, "m": 1_000_000}.get(digits[-1:], 1)
        digits = digits[:-1] if scale > 1 else digits
        if digits.isdecimal() and len(digits) < 15 and low <= int(digits) * scale <= high:
            return int(digits) * scale
        limit = f" to {high}" if high < 10**12 else " up"
        raise ValueError(f"a whole number from {low}{limit}")

    return parse


def _decimal(text: str, wanted: str, low: float, high: float) -> float:
    whole, comma, rest = text.strip().partition(",")
    if comma and len(rest) == 3 and whole.strip("0"):
        raise ValueError(f"{wanted}, with a point for decimals and no thousands separator")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        raise ValueError(wanted) from None
    if not low <= number <= high or "_" in text:  # to Python, 1_5 is 15
        raise ValueError(wanted)
    return abs(number)


def _ratio(text: str) -> float:
    return _decimal(text, "a number between 0 and 1", 1e-9, 1 - 1e-9)


def _exponent(text: str) -> float:
    return _decimal(text, "a number from 0 to 100", 0, 100)


def _dollars(text: str) -> float:
    if text.lower() in _FALSE:
        return 0
    whole, point, cents = text.upper().removesuffix("USD").strip("$ ").partition(".")
    amount = ungrouped(whole, f"{_SPACES}," if point else _SPACES) + point + cents
    return _decimal(amount, "an amount in dollars, or off", 0, 1e9)


def _share(text: str) -> float:
    """75, 75% and 0.75 are the same; 0 and `off` switch it off."""
    if text.lower() in _FALSE:
        return 0
    number = _decimal(text.removesuffix("%"), "a percentage up to 100, or off", 0, 100)
    if number == 1 and not text.endswith("%"):
        raise ValueError("written as 1% or 100%, since 1 could be either")
    return number if number < 1 and not text.endswith("%") else number / 100


def _colour(text: str) -> str:
    """The parameters of an SGR escape sequence."""
    name = text.lower().replace("-", "_").replace(" ", "_")
    if len(name) == 7 and name[0] == "#" and not name[1:].strip("0123456789abcdef"):
        return "38;2;" + ";".join(map(str, bytes.fromhex(name[1:])))
    if (plain := name.removeprefix("bright_")) in _COLOURS:
        return f"0;{(30 if plain == name else 90) + _COLOURS.index(plain)}"
    if name in ("bold_white", "dim"):
        return "2" if name == "dim" else "1;97"
    raise ValueError("#rrggbb, or a colour name such as cyan, bright_red or dim")


def segment_lines(text: str) -> list[list[str]]:
    """Lines of segment names."""
    for word in ("\\n", "newline"):
        text = text.lower().replace(word, "/")
    for separator in ",|;":
        text = text.replace(separator, " ")
    if not (lines := [line.split() for line in text.split("/") if line.split()]):
        raise ValueError("segment names, with / between lines")
    return lines


def _style(text: str) -> str:
    name = text.lower().replace("_", "-").replace(" ", "-").replace("labeled", LABELLED)
    if name not in (LABELLED, CONTEXT_STATS):
        raise ValueError(f"{LABELLED} or {CONTEXT_STATS}")
    return name


def _names(text: str) -> list[str]:
    if not (names := text.lower().replace(",", " ").split()):
        raise ValueError("all, or sources such as claude, codex")
    return names


_positive = _whole(1)

# Key -> its default and its parser. First context-stats' keys, then our own.
CLASSIC_KEYS: "dict[str, tuple[Any, Callable[[str], Any]]]" = {
    "autocompact": (False, _switch),
    "token_detail": (True, _switch),
    "show_delta": (True, _switch),
    "show_session": (True, _switch),
    "show_pr": (True, _switch),
    "show_cost": (True, _switch),
    "show_effort": (True, _switch),
    "show_pacman": (True, _switch),
    "show_mi": (False, _switch),
    "show_tps": (False, _switch),
    "show_account": (False, _switch),
    "show_io_tokens": (True, _switch),
    "reduced_motion": (False, _switch),
    "suppress_setup_hint": (False, _switch),
    "mi_curve_beta": (0, _exponent),
    "tps_precision": (1, _whole(0, 10)),
    "tps_unit": ("tok/s", str),
    "tps_window": (5, _positive),
    "large_model_threshold": (500_000, _positive),
    "zone_1m_plan_max": (150_000, _positive),
    "zone_pricing_max": (200_000, _positive),
    "zone_1m_code_max": (250_000, _positive),
    "zone_1m_dump_max": (400_000, _positive),
    "zone_1m_xdump_max": (450_000, _positive),
    "zone_std_dump_ratio": (0.40, _ratio),
    "zone_std_hard_limit": (0.70, _ratio),
    "zone_std_dead_ratio": (0.75, _ratio),
    "zone_std_warn_buffer": (30_000, _whole(0)),
    "compaction_drop_threshold": (0.5, _ratio),
    "compact_mi_warn_threshold": (0.6, _ratio),
    **{f"color_{name}": (f"0;{31 + n}", _colour) for n, name in enumerate(_COLOURS[1:-1])},
    "color_separator": ("2", _colour),
    **{
        f"color_{name}": (None, _colour)
        for names in (
            ("project_name", "branch_name", "context_length", "zone", "mi_score"),
            ("tps", "delta", "cost", "model", "session", "account"),
        )
        for name in names
    },
}
BUDGET_KEYS = ("budget_context", "budget_session", "budget_day", "budget_week", "budget_month")
KEYS = CLASSIC_KEYS | {
    "style": (None, _style),
    "segments": (None, segment_lines),
    "context_warning": (0.75, _share),
    "autocompact_reserve": (None, _whole(0)),
    "budget_context": (0, _share),
    "budget_session": (0, _dollars),
    "budget_day": (0, _dollars),
    "budget_week": (0, _dollars),
    "budget_month": (0, _dollars),
    "budget_sources": (None, _names),
    "session_summary": (False, _switch),
    "caveman_stats_free": (False, _switch),
}


class Settings:
    def __init__(self, text: str | None = None) -> None:
        """From a file's text, or None if there is no file."""
        self.has_file = text is not None
        self.given: dict[str, Any] = {}
        self.mistakes: list[tuple[int, str, str]] = []  # line, key, what is wrong
        # Not `splitlines`, which also breaks at characters that editors show within a line.
        lines = (text or "").replace("\r\n", "\n").replace("\r", "\n").split("\n")
        for number, line in enumerate(lines, 1):
            if setting := setting_on(line):
                self._read(number, *setting)

    def __getitem__(self, key: str) -> "Any":
        return self.given[key] if key in self.given else KEYS[key][0]

    def _read(self, number: int, key: str, value: str | None) -> None:
        if value is None or "\0" in key:
            self.mistakes.append((number, "", "not a key=value line in UTF-8"))
        elif key not in KEYS:
            self.mistakes.append((number, key, f"unknown setting {key!r}"))
        else:
            try:
                self.given[key] = KEYS[key][1](_bare(value.strip()) or _empty(key))
            except ValueError as wanted:
                self.mistakes.append((number, key, f"{key} must be {wanted}"))


def setting_on(line: str) -> tuple[str, str | None] | None:
    """A line's key, and all that follows its `=`, if it has one. None for a comment or a blank."""
    if not (line := line.replace("\ufeff", "").strip()) or line[0] in "#;[":
        return None
    key, found, value = line.partition("=" if "=" in line else ":")
    return key.strip().lower().removeprefix("export ").replace("-", "_"), value if found else None


def _bare(value: str) -> str:
    """A value without its quotes or trailing comment. A colour may itself start with #."""
    if (closing := _QUOTES.get(value[:1])) and closing in value[1:]:
        quoted, _, after = value[1:].partition(closing)
        if after.lstrip()[:1] not in ("", "#", ";", ","):
            raise ValueError("within one pair of quotes, or none")
        return quoted
    return (value[:1] + value[1:].partition("#")[0]).strip()


def _empty(key: str) -> str:
    return str(KEYS[key][0]) if KEYS[key][1] is str else ""


def load_settings(claude: str) -> Settings:
    data = files.read(paths.settings_file(claude), MAX_BYTES + 1)
    if data is not None and len(data) > MAX_BYTES:
        settings = Settings()
        settings.mistakes.append((1, "", "the file is larger than 1 MB, and is ignored"))
        return settings
    return Settings(None if data is None else data.decode("utf-8", "replace"))

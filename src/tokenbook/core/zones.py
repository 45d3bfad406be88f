"""How full a context is: its zone, and MI. Every command uses these."""

from tokenbook.core.settings import Settings


class Zone:
    """A range of context sizes. Its advice is a rule of thumb, and says nothing of prices.

    People read `size` and `meaning`. JSON and context-stats' outputs have `name`, `label` and
    `advice`.
    """

    def __init__(
        self, icon: str, colour: str, plain: tuple[str, str], classic: tuple[str, str, str]
    ) -> None:
        self.icon = icon
        self.size, self.meaning = plain
        self.name, self.label, self.advice = classic
        self._colour = colour  # SGR parameters, or the setting that holds them

    def colour(self, settings: Settings) -> str:
        return settings[self._colour] if self._colour.startswith("color_") else self._colour


PLAN = Zone("ᗧ", "color_green", ("small", "nothing to do"), ("Plan", "Planning", "carry on"))
PRICING = Zone(
    "$",
    "38;2;255;191;0",
    ("fairly small", "nothing to do yet"),
    ("Pricing", "Pricing tier", "maybe compact"),
)
CODE = Zone(
    "ᗤ",
    "color_yellow",
    ("medium", "/clear before a new task"),
    ("Code", "Code-only", "finish the current task"),
)
DUMP = Zone(
    "ᗣ",
    "38;2;255;165;0",
    ("large", "consider /compact"),
    ("Dump", "Dump zone", "compact with a focus, or delegate"),
)
EXDUMP = Zone(
    "ᗢ", "38;2;139;0;0", ("very large", "run /compact"), ("ExDump", "Hard limit", "compact now")
)
DEAD = Zone(
    "×",
    "0;90",
    ("extremely large", "run /compact or /clear"),
    ("Dead", "Dead zone", "clear, and start afresh"),
)

_MI_EXPONENTS = (("opus", 1.8), ("sonnet", 1.5), ("haiku", 1.2), ("", 1.5))
_CLASSIC_RESERVE = 0.225


def zone_limits(window: int, settings: Settings) -> list[tuple[Zone, int]]:
    """Each zone but the last, with the context size at which it ends."""
    if window >= settings["large_model_threshold"]:
        return [
            (PLAN, settings["zone_1m_plan_max"]),
            (PRICING, settings["zone_pricing_max"]),
            (CODE, settings["zone_1m_code_max"]),
            (DUMP, settings["zone_1m_dump_max"]),
            (EXDUMP, settings["zone_1m_xdump_max"]),
        ]
    dump = int(window * settings["zone_std_dump_ratio"])
    return [
        (PLAN, max(0, dump - settings["zone_std_warn_buffer"])),
        (CODE, dump),
        (DUMP, int(window * settings["zone_std_hard_limit"])),
        (EXDUMP, int(window * settings["zone_std_dead_ratio"])),
    ]


def zone_of(used: int, window: int, settings: Settings) -> Zone:
    return zone_among(zone_limits(window, settings), used)


def zone_among(limits: list[tuple[Zone, int]], used: int) -> Zone:
    for zone, end in limits:
        if used < end:
            return zone
    return DEAD


def mi_of(used: int, window: int, model: str, settings: Settings) -> float:
    """A heuristic from 1 (empty) to 0 (full). It measures nothing about the answers."""
    return mi_at(used / window, mi_exponent(model, settings))


def mi_exponent(model: str, settings: Settings) -> float:
    own = next(exponent for family, exponent in _MI_EXPONENTS if family in model.lower())
    return float(settings["mi_curve_beta"] or own)


def mi_at(share: float, exponent: float) -> float:
    return 1 - float(share**exponent) if share < 1 else 0


def auto_compact_window(used: int, window: int, percentage: float | None) -> int | None:
    """The smaller window that the client's rounded `used_percentage` is a share of, if it shows."""
    if not percentage or not 1 <= percentage < 100:
        return None
    low, high = 100 * used / (percentage + 0.5), 100 * used / (percentage - 0.5)
    if high >= window * 0.99:
        return None
    for step in (100_000, 50_000, 10_000, 1000):
        if fitting := range(-int(-low // step) * step, int(high) + 1, step):
            return fitting[len(fitting) // 2] if len(fitting) == 1 or step < 100_000 else None
    return None


def free_tokens(used: int, window: int, compacts_at: int | None, settings: Settings) -> int:
    """What is left of the window or, with `autocompact`, before the client compacts."""
    if settings["autocompact"]:
        reserve = settings["autocompact_reserve"]
        if reserve is None:
            reserve = window - compacts_at if compacts_at else int(_CLASSIC_RESERVE * window)
        window -= reserve
    return max(0, window - used)

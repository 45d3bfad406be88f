"""The options that have ccusage's names. They work in our formats and in `--format ccusage`."""

from typing import Literal

from tokenbook.reports.listing import ORDER
from tokenbook.reports.options import Option

CCUSAGE = "ccusage"

TokenLimit = int | Literal["max"]


def in_ccusage_format(definition: str) -> dict[str, str]:
    """For `Report.answered_by`, so that the shapes are imported only when they are asked for."""
    return {CCUSAGE: f"tokenbook.reports.ccusage.report:{definition}"}


def _token_limit(given: object) -> TokenLimit:
    if (typed := str(given).strip().lower()) == "max":
        return "max"
    if not (typed.isdecimal() and len(typed) < 16 and int(typed)):
        raise ValueError(f"{given!r} is not a whole number from 1 up, or max.")
    return int(typed)


def _hours(hours: int) -> int:
    if hours > 24 * 366:
        raise ValueError(f"{hours} hours are more than a year.")
    return hours


BREAKDOWN = Option("breakdown", "-b --breakdown", "Add a row for each model.", kind="switch")
INSTANCES = Option("instances", "-i --instances", "Add a row for each project.", kind="switch")
LAST = Option("last", "--last", "Only the last N periods. 1 is the current one.", "N", "number")
ACTIVE = Option("active", "-a --active", "Only the current block.", kind="switch")
RECENT = Option("recent", "-r --recent", "Only the last 3 days' blocks.", kind="switch")
TOKEN_LIMIT = Option(
    "token_limit",
    "-t --token-limit",
    "Compare the current block's projected tokens with N, or with the largest earlier block.",
    "N|max",
    parse=_token_limit,
)
SESSION_LENGTH = Option(
    "session_length",
    "-n --session-length",
    "The length of a block. Default: 5.",
    "HOURS",
    "number",
    default=5,
    parse=_hours,
)
NO_COST = Option("no_cost", "--no-cost", "Leave the costs out of ccusage's JSON.", kind="switch")

OF_PERIODS = (ORDER, BREAKDOWN, INSTANCES, LAST)
OF_BLOCKS = (ORDER, BREAKDOWN, ACTIVE, RECENT, TOKEN_LIMIT, SESSION_LENGTH)

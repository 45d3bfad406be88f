"""Reads a command line that was written for ccusage, where its words differ from ours."""

from itertools import pairwise
from typing import Any

import click

from tokenbook.core.errors import BadInput
from tokenbook.frontends.cli.parameters import parameter
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import ORDER
from tokenbook.reports.options import NO_COLOR
from tokenbook.reports.parts.ccusage_options import BREAKDOWN, CCUSAGE, NO_COST
from tokenbook.sources.registry import SOURCES

_COMMANDS = ("daily", "weekly", "monthly", "session", "blocks")
_DEFAULT_COMMAND = "daily"
_ID_FLAGS = ("-i", "--id")
_WITH_EQUALS = ("-s=", "-u=", "-z=", "-p=", "-w=", "-t=", "-n=")


def from_ccusage(words: list[str], commands: list[str]) -> list[str]:
    """Our words for a line that starts with an agent's name, or has no command but its format."""
    if words[:1] and words[0] in SOURCES:
        source, *rest = words
        if rest and not rest[0].startswith("-") and rest[0] not in (*_COMMANDS, "sessions"):
            raise BadInput(
                f"after `{source}` comes one of {', '.join(_COMMANDS)}."
                f" For any other report, give --source {source}."
            )
        command = rest.pop(0) if rest and not rest[0].startswith("-") else _DEFAULT_COMMAND
        if command == "session" and not _names_one_session(rest):
            command = "sessions"
        return [command, "--source", source, *rest]
    pairs = (f"{flag}={value}" for flag, value in pairwise(words))
    if f"--format={CCUSAGE}" in (*words, *pairs) and not set(words) & set(commands):
        return [_DEFAULT_COMMAND, *words] if words[0].startswith("-") else words
    return words


def _names_one_session(words: list[str]) -> bool:
    has_id = bool(words) and not words[0].startswith("-")
    return has_id or any(word.partition("=")[0] in _ID_FLAGS for word in words)


class CcusageCommand(click.Command):
    """A report that ccusage has too. It takes the flags that only ccusage's scripts would give."""

    def __init__(self, name: str, params: list[click.Parameter], **others: Any) -> None:
        # A report on one session has no list to order, but in ccusage's format it lists them all.
        self._is_of_one = all(one.name != ORDER.name for one in params)
        added = [parameter(one) for one in (NO_COLOR, NO_COST)]
        if self._is_of_one:
            added += [parameter(ORDER), parameter(BREAKDOWN), click.Option([*_ID_FLAGS, "by_id"])]
        added += [
            click.Option(["-O", "--offline"], is_flag=True, expose_value=False),
            click.Option(["--compact"], is_flag=True, expose_value=False),
            click.Option(["-m", "--mode"], expose_value=False, callback=_check_mode),
        ]
        for option in added:
            if isinstance(option, click.Option):
                option.hidden = True
        super().__init__(name, params=[*params, *added], **others)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [
            part
            for word in args
            for part in (word.split("=", 1) if word.startswith(_WITH_EQUALS) else [word])
        ]
        rest = super().parse_args(ctx, list(words))
        if ctx.resilient_parsing:
            return rest
        if ctx.params["form"] == CCUSAGE and (ordered := _with_order(words)) != words:
            ctx.params.clear()
            rest = super().parse_args(ctx, ordered)
        self._translate(ctx.params)
        return rest

    def _translate(self, given: dict[str, Any]) -> None:
        if self._is_of_one:
            del given[BREAKDOWN.name]  # a session always shows its models
            if (by_id := given.pop("by_id")) is not None:
                if given["id"] is not None:
                    raise BadInput("Give only one of ID and --id.")
                given["id"] = by_id
        if given["form"] == CCUSAGE:
            return
        if given.pop(NO_COST.name):
            raise BadInput(f"--no-cost works only with --format {CCUSAGE}.")
        if self._is_of_one and given.pop(ORDER.name):
            raise BadInput("this shows one session. `tokenbook sessions` lists all.", ORDER.flags)


def _with_order(words: list[str]) -> list[str]:
    """In its own format, `-o desc` means what it means to ccusage."""
    return [
        ORDER.flags if word == "-o" and after in ORDER.choices else word
        for word, after in pairwise([*words, ""])
    ]


def _check_mode(_context: click.Context, _option: click.Parameter, mode: str | None) -> None:
    if mode not in (None, "auto", "calculate"):
        raise click.BadParameter(
            "costs are always calculated from tokens, so give auto or calculate."
            " `tokenbook audit` compares them with the agent's own count."
        )


def order_warnings(report: Report[Any], output: str) -> list[str]:
    """For someone who meant ccusage's `-o`."""
    if CCUSAGE not in report.formats or output not in ORDER.choices:
        return []
    return [f"-o wrote a file named {output}. To order the rows, give --order {output}."]

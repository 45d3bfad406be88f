"""A tool's arguments: their schema, and their checking. Both derive from the report's options."""

import re
from typing import Annotated, Any

import msgspec

from tokenbook.core.errors import BadInput
from tokenbook.frontends.mcp.tools import CURRENT, Tool, Values
from tokenbook.reports.options import ID, PROJECT, SESSION, Option

MAX_CHARACTERS, MAX_VALUES = 1000, 20
SESSION_ARGUMENTS = (ID.name, SESSION.name)

_Text = Annotated[str, msgspec.Meta(max_length=MAX_CHARACTERS)]
_Texts = Annotated[list[_Text], msgspec.Meta(max_length=MAX_VALUES)]


def input_schema(tool: Tool) -> dict[str, Any]:
    properties = {option.name: _schema(tool, option) for option in tool.options}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _schema(tool: Tool, option: Option) -> dict[str, Any]:
    """Choices are not listed: they would cost context in every request, and an error has them."""
    one = {"type": {"number": "integer", "switch": "boolean"}.get(option.kind, "string")}
    description = without_flags(tool, option.help).removesuffix(" Repeatable.")
    if option.name in SESSION_ARGUMENTS:
        description = f'A session\'s id, or "{CURRENT}".'
    shape = {"type": "array", "items": one} if option.is_repeatable else one
    return {**shape, "description": description}


def checked(tool: Tool, arguments: Values) -> dict[str, Any]:
    """Those that have a value. Their meaning is the report's to check."""
    options = {option.name: option for option in tool.options}
    for name in arguments.keys() - options.keys():
        raise BadInput(f"There is no argument {name!r}. The arguments are {', '.join(options)}.")
    given = {name: value for name, value in arguments.items() if value not in (None, "", [])}
    for name, value in given.items():
        _check_type(options[name], value)
    if ID.name in given and PROJECT.name in given:
        raise BadInput("Give id or project, not both.")
    return given


def _check_type(option: Option, value: object) -> None:
    wanted: Any = _Text
    in_words = f"text of at most {MAX_CHARACTERS} characters"
    if option.kind == "number":
        wanted, in_words = int | _Text, "a whole number from 1 up"
    elif option.kind == "switch":
        wanted, in_words = bool, "true or false"
    elif option.is_repeatable:
        wanted, in_words = _Text | _Texts, f"a list of at most {MAX_VALUES} items, each {in_words}"
    try:
        msgspec.convert(value, wanted)
    except msgspec.ValidationError as error:
        raise BadInput(f"give {in_words}.", option.name) from error


def without_flags(tool: Tool, text: str) -> str:
    """A message for the command line, with the tool's arguments in place of their flags."""
    names = {flag: option.name for option in tool.options for flag in option.flags.split()}
    return re.sub(r"(?<!\S)--?[a-z-]+", lambda flag: names.get(flag[0], flag[0]), text)

"""Describes all that programs can rely on, as plain data, using only public doors."""

import csv
import inspect
import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import chdir
from importlib.util import find_spec
from unittest import mock

import click

import tokenbook
from tests.compat import cases, scene
from tests.support import world as support

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
_AGENTS = ("CLAUDE", "ANTHROPIC", "CAVEMAN", "CODEX", "GEMINI", "XDG_", "GIT_", "LOCALAPPDATA")
_CONTEXT_STATS = """
import importlib.metadata, json, sys
main = importlib.metadata.entry_points(group="console_scripts")["context-stats"].load()
codes = {}
for case in sys.argv[1:]:
    sys.argv = ["context-stats", *case.split()]
    try:
        codes[case] = main() or 0
    except SystemExit as exit:
        codes[case] = exit.code or 0
print("\\n" + json.dumps(codes))
"""


def click_tree():
    return support.cli


def describe(root):
    world = support.World(root)
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_AGENTS)}
    with (
        mock.patch.dict(os.environ, kept | world.env, clear=True),
        mock.patch("time.time", lambda: scene.NOW),
        mock.patch("time.time_ns", lambda: int(scene.NOW * 1e9)),
        chdir(world.home),
    ):
        scene.build(world.home, world.claude, world.data, world.env)

        def printed(case, *more):
            return world.run(*case.split(), *more, code=None).stdout

        explained = world.json("explain", "payload.json")
        return {
            "flags": dict(_commands(click_tree(), "tokenbook")),
            "json": {case: _shape(printed(case, "--json")) for case in cases.JSON},
            "csv": {case: _header(printed(case, "--format=csv")) for case in cases.TABLES},
            "env": {case: _names(printed(case, "--format=env")) for case in cases.ENV},
            "settings": sorted(explained["settings"]),
            "parquet": _parquet(world) if find_spec("pyarrow") else None,
            "api": _api(),
            "exits": {case: world.run(*case.split(), code=None).exit_code for case in cases.EXITS},
            "context-stats": _context_stats(),
        }


def _commands(command, name):
    context = click.Context(command)
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    flags = {f"argument {n}": _parameter(one) for n, one in enumerate(arguments, 1)}
    for option in (one for one in command.params if isinstance(one, click.Option)):
        flags |= dict.fromkeys([*option.opts, *option.secondary_opts], _parameter(option))
    yield name, flags
    for word in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _commands(command.get_command(context, word), f"{name} {word}")


def _parameter(one):
    return {
        "takes_value": not getattr(one, "is_flag", False),
        "required": one.required,
        "repeats": one.multiple or one.nargs == -1,
        "choices": sorted(one.type.choices) if isinstance(one.type, click.Choice) else None,
    }


def _shape(text):
    """Each key path, with the types of its values."""
    types = defaultdict(set)

    def visit(value, path):
        if isinstance(value, dict):
            types[path].add("object")
            for key, inner in value.items():
                visit(inner, f"{path}.{key}")
        elif isinstance(value, list):
            types[path].add("array")
            for inner in value:
                visit(inner, f"{path}[]")
        else:
            types[path].add(_TYPES[type(value)])

    if text:
        visit(json.loads(text), "$")
    return {path: " ".join(sorted(names)) for path, names in sorted(types.items())}


def _header(text):
    return next(csv.reader(text.splitlines()), [])


def _names(text):
    return [line.partition("=")[0] for line in text.splitlines()]


def _parquet(world):
    from pyarrow import parquet

    schema = parquet.read_schema(world.dump(name="responses.parquet"))
    return {column.name: str(column.type) for column in schema}


def _api():
    """Each public name and attribute: the parameters of a function, or the type of a value."""
    ledger = tokenbook.open_ledger()
    synced, usage = ledger.sync(), ledger.usage(session="rich")
    found = {name: _member(getattr(tokenbook, name)) for name in tokenbook.__all__}
    for value in (ledger, synced, synced.problems[0], usage, usage.rows[0], usage.totals):
        [kind] = (name for name in tokenbook.__all__ if type(value) is getattr(tokenbook, name))
        for name in sorted(set(dir(value)) - set(dir(tuple))):
            if not name.startswith("_"):
                found[f"{kind}.{name}"] = _member(getattr(value, name))
    return found | {f"record.{key}": _member(value) for key, value in usage.records()[0].items()}


def _member(value):
    if not inspect.isroutine(value):
        return "class" if inspect.isclass(value) else type(value).__name__
    return [
        {
            "name": one.name,
            "positional": one.kind is one.POSITIONAL_OR_KEYWORD,
            "required": one.default is one.empty and one.kind is not one.VAR_KEYWORD,
        }
        for one in inspect.signature(value).parameters.values()
    ]


def _context_stats():
    command = [
        sys.executable,
        "-c",
        scene.clock_at(scene.NOW) + _CONTEXT_STATS,
        *cases.CONTEXT_STATS,
    ]
    done = subprocess.run(command, input=scene.PAYLOAD.read_bytes(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout.splitlines()[-1])

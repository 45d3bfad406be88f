"""A trial file, checked whole before anything is spent."""

import math
import ntpath
import os
import random
import re
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from tokenbook.agent_settings.brackets import TOML_SYNTAX
from tokenbook.core.errors import TokenbookError
from tokenbook.core.paths import path_parts
from tokenbook.core.toml import check_keys, lower_keys, read_toml
from tokenbook.trial.results import spelling

EXAMPLES = ("terse", "compressed", "on-demand")
MAX_RUNS = 10_000
_NAME = re.compile(r"\w[\w .+-]{0,63}(?<! )")
_MAX_ARGUMENT = 100_000  # bytes: the system's limit for one argument is 128 kB
_PERMISSION_MODES = {
    one.lower(): one
    for one in ("acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "plan")
}

Seconds = Annotated[float, Meta(gt=0, le=7 * 86_400)]


class _Named(Struct, kw_only=True):
    name: str

    def __post_init__(self) -> None:
        self.name = unicodedata.normalize("NFC", self.name)  # as the results are read


class Task(_Named, kw_only=True):
    prompt: str
    commit: str = "HEAD"
    check: str = ""


class Arm(_Named, kw_only=True):
    mode: str = ""
    model: str = ""
    append_system_prompt: str = ""
    plugin_dirs: list[str] = []
    settings: str | dict[str, Any] = ""
    overlay: dict[str, str] = {}
    env: dict[str, str | int] = {}


class Slot(NamedTuple):
    task: Task
    arm: Arm
    repeat: int

    @property
    def key(self) -> tuple[str, str, str]:
        return self.task.name, self.arm.name, str(self.repeat)


class Trial(Struct, kw_only=True):
    cap_usd: Annotated[float, Meta(gt=0, le=10**6)]
    tasks: Annotated[list[Task], Meta(min_length=1)]
    arms: Annotated[list[Arm], Meta(min_length=2)]
    repository: str = "."
    repeats: Annotated[int, Meta(ge=1)] = 3
    seed: int = 1
    timeout_seconds: Seconds = 1800
    check_timeout_seconds: Seconds = 600
    claude: str = "claude"
    permission_mode: str = ""
    allowed_tools: list[str] = []

    @property
    def runs(self) -> int:
        return len(self.tasks) * len(self.arms) * self.repeats

    def schedule(self) -> Iterator[Slot]:
        """Task by task; within one, each round of repeats has every arm once, in a seeded order."""
        for task in self.tasks:
            for repeat in range(1, self.repeats + 1):
                order = random.Random(f"{self.seed} {task.name} {repeat}").sample(
                    self.arms, len(self.arms)
                )
                yield from (Slot(task, arm, repeat) for arm in order)


def example(name: str) -> str:
    return example_part("common") + example_part(name)


def example_part(name: str) -> str:
    path = os.path.join(os.path.dirname(__file__), "examples", f"{name}.toml")
    with open(path, encoding="utf-8") as file:
        return file.read()


def load_trial(path: str) -> Trial:
    """With its paths made absolute."""
    try:
        document = _known_keys(read_toml(path), Trial, "")
        for key, shape in (("tasks", Task), ("arms", Arm)):
            if isinstance(tables := document.get(key), list):
                document[key] = [
                    _known_keys(one, shape, f"{key}[{n}].") for n, one in enumerate(tables)
                ]
        trial = msgspec.convert(document, Trial, strict=False)
        _check_values(document, "")
        _check(trial)
        trial.permission_mode = _permission_mode(trial.permission_mode)
        _resolve(trial, os.path.dirname(os.path.abspath(path)))
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        raise TokenbookError(
            f"{path}: {problem}. `tokenbook trial init -` shows every key."
        ) from error
    except ValueError as error:
        raise TokenbookError(f"{path}: {error}") from error
    return trial


def _known_keys(table: Any, shape: type[Struct], where: str) -> Any:
    if not isinstance(table, dict):
        return table
    table, known = lower_keys(table), shape.__struct_fields__
    if misplaced := (table.keys() - set(known)) & set(Trial.__struct_fields__):
        raise ValueError(
            f"unknown key `{where}{min(misplaced)}`; move it above the first [[table]]"
        )
    check_keys(table, known, where.rstrip("."))
    return table


def _check(trial: Trial) -> None:
    for key, names in (
        ("tasks", [t.name for t in trial.tasks]),
        ("arms", [a.name for a in trial.arms]),
    ):
        first: dict[str, int] = {}
        for n, name in enumerate(names):
            if not _NAME.fullmatch(name):
                raise ValueError(
                    f"`{key}[{n}].name`: use up to 64 letters, digits, spaces and .+-_"
                )
            if first.setdefault(spelling(name) if key == "arms" else name.lower(), n) != n:
                raise ValueError(f"`{key}[{n}].name`: {name!r} is used twice; rename one")
    if trial.runs > MAX_RUNS:
        raise ValueError(f"`repeats`: that makes more than {MAX_RUNS:,} runs; lower it")
    for n, task in enumerate(trial.tasks):
        if not task.prompt.strip():
            raise ValueError(f"`tasks[{n}].prompt` is empty; say what to do")
    for n, arm in enumerate(trial.arms):
        if arm.mode and not _NAME.fullmatch(arm.mode):
            raise ValueError(
                f"`arms[{n}].mode`: use the mode's name, as `tokenbook modes` shows it"
            )
        if any(not name or "=" in name for name in arm.env):
            raise ValueError(f"`arms[{n}].env`: a variable's name is empty, or has = in it")


def _check_values(value: Any, where: str) -> None:
    """Any of them may become an argument of a program."""
    if isinstance(value, dict):
        for key, item in value.items():
            _check_values(key, where)
            _check_values(item, f"{where}.{key}" if where else key)
    elif isinstance(value, list):
        for n, item in enumerate(value):
            _check_values(item, f"{where}[{n}]")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"`{where}` must be a finite number")
    elif isinstance(value, str) and (
        "\0" in value or "\ufffd" in value or len(value.encode()) > _MAX_ARGUMENT
    ):
        raise ValueError(
            f"`{where}` must be UTF-8 text of under 100 kB; shorten it, or save as UTF-8"
        )


def _permission_mode(typed: str) -> str:
    """Claude Code knows which modes there are, but needs the right letter case."""
    if not re.fullmatch("[A-Za-z]*", typed):
        raise ValueError(f"`permission_mode`: {typed!r} is not a mode, such as acceptEdits or plan")
    return _PERMISSION_MODES.get(typed.lower(), typed)


def _is_inside(place: str) -> bool:
    """On any system: Windows has drives, and it and macOS ignore letter case."""
    parts = {part.lower() for part in path_parts(place)} - {"."}
    is_rooted = place.startswith(("/", "\\")) or bool(ntpath.splitdrive(place)[0])
    return bool(parts) and not is_rooted and parts.isdisjoint(("..", ".git"))


def _resolve(trial: Trial, folder: str) -> None:
    def existing(key: str, typed: str) -> str:
        path = os.path.normpath(os.path.join(folder, os.path.expanduser(typed)))
        if not os.path.exists(path):
            raise ValueError(f"`{key}`: {path} does not exist; make it, or correct the path")
        return path

    trial.repository = existing("repository", trial.repository)
    if len(path_parts(trial.claude)) > 1:
        trial.claude = existing("claude", trial.claude)
    for n, arm in enumerate(trial.arms):
        arm.plugin_dirs = [existing(f"arms[{n}].plugin_dirs", one) for one in arm.plugin_dirs]
        if arm.settings and isinstance(arm.settings, str):
            arm.settings = existing(f"arms[{n}].settings", arm.settings)
        for place, source in arm.overlay.items():
            if not _is_inside(place):
                raise ValueError(
                    f"`arms[{n}].overlay`: {place!r} must be a path inside the repository"
                )
            arm.overlay[place] = existing(f"arms[{n}].overlay", source)


def advised_trial(code: str, settings: dict[str, object], instruction: str, hint: str) -> str:
    """`hint` is on the tasks that can show a difference."""
    keys = {"name": code, "settings": settings, "append_system_prompt": instruction}
    lines = [
        f"# This trial tests the advice {code}. Do not follow that advice yet:",
        "# the baseline is your set-up as it is now.",
        "# Put your own tasks below, each with a check.",
        f"# {hint}",
        "#",
        example_part("common") + "[[arms]]",
        *(f"{key} = {TOML_SYNTAX.value(value)}" for key, value in keys.items() if value),
    ]
    return "\n".join(lines) + "\n"

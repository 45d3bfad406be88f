"""The trial file that would settle a piece of advice."""

import json
from typing import NamedTuple

from tokenbook.trial.definition import example_part


class Contrast(NamedTuple):
    """How the second arm differs from the user's set-up as it is."""

    settings: dict[str, object]
    hint: str  # on the tasks that can show a difference
    instruction: str = ""


def advised_trial(code: str, contrast: Contrast) -> str:
    keys = {
        "name": code,
        "settings": contrast.settings,
        "append_system_prompt": contrast.instruction,
    }
    lines = [
        f"# This trial tests the advice {code}. Do not follow that advice yet:",
        "# the baseline is your set-up as it is now.",
        "# Put your own tasks below, each with a check.",
        f"# {contrast.hint}",
        "#",
        example_part("common") + "[[arms]]",
        *(f"{key} = {_toml(value)}" for key, value in keys.items() if value),
    ]
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_toml(key)} = {_toml(one)}' for key, one in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    # JSON's strings are TOML's, except that TOML also escapes the delete character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

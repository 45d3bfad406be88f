"""The trial file that would settle a piece of advice."""

from tokenbook.agent_settings.brackets import TOML_SYNTAX
from tokenbook.trial.definition import example_part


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

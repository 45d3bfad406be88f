"""The words that `export` and `report` share."""

from datetime import datetime


def cost_name(is_sampled: bool) -> str:
    return "Cost, as Claude Code counted it" if is_sampled else "Cost at list price"


def made_note(when: datetime, command: str) -> str:
    return f"Made on {when:%Y-%m-%d at %H:%M %Z} with: {command}"

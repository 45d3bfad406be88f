"""What changes when a command runs for a hook: it has a current session, and little time."""

import click
from msgspec import Struct


class HookCall(Struct):
    session: str
    transcript: str
    seconds: float  # that a sync may take, after the session's own files
    has_own_files: bool = False  # they were synced
    needs_background_sync: bool = False
    is_incomplete: bool = False  # the rest of the history was cut short

    def context(self) -> click.Context:
        """For work outside a command."""
        return click.Context(click.Command("hook"), obj=self)


def hook_call() -> HookCall | None:
    context = click.get_current_context(silent=True)
    return context.find_object(HookCall) if context else None

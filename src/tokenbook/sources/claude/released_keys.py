"""The keys that parser 2 gave to a gateway's responses. Ledgers and dumps hold them: never edit."""

from tokenbook.model.records import Setting
from tokenbook.sources.claude import wire
from tokenbook.sources.claude.attribution import MARKED_COPY
from tokenbook.sources.claude.gateways import prompt_counts
from tokenbook.sources.claude.state import State, remember


def released_key(state: State, setting: Setting, given: str, counts: wire.ApiUsage) -> str:
    """Empty for a line that was not counted."""
    prompt = prompt_counts(counts)
    if setting.place.rank == MARKED_COPY and prompt == "0/0/0":
        return ""
    scope = f"{setting.claim.session}/{setting.place.thread.agent}/{given}"
    key = f"{scope}/{prompt}"
    if state.released_latest.get(scope) != key:
        remember(state.released_latest, scope, key)
        remember(state.released_runs, key, state.released_runs.get(key, 0) + 1)
    return f"{key}/{state.released_runs.get(key, 1)}"

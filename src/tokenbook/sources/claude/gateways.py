"""Keys for responses whose id came from a gateway, which may give every response the same one."""

from tokenbook.sources.claude import wire
from tokenbook.sources.claude.state import GatewayResponse, State, remember

# Random ids are long and varied. A constant, a small counter or a time in seconds is not.
_RANDOM_LENGTH, _RANDOM_VARIETY = 20, 10


def gateway_key(
    state: State, session: str, agent: str, message: wire.Message, counts: wire.ApiUsage, line: str
) -> str:
    """The same for every line of a response, and for its copies. `line` names this very line."""
    scope, prompt = f"{session}/{agent}/{message.id}", prompt_counts(counts)
    finished = bool(message.stop_reason)
    latest = state.gateway_latest.get(scope)
    if latest and (latest.prompt == prompt or _corrects(latest, finished, state, agent)):
        key, finished = latest.key, finished or latest.finished
    else:
        key = _new_key(state, agent, message.id or "", counts, line)
    is_estimate = not finished and not counts.output_tokens
    remember(state.gateway_latest, scope, GatewayResponse(key, prompt, finished, is_estimate))
    return key


def prompt_counts(counts: wire.ApiUsage) -> str:
    return (
        f"{counts.input_tokens or 0}/{counts.cache_creation_input_tokens or 0}"
        f"/{counts.cache_read_input_tokens or 0}"
    )


def _corrects(latest: GatewayResponse, finished: bool, state: State, agent: str) -> bool:
    """Whether a line with other input counts is still a part of the latest response.

    Some clients finish hardly any line, so what came between the two lines matters too.
    """
    if latest.finished:
        return False
    between = {added.kind for added in state.unsent.get(agent, ())} - {"attachment"}
    return not between or (between == {"tool_result"} and latest.is_estimate and finished)


def _new_key(state: State, agent: str, given: str, counts: wire.ApiUsage, line: str) -> str:
    """It names no session, since copies rewrite that."""
    key = f"gateway/{given}/{prompt_counts(counts)}"
    if len(given) < _RANDOM_LENGTH or len(set(given)) < _RANDOM_VARIETY:
        if not agent:
            return f"{key}/{counts.output_tokens or 0}/{line}"
        key = f"{key}/{agent}"  # a `progress` record may lack the response's first line
    start = f"{key}/{line}"
    if start not in state.gateway_starts:
        remember(state.gateway_uses, key, state.gateway_uses.get(key, 0) + 1)
        remember(state.gateway_starts, start, state.gateway_uses[key])
    return f"{key}/{state.gateway_starts[start]}"

"""Which prompt a response belongs to: the client's `promptId`, else the typed line's `uuid`."""

from tokenbook.sources.claude import wire
from tokenbook.sources.claude.state import State, remember

# How the `user` lines start that the client writes itself, without marking them as meta.
NOTICES = (
    "[Request interrupted by user",
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<bash-notification>",
    "<task-notification>",
    "<agent-notification>",
    "<user-prompt-submit-hook>",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
)
_QUOTED_NOTICES = tuple(f'"{notice}'.encode() for notice in NOTICES)
_LONGEST_NOTICE = max(map(len, _QUOTED_NOTICES))
_LAUNCHERS = ("Agent", "Task", "Bash")
_COMPACTION_CALLS = "model-calls"  # the thread that holds all of a session's


def note_prompt(state: State, line: wire.Line, message: wire.Message, agent: str) -> None:
    """Take in a `user` line."""
    if not agent:
        if _is_typed(line, message):
            state.prompt = state.typed_line = line.uuid or ""
        if line.prompt_id and line.prompt_id != state.notice:
            state.prompt = line.prompt_id
        _follow_tasks(state, line, message)
    elif line.prompt_id and (
        # A subagent that is still running when the user types again stays with its own prompt.
        agent not in state.agent_prompts or agent == _COMPACTION_CALLS or _is_typed(line, message)
    ):
        remember(state.agent_prompts, agent, line.prompt_id)
    else:
        _agent_prompt(state, agent)


def _follow_tasks(state: State, line: wire.Line, message: wire.Message) -> None:
    """A background task's report has a `promptId` of its own, but continues its launch's prompt."""
    content = message.content
    if not isinstance(content, str):
        for block in content or ():
            if (call := state.calls.get(block.tool_use_id or "")) and call.tool in _LAUNCHERS:
                remember(state.launches, block.tool_use_id or "", state.prompt)
    elif content.startswith("<task-notification>"):
        launch = content.partition("<tool-use-id>")[2].partition("<")[0]
        if launcher := state.launches.get(launch):
            state.prompt, state.notice = launcher, line.prompt_id or ""


def prompt_of(state: State, line: wire.Line, agent: str) -> str:
    """The prompt of an `assistant` line; empty if its file cannot tell."""
    if agent:
        return _agent_prompt(state, agent)
    if line.request_session_id and line.request_session_id != state.session:
        return state.typed_line  # `--fork-session` puts its own first `promptId` on all it copies
    return state.prompt


def _agent_prompt(state: State, agent: str) -> str:
    """A subagent in its parent's file belongs to the prompt during which it first appears."""
    if state.prompt and agent not in state.agent_prompts:
        remember(state.agent_prompts, agent, state.prompt)
    return state.agent_prompts.get(agent, "")


def _is_typed(line: wire.Line, message: wire.Message) -> bool:
    content = message.content
    if line.is_meta or line.is_compact_summary or not content:
        return False
    if isinstance(content, str):
        return not content.startswith(NOTICES)
    typed = False
    for block in content:
        if block.type == "tool_result":
            return False
        opening = bytes(memoryview(block.text)[:_LONGEST_NOTICE])
        typed = typed or not opening.startswith(_QUOTED_NOTICES)
    return typed

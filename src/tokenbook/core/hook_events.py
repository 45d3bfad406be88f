"""The events that our hooks answer."""

# Claude Code's names. Codex has the same, and our plugin for OpenCode uses them too.
PROMPT, EXPANSION = "UserPromptSubmit", "UserPromptExpansion"
STOP, SESSION_START, SESSION_END = "Stop", "SessionStart", "SessionEnd"
BEFORE_TOOL, AFTER_TOOLS = "PreToolUse", "PostToolBatch"
LINE = "StatusLine"  # our own, for an agent that gives its status line no figures

# When budgets are checked: at a prompt, at a background task's report, before a tool runs, before
# the next request, and at the end of a turn.
AT_PROMPT, AT_REPORT, AT_TOOL, AT_STEP, AT_END = "prompt", "report", "tool", "step", "end"
MOMENTS = {PROMPT: AT_PROMPT, BEFORE_TOOL: AT_TOOL, AFTER_TOOLS: AT_STEP, STOP: AT_END}

# In the data folder. The port's file is there while the hooks are to keep the receiver up, and the
# time of the token's says since when events are expected.
RECEIVER_PORT, RECEIVER_TOKEN = "telemetry.port", "telemetry.token"

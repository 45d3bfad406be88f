"""Claude Code's names for the events that our hooks answer."""

PROMPT, EXPANSION = "UserPromptSubmit", "UserPromptExpansion"
STOP, SESSION_START, SESSION_END = "Stop", "SessionStart", "SessionEnd"

RECEIVER_PORT = "telemetry.port"  # in the data folder, while the hooks are to keep the receiver up

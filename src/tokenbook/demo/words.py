"""The made-up names and words of the demo's history."""

from typing import Any

# Project -> its usual model, branches and session titles.
PROJECTS = {
    "shop": (
        "claude-opus-5-6",
        ("main", "checkout-v2", "fix/cart-total"),
        ("Rebuild the checkout flow", "Fix rounding in cart totals", "Add order search"),
    ),
    "api": (
        "claude-sonnet-5-6",
        ("main", "rate-limits"),
        ("Add rate limiting", "Speed up the orders query", "Upgrade the ORM"),
    ),
    "docs-site": ("claude-sonnet-5-6", ("main",), ("Rewrite the quick start", "Fix dead links")),
}
REPOS = {"shop": "acme/shop", "api": "acme/api", "docs-site": "example/docs-site"}
# With no markup or currency, so that the demo's tables show the list price alone.
CONFIG = '[groups.acme]\nrepos = ["acme/*"]\n'
FILES = ("src/cart.py", "src/orders.py", "src/models.py", "tests/test_cart.py", "README.md")
PROMPTS = (
    "Read {} and tell me what would break if we split it",
    "The tests fail after the last change to {}. Find out why",
    "Make {} easier to follow, without changing what it does",
    "Who else depends on {}? List them before you edit anything",
    "Review the diff of {} as if it were someone else's",
    "That is close. Keep the old names in {} and try again",
    "Add the missing case to {}, then run the tests",
    "Undo the part in {} and explain the other approach",
    "Check {} against the issue, and write the commit message",
)

# Of these, the history uses only the skill `review` and the server `github`. Sizes are in bytes.
_SKILLS = {"team:review": 500, "release-notes": 900, "slide-deck": 1100}
_SERVERS = {"github": 5000, "figma": 11_000, "jira": 14_000}
_TOOLS = {"Agent": 3400, "AskUserQuestion": 4900, "Bash": 3800, "Edit": 1000, "Read": 1700}
SPARE_TOOLS = {"Workflow": 7000, "ScheduleWakeup": 4700, "ReportFindings": 2200, "ListAgents": 1300}


def shape(has_spare_tools: bool) -> dict[str, Any]:
    """The system prompt and the tools' definitions."""
    tools = _TOOLS | SPARE_TOOLS if has_spare_tools else _TOOLS
    return {
        "system": [{"text": "x" * 9000}],
        "tools": [{"name": name, "description": "x" * size} for name, size in tools.items()],
    }


def listings() -> list[dict[str, Any]]:
    """The attachments that tell a main thread of its skills and MCP servers."""
    skills = (f"- {name}: {'x' * size}" for name, size in _SKILLS.items())
    blocks = [f"## {name}\n{'x' * size}" for name, size in _SERVERS.items()]
    return [
        {"type": "skill_listing", "content": "\n".join(skills), "names": list(_SKILLS)},
        {"type": "mcp_instructions_delta", "addedNames": list(_SERVERS), "addedBlocks": blocks},
    ]

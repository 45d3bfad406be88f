"""The texts that redaction may leave, because an agent's maker chose them and not its user."""

import re
from functools import cache

from tokenbook.core import caveman
from tokenbook.core.pace import HIT_LABELS
from tokenbook.model import records
from tokenbook.model.events import HIDDEN_KINDS
from tokenbook.pricing.load import load_prices
from tokenbook.pricing.makers import catalogue
from tokenbook.sources.registry import SOURCES

_TOOLS = """
    Agent AskUserQuestion Bash BashOutput CronCreate CronDelete CronList Edit EnterPlanMode
    EnterWorktree ExitPlanMode ExitWorktree Glob Grep KillBash KillShell LS LSP ListMcpResourcesTool
    Monitor MultiEdit NotebookEdit NotebookRead PowerShell Read ReadMcpResourceTool SendMessage
    Skill SlashCommand Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TeamCreate
    TeamDelete TodoRead TodoWrite ToolSearch WebFetch WebSearch Write
    ListAgents ReportFindings ScheduleWakeup StructuredOutput Workflow
"""
_ATTACHMENTS = """
    agent_listing_delta date deferred_tools_delta environment file hook_additional_context
    hook_success model prompt_snapshot remote_session_change session_context skill_listing
    task_reminder task_status total_tokens_reminder
"""
_MISS_REASONS = """
    messages_changed model_changed previous_message_not_found system_changed tools_changed
    unavailable
"""


def _one_of(*words: str) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, " ".join(words).split())))


_PROVIDERS = _one_of(
    *catalogue().gateways,
    *catalogue().local,
    *(maker.id for maker in catalogue().makers),
    *(name for reseller in catalogue().resellers for name in reseller.names),
)
_MODES = _one_of(*caveman.MODES)
# By the name of a record's field, what it may hold and still be shown.
FORMS = {
    "cache_ttl": re.compile(r"\d{1,4}[smh]"),
    "cause": _one_of("auto last_resort manual"),
    "client_version": re.compile(r"\d{1,4}(\.\d{1,4}){1,3}(-(alpha|beta|preview|rc)(\.\d{1,4})*)?"),
    "effort": re.compile(r"none|minimal|low|medium|x?high|max|auto|\d{1,6}"),
    "geo": _one_of("eu global not_available us", records.BILLED),
    "kind": _one_of(
        records.ADVISOR,
        records.COMPACTION,
        records.DECLINED,
        records.PRUNING,
        "attachment meta prompt summary tool_result",
        *records.LISTED_KINDS,
        *HIDDEN_KINDS,
    ),
    "how": _one_of(records.ADDED, records.REMOVED, records.CHANGED),
    "limit_name": _one_of(*HIT_LABELS),
    "miss_reason": _one_of(_MISS_REASONS),
    "mode": _MODES,
    "name": re.compile("|".join([_one_of(_TOOLS, _ATTACHMENTS).pattern, *records.PROMPT_SECTIONS])),
    "origin": _one_of(records.CAVEMAN, records.OWN),
    "outcome": _one_of(records.MERGED, records.UNMERGED, records.REVERTED),
    "previous": _MODES,
    # A reseller's name decides prices. Any other provider's has its maker's, as a stand-in does.
    "provider": re.compile(_PROVIDERS.pattern, re.IGNORECASE),
    "reason": _one_of(*records.OMISSION_REASONS),
    "sets": _one_of("person pr repo tag"),
    "sha": _one_of(records.UNNAMED_COMMIT),
    "source": _one_of(*SOURCES),
    "speed": _one_of("auto batch default fast flex priority scale standard"),
    "tool": _one_of(_TOOLS),
}


def is_public_model(model: str) -> bool:
    """Whether it is made of known words and of numbers no longer than a date."""
    return (
        re.fullmatch(r"[\w.:@\[\]-]+", model, re.ASCII) is not None
        and not re.search(r"\d{9}", model)
        and _model_words().issuperset(_words(model))
    )


@cache
def _model_words() -> frozenset[str]:
    return frozenset(_words(" ".join([catalogue().public_words, *load_prices().models])))


def _words(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower())

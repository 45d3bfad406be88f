"""Codex's settings, as version 0.177.3 reads them. It has none for the cache's lifetime."""

import os
from collections.abc import Collection, Mapping

from tokenbook.agent_settings.document import TOML, value_at
from tokenbook.agent_settings.in_force import table_in
from tokenbook.agent_settings.levers import (
    PROJECT,
    USER,
    Entries,
    Entry,
    Levers,
    Model,
    ResultLimit,
    SettingsFile,
    SubagentMove,
    efforts_below,
    models_below,
)


class CodexLevers(Levers):
    file_name, language = "config.toml", TOML
    memory_file = "AGENTS.md"
    after_a_break = (
        "When you come back to a new task, type /new first. If you will continue a long task, type"
        " /compact before the break, while the cache is still active."
    )
    fast_name = "the priority tier"
    fast_remark = "With no tier set, Codex chooses this one by itself for some models."
    fast_risk = "Replies may come more slowly."

    def files(self, folder: str, project: str, environ: Mapping[str, str]) -> list[SettingsFile]:
        """A profile that is chosen with `-p`, and an organisation's files, are not read."""
        found = [user := SettingsFile(os.path.join(folder, "config.toml"), USER, TOML, True)]
        if project:
            is_trusted = value_at(table_in(user), ("projects", project, "trust_level")) == "trusted"
            why = "" if is_trusted else "Codex reads it only once you trust this project in Codex"
            path = os.path.join(project, ".codex", "config.toml")
            found.append(SettingsFile(path, PROJECT, TOML, True, why_ignored=why))
        return found

    def compact_at(self, tokens: int, models: Collection[Model] = ()) -> Entries:
        return (Entry(("model_auto_compact_token_limit",), tokens, "limit"),)

    def main_model(self, target: str, current: Model) -> Entries:
        entry = Entry(("model",), target, further=models_below(target))
        return (entry,) if _is_openai(current) else ()

    def subagent_moves(
        self, target: str, costly: Collection[str], every: Collection[str], current: Model
    ) -> list[SubagentMove]:
        entry = Entry(("agents", "default_subagent_model"), target, further=models_below(target))
        remark = "A subagent for which a model is named still uses that one, so you may save less."
        move = SubagentMove(tuple(sorted(every)), (entry,), "", remark)
        return [move] if _is_openai(current) else []

    def effort(self, level: str, model: Model) -> Entries:
        return (Entry(("model_reasoning_effort",), level, further=efforts_below(level)),)

    def standard_speed(self) -> Entries:
        return (Entry(("service_tier",), "default"),)

    def result_limits(self, characters: int) -> list[ResultLimit]:
        entry = Entry(("tool_output_token_limit",), characters // 4, "limit")
        effect = "Codex then cuts the middle out of a longer result."
        return [ResultLimit("tool_results", "tool", "*", characters, (entry,), effect)]


def _is_openai(model: Model) -> bool:
    """Another provider's ids for its models are not known."""
    return model.logged.startswith("gpt-")

"""OpenCode's settings, as version 1.19.5 reads them.

Most are options of one model. They are offered only for the providers on which they were seen to
work, since each provider has its own names for models and options. Its cache lifetime is not
offered: the log does not tell how long a write lasted, so later costs would be too low.
"""

import os
from collections.abc import Collection, Mapping

from tokenbook.agent_settings.brackets import Keys
from tokenbook.agent_settings.document import JSONC
from tokenbook.agent_settings.levers import (
    FIXED,
    PROJECT,
    USER,
    Entries,
    Entry,
    Level,
    Levers,
    Model,
    ResultLimit,
    SettingsFile,
    SubagentMove,
    efforts_below,
    models_below,
)

_OPENAI = "openai"
_PROVIDERS = ("anthropic", _OPENAI)
_REPLY_ROOM, _RESERVE = 32_000, 20_000  # the most that it asks for, and what it keeps free
# It fails on a model that is not in its list, and it cannot always fetch a newer list.
_BUILT_IN = {
    "claude-opus-5-6": "claude-opus-5-5",
    "claude-sonnet-5-6": "claude-sonnet-5-5",
    "gpt-6.2-sol": "gpt-6.1-sol",
}
_NAMES = ("opencode.json", "opencode.jsonc")
_CUT_BY_THEMSELVES = ("read", "grep", "glob")


class OpenCodeLevers(Levers):
    file_name, language = "opencode.json", JSONC
    memory_file, read_tool = "AGENTS.md", "read"
    after_a_break = (
        "When you come back to a new task, type /new first. If you will continue a long task, type"
        " /compact before the break."
    )
    compaction_remark = "It has no setting for just that, so this gives the model a smaller window."
    effort_of_a_session = "Choose a lower variant of the model, which wins over any setting."

    def version_of(self, model: str) -> str:
        return _BUILT_IN.get(model, model)

    def folder(self, logs: str, environ: Mapping[str, str]) -> str:
        home = environ.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")
        config = environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
        return os.path.join(config, "opencode")

    def files(self, folder: str, project: str, environ: Mapping[str, str]) -> list[SettingsFile]:
        def named(level: Level, place: str, has_usual: bool = False) -> list[SettingsFile]:
            paths = [os.path.join(place, name) for name in _NAMES]
            usual = [paths[0], *filter(os.path.exists, paths)][-1] if has_usual else None
            return [SettingsFile(path, level, JSONC, path == usual) for path in paths]

        found = [SettingsFile(os.path.join(folder, "config.json"), USER, JSONC)]
        found += named(USER, folder, has_usual=True)
        if path := environ.get("OPENCODE_CONFIG"):
            found.append(SettingsFile(path, FIXED, JSONC))
        if project:
            found += named(PROJECT, project, has_usual=True)
            found += named(PROJECT, os.path.join(project, ".opencode"))
        if place := environ.get("OPENCODE_CONFIG_DIR"):
            found += named(FIXED, place)
        if text := environ.get("OPENCODE_CONFIG_CONTENT"):
            found.append(SettingsFile("OPENCODE_CONFIG_CONTENT", FIXED, JSONC, text=text))
        return found

    def compact_at(self, tokens: int, models: Collection[Model]) -> Entries:
        """`compaction.reserved` would be plainer, but it does nothing for a model like Sonnet."""
        if any(model.provider not in _PROVIDERS for model in models):
            return ()
        return tuple(
            entry
            for model in sorted(models)
            for entry in (
                Entry(_of(model, "limit", "context"), tokens + _REPLY_ROOM, "limit"),
                Entry(_of(model, "limit", "input"), tokens + _RESERVE, "limit"),
                Entry(_of(model, "limit", "output"), _REPLY_ROOM),
            )
        )

    def main_model(self, target: str, current: Model) -> Entries:
        if current.provider not in _PROVIDERS:
            return ()
        return (_model_entry(("model",), target, current),)

    def subagent_moves(
        self, target: str, costly: Collection[str], every: Collection[str], current: Model
    ) -> list[SubagentMove]:
        if current.provider not in _PROVIDERS:
            return []
        names = tuple(sorted(costly))
        entries = tuple(_model_entry(("agent", name, "model"), target, current) for name in names)
        return [SubagentMove(names, entries, "")]

    def effort(self, level: str, model: Model) -> Entries:
        entry = Entry(_of(model, "options", "reasoningEffort"), level, further=efforts_below(level))
        return (entry,) if model.provider == _OPENAI else ()

    def result_limits(self, characters: int) -> list[ResultLimit]:
        entry = Entry(("tool_output", "max_bytes"), characters, "limit")
        effect = "A longer result then goes to a file, and the agent gets a part and the path."
        return [
            ResultLimit(
                "tool_results", "tool", "*", characters, (entry,), effect, _CUT_BY_THEMSELVES
            )
        ]


def _model_entry(keys: Keys, target: str, current: Model) -> Entry:
    return Entry(keys, f"{current.provider}/{target}", further=models_below(target))


def _of(model: Model, *keys: str) -> Keys:
    return ("provider", model.provider, "models", model.logged, *keys)

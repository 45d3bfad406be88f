"""The settings that an agent applies in a project, from its files at every level."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tokenbook.agent_settings.brackets import Keys
from tokenbook.agent_settings.document import Table, parse, value_at
from tokenbook.agent_settings.levers import FIXED, USER, Entries, Entry, Levers, SettingsFile
from tokenbook.core import files

MAX_FILE_BYTES = 2**24
_NOT_SET = ("", "0", "false", "no", "off")


class Given(NamedTuple):
    """A value, and where it comes from."""

    value: Any
    keys: Keys
    file: SettingsFile | None  # None for a variable of this process

    @property
    def is_fixed(self) -> bool:
        """Whether no edit of ours can change it."""
        return self.file is None or self.file.level == FIXED

    @property
    def place(self) -> str:
        if self.file is None:
            return f"the variable {self.keys[-1]}"
        return f"{'.'.join(self.keys)} in {self.file.path}"


def table_in(file: SettingsFile) -> Table:
    """Empty if the file is missing or malformed, since the agent cannot use it either."""
    try:
        text = file.text or (files.read(file.path, MAX_FILE_BYTES) or b"").decode()
        return parse(text, file.language, allows_repeats=True)
    except ValueError:
        return {}


def keys_in(file: SettingsFile, entry: Entry) -> Keys:
    return entry.keys if file.level == USER else entry.project_keys or entry.keys


class InForce:
    def __init__(
        self, levers: Levers, folder: str, project: str, environ: Mapping[str, str]
    ) -> None:
        self._levers, self._environ = levers, environ
        self.tables: dict[SettingsFile, Table] = {}  # a later one overrides an earlier one
        self.files: list[SettingsFile] = []
        seen = set()
        for file in levers.files(folder, project, environ):
            # In the home folder, a project's file is the user's own.
            if (real := os.path.realpath(file.path)) not in seen:
                seen.add(real)
                self.files.append(file)
                self.tables[file] = {} if file.why_ignored else table_in(file)

    def holds(self, entries: Entries) -> bool:
        return bool(entries) and all(map(self._holds, entries))

    def given(self, entry: Entry) -> list[Given]:
        """The values that count for an entry: one for each model, or none where nothing is set."""
        if entry.kind == "item":
            return [
                Given(entry.value, entry.keys, file)
                for file, table in self.tables.items()
                if isinstance(items := value_at(table, entry.keys), list) and entry.value in items
            ][:1]
        if entry.variable and (variable := self._variable(entry.variable)):
            return [variable]
        if self._levers.has_env and entry.keys[0] == "env":
            return list(filter(None, [self._variable(entry.keys[-1])]))
        found = (self._strongest(entry, own) for own in entry.stronger or [()])
        return list(filter(None, found))

    def obstacle(self, entry: Entry) -> Given | None:
        """What turns the entry off, or else what gives another value in its place."""
        others = (one for one in self.given(entry) if not entry.is_met_by(one.value))
        return next(self._switched_off(entry), None) or next(others, None)

    def _holds(self, entry: Entry) -> bool:
        ceiling = self._strongest(Entry(entry.ceiling, ""))
        if ceiling and entry.is_met_by(ceiling.value):
            return True
        given = self.given(entry)
        is_for_all = bool(given and given[0].keys[0] == "env") or entry.kind == "item"
        wanted = 1 if is_for_all else max(len(entry.stronger), 1)
        return len(given) == wanted and not self.obstacle(entry)

    def _switched_off(self, entry: Entry) -> Iterator[Given]:
        for name in entry.off_by_variables:
            if (found := self._variable(name)) and str(found.value).lower() not in _NOT_SET:
                yield found
        for keys, off in entry.off_by:
            if (found := self._strongest(Entry(keys, off))) and found.value is off:
                yield found

    def _strongest(self, entry: Entry, stronger: Keys = ()) -> Given | None:
        for file, table in reversed(self.tables.items()):
            for keys in filter(None, (stronger, keys_in(file, entry))):
                if (value := value_at(table, keys)) is not None:
                    return Given(value, keys, file)
        return None

    def _variable(self, name: str) -> Given | None:
        """A value in the settings replaces the one that the agent was started with."""
        keys = ("env", name)
        if self._levers.has_env and (found := self._strongest(Entry(keys, ""))):
            return found if found.value != "" else None
        return Given(value, keys, None) if (value := self._environ.get(name)) else None

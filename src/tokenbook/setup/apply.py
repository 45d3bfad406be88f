"""Makes an advised change in an agent's settings, and takes it back."""

import difflib
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.agent_settings.applied import Applied, Edit, read_applied, record_file, write_applied
from tokenbook.agent_settings.brackets import Keys, Written
from tokenbook.agent_settings.document import Document, Language, value_at
from tokenbook.agent_settings.in_force import MAX_FILE_BYTES, InForce, keys_in
from tokenbook.agent_settings.levers import PROJECT, USER, Entries, Entry, Level, SettingsFile
from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Workspace
from tokenbook.present.formats import plain
from tokenbook.reports.advise.result import Item
from tokenbook.reports.advise.scope import project_here, settings_of
from tokenbook.setup.client_settings import back_up
from tokenbook.setup.user_file import UserFile

_LOCK_SECONDS = 10


class Plan(Struct, frozen=True):
    """What a file would become. Nothing has changed yet."""

    change: Applied
    file: UserFile
    data: bytes | None  # None if the file would go
    remarks: list[str] = []

    def difference(self) -> list[str]:
        """Only the lines that change, since others may hold keys."""
        old, new = (
            (one or b"").decode(errors="replace").splitlines()
            for one in (self.file.data, self.data)
        )
        lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
        return [line.replace("\ufeff", "") for line in lines if not line.startswith("@@")]


def plan_change(workspace: Workspace, item: Item, is_for_project: bool) -> Plan | None:
    """None if it is in force already. Raises if it cannot be made, or would have no effect."""
    advice, here = item.advice, project_here(workspace)
    settings = settings_of(workspace, item.source, here if is_for_project else "")
    if settings.holds(advice.entries):
        return None
    target = _target(settings, advice.entries, PROJECT if is_for_project else USER)
    file = UserFile(target.path)
    with _untouched_on_error(file):
        document = _document(file, target.language)
        edits = [
            edit
            for entry in advice.entries
            if not (entry.kind == "item" and settings.holds((entry,)))
            for edit in _edits(document, target, entry)
        ]
    file.check_writable(": `tokenbook advise --detail` lists them")
    for place in (settings, settings_of(workspace, item.source, here)):
        _check_effect(place, target, document, advice.entries)
    others = [one for one in read_applied(workspace.home) if one.file == file.path]
    change = Applied(
        code=advice.code,
        source=item.source,
        title=plain(advice.title),
        time=workspace.clock(),
        logs=workspace.own_roots[item.source].path,
        project=here if is_for_project else "",
        file=file.path,
        language=target.language,
        entries=advice.entries,
        aim=advice.aim,
        trades_quality=advice.trades_quality,
        edits=tuple(_with_shared_tables(edit, others) for edit in edits),
        made_file=file.data is None or any(one.made_file for one in others),
    )
    remarks = []
    if is_for_project:
        remarks.append(
            "The figure is for all the history that was chosen, and the change for this project"
            " alone. If you commit the file, your colleagues get the change too."
        )
    if os.path.islink(target.path) or os.path.islink(os.path.dirname(target.path)):
        remarks.append(f"{target.path} is a link. Whatever shares that file gets the change too.")
    return Plan(change, file, document.text.encode(), remarks)


def _target(settings: InForce, entries: Entries, level: Level) -> SettingsFile:
    """The strongest file of the level that has one of the settings, or else its usual one."""
    own = [file for file in settings.files if file.level == level]
    if not any(file.is_usual for file in own):
        raise TokenbookError("this folder has your own settings, so --project needs another one.")
    for file in reversed(own):
        spots = (keys for one in entries if one.kind != "item" for keys, _ in _spots(file, one))
        if file.is_usual or any(
            value_at(settings.tables[file], keys) is not None for keys in spots
        ):
            break
    if file.why_ignored:
        raise TokenbookError(f"{file.path} would have no effect: {file.why_ignored}.")
    return file


def _spots(file: SettingsFile, entry: Entry) -> Iterator[tuple[Keys, object]]:
    """Every place in one file that can give the setting, with our value as it stands there."""
    for keys in dict.fromkeys((keys_in(file, entry), *entry.stronger)):
        yield keys, entry.value
    if entry.variable:
        yield ("env", entry.variable), str(entry.value)


def _edits(document: Document, file: SettingsFile, entry: Entry) -> Iterator[Edit]:
    """Whatever would override the entry in the same file gets its value too."""
    own = keys_in(file, entry)
    if entry.kind == "item":
        yield Edit(own, entry.value, document.depth(own), is_item=True)
        document.append(own, entry.value)
        return
    for keys, value in _spots(file, entry):
        present = document.get(keys)
        if (keys == own or present is not None) and not entry.is_met_by(present):
            if isinstance(present, dict | list):
                raise ValueError(f"{'.'.join(keys)} is not a single value")
            was = document.written(keys)
            yield Edit(keys, value, document.depth(keys), was=was and str(was))
            document.set(keys, value)


def _check_effect(
    settings: InForce, target: SettingsFile, document: Document, entries: Entries
) -> None:
    settings.tables[target] = document.data
    for obstacle in filter(None, map(settings.obstacle, entries)):
        fix = "Change that first."
        if obstacle.file is None:
            fix = "Unset it first."
        elif obstacle.is_fixed:
            fix = "tokenbook does not change that."
        elif obstacle.file.level == PROJECT != target.level:
            fix = (
                "To change it for this project, add --project. For the others, run this elsewhere."
            )
        raise TokenbookError(
            f"{obstacle.place} would override this change, so it was not made. {fix}"
        )


def _with_shared_tables(edit: Edit, others: list[Applied]) -> Edit:
    """A table that an earlier change made goes with the last of ours that is in it."""
    depths = (
        other.depth
        for change in others
        for other in change.edits
        if other.was is None and edit.keys[: other.depth + 1] == other.keys[: other.depth + 1]
    )
    return replace(edit, depth=min([edit.depth, *depths]))


def make_change(workspace: Workspace, plan: Plan) -> None:
    """The record comes first, so that no change is ever without its way back."""
    with _record(workspace, plan) as earlier:
        backup = back_up(plan.file, workspace.home) or ""
        change = replace(
            plan.change, time=workspace.clock(), backup=backup, digest=_digest(plan.data)
        )
        write_applied(workspace.home, [*earlier, change])
        try:
            plan.file.save(plan.data)
        except OSError:
            write_applied(workspace.home, earlier)
            raise


def plan_undo(change: Applied) -> Plan:
    file = UserFile(change.file)
    original = files.read(change.backup, MAX_FILE_BYTES) if change.backup else None
    remarks: list[str] = []
    if file.data is None:
        return Plan(change, file, None)
    if _digest(file.data) == change.digest and (original is not None or not change.backup):
        data = original
    else:
        with _untouched_on_error(file):
            document = _document(file, change.language)
            remarks += filter(None, (_take_back(document, one) for one in reversed(change.edits)))
        is_empty = change.made_file and not document.text.strip("{} \r\n")
        data = None if is_empty else document.text.encode()
    if data != file.data:
        file.check_writable()
    return Plan(change, file, data, remarks)


def _take_back(document: Document, edit: Edit) -> str:
    """Returns a remark if the user has given it another value since."""
    present = document.get(edit.keys)
    if edit.is_item:
        document.discard(edit.keys, edit.value, edit.depth)
    elif present != edit.value:
        return "" if present is None else f"{'.'.join(edit.keys)} was changed since, so it stays."
    elif edit.was is None:
        document.remove(edit.keys, edit.depth)
    else:
        document.set(edit.keys, Written(edit.was))
    return ""


def undo_change(workspace: Workspace, plan: Plan) -> None:
    with _record(workspace, plan) as changes:
        if plan.data != plan.file.data:
            plan.file.save(plan.data)
        if plan.data is None and plan.change.project:
            with suppress(OSError):  # the agent's folder in the project, if that is now empty
                if (folder := os.path.dirname(plan.file.path)) != plan.change.project:
                    os.rmdir(folder)
        write_applied(workspace.home, [one for one in changes if one != plan.change])


@contextmanager
def _record(workspace: Workspace, plan: Plan) -> Iterator[list[Applied]]:
    """The user may have taken a while to answer, and the agent writes to its settings too."""
    with files.Lock(f"{record_file(workspace.home)}.lock", _LOCK_SECONDS):
        if UserFile(plan.file.named).data != plan.file.data:
            raise TokenbookError(f"{plan.file.path} has just changed. Run this again.")
        yield read_applied(workspace.home)


def _document(file: UserFile, language: Language) -> Document:
    if len(file.data or b"") > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    return Document((file.data or b"").decode(), language)


@contextmanager
def _untouched_on_error(file: UserFile) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise TokenbookError(
            f"cannot change {file.path}: {error}. It was left untouched. Correct it, and run this"
            " again."
        ) from error


def _digest(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()

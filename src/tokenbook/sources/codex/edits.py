"""The lines that Codex's patches changed. What a shell command changes is not logged."""

from msgspec import Raw, Struct

from tokenbook.sources.codex.wire import Change, Line
from tokenbook.sources.parsing import lines_in

Lines = tuple[int, int]  # added and removed
_MAX_WAITING = 64


class Edits(Struct):
    # By call. Some versions log only the patch that the model sent, and then its result.
    waiting: dict[str, Lines] = {}

    def read(self, line: Line) -> tuple[str, Lines] | None:
        """The id and the lines of a patch that this line shows to be applied."""
        event, item = line.payload, line.payload.item
        if event.type == "custom_tool_call" and event.name == "apply_patch":
            if event.call_id and len(self.waiting) < _MAX_WAITING:
                self.waiting[event.call_id] = _marked(event.input, "*** Begin Patch")
        elif event.type == "custom_tool_call_output":
            lines = self.waiting.pop(event.call_id or "", None)
            if lines and b"Success. Updated" in bytes(event.output):
                return event.call_id or "", lines
        elif event.type == "patch_apply_end" and event.success and event.changes:
            return self._applied(event.call_id or "", event.changes)
        elif item and item.type == "FileChange" and item.status == "completed" and item.changes:
            return self._applied(item.id or "", item.changes)
        return None

    def _applied(self, call_id: str, changes: dict[str, Change]) -> tuple[str, Lines]:
        self.waiting.pop(call_id, None)
        added, removed = zip(*map(_lines_of, changes.values()), strict=True)
        return call_id, (sum(added), sum(removed))


def _lines_of(change: Change) -> Lines:
    if change.type == "add":
        return len(lines_in(change.content)), 0
    if change.type == "delete":
        return 0, len(lines_in(change.content))
    return _marked(change.unified_diff, "@@")


def _marked(patch: Raw, start: str) -> Lines:
    """What comes before `start` is a header, whose lines may begin with the same signs."""
    lines = lines_in(patch)
    first = next((n for n, line in enumerate(lines) if line.startswith(start)), len(lines))
    signs = [line[:1] for line in lines[first:]]
    return signs.count("+"), signs.count("-")

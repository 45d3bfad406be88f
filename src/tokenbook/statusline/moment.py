"""One run of the status line: its input, its settings, and what it looks up when asked."""

import os

from tokenbook.core import caveman, files, paths, quickjson
from tokenbook.core.settings import CLASSIC_KEYS, LABELLED, Settings
from tokenbook.core.text import encodable
from tokenbook.statusline import background, git, readings, state
from tokenbook.statusline.payload import Payload, is_foreign_model
from tokenbook.statusline.tally import Tally

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LARGEST_CLAUDE_WINDOW = 1_000_000
_MAX_ACCOUNT_FILE = 64 * 2**20
CLASSIC_SEGMENTS = (
    *("directory", "git", "pr", "context", "mi", "tps", "delta"),
    *("cost", "model", "account", "session"),
)
ALIASES = {
    "dir": ["directory"],
    "branch": ["git"],
    "speed": ["tps"],
    "limits": ["five_hour", "seven_day"],
    "5h": ["five_hour"],
    "7d": ["seven_day"],
    "mode": ["caveman"],
    "prompt": ["last_prompt"],
}


def full_names(typed: list[str]) -> list[str]:
    return [name for one in typed for name in ALIASES.get(one, [one.replace("-", "_")])]


def is_labelled(settings: Settings) -> bool:
    """Without `style`, a file that context-stats could have written or drawn keeps its style."""
    given = settings.given
    if "style" in given:
        return bool(given["style"] == LABELLED)
    if not given:
        return not settings.has_file
    if not given.keys().isdisjoint(CLASSIC_KEYS):
        return False
    listed = [name for line in given.get("segments", ()) for name in full_names(line)]
    return not (listed and all(name in CLASSIC_SEGMENTS for name in listed))


class Moment:
    def __init__(
        self,
        payload: Payload,
        claude: str,
        settings: Settings,
        now: float,
        summary: Payload | None = None,
    ) -> None:
        self.payload, self.claude, self.settings, self.now = payload, claude, settings, now
        self.live = paths.live_dir(claude)
        self.is_labelled = is_labelled(settings)
        self.only: list[list[str]] | None = None  # the segments that `--segments` asks for
        self.is_live = False  # until `record`: explaining an input changes and starts nothing
        self.warnings: list[str] = []
        self._rows: list[state.Row] | None = None
        self._summary = summary
        self._tally: Tally | None = None

    def record(self) -> None:
        """Save the input, whatever is displayed. Each part may fail without the other."""
        self.is_live = True
        if not self.payload.session:
            if self.payload.get("session_id") is not None:
                self.warnings.append("the session id is not safe in a file name; not recording")
            return
        try:
            self._rows = self._read_rows(record=True)
        except OSError as error:
            self.warnings.append(f"cannot write the state file: {error}")
        try:
            self.tally().save()
            if readings.record(self.live, self.payload, self.now):
                background.request_sync(self.live, self.claude)
        except OSError as error:
            self.warnings.append(f"cannot record the reading: {error}")

    def rows(self) -> "list[state.Row]":
        """The session's latest requests, ending with this one."""
        if self._rows is None:
            self._rows = self._read_rows(record=False) if self.payload.session else []
        return self._rows

    def tally(self) -> Tally:
        """The rises of Claude Code's counter, with this input's."""
        if self._tally is None:
            payload = self.payload
            self._tally = Tally(self.live, payload.session)
            if payload.session and payload.cost is not None:
                self._tally.advance(payload.cost, encodable(payload.text("prompt_id")), self.now)
        return self._tally

    def window(self) -> int | None:
        """Claude Code's figure or, if the context is larger than that, the model's largest."""
        payload = self.payload
        if not payload.has_outgrown_window:
            return payload.window
        largest = self.summary().count("windows", payload.model.removesuffix("[1m]"))
        if largest is None and not is_foreign_model(payload.model):
            largest = _LARGEST_CLAUDE_WINDOW
        return largest if largest and largest >= (payload.used or 0) else None

    def summary(self) -> Payload:
        """What the last sync left for us: today's cost, rates and windows."""
        if self._summary is None:
            try:
                document: Any = quickjson.loads(
                    files.read(os.path.join(self.live, background.SUMMARY)) or b"{}"
                )
            except ValueError:
                document = None
            self._summary = Payload(document if isinstance(document, dict) else {})
        return self._summary

    def branch(self) -> tuple[str, int | None]:
        """Empty outside a repository; and the number of changes, if it is known."""
        for place in dict.fromkeys(filter(None, (self.payload.project, self.payload.directory))):
            if (found := git.status(place, self.is_live)) and found[0]:
                return found
        return "", None

    def account(self) -> str:
        folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
        data = files.read(os.path.join(folder, ".claude.json"), _MAX_ACCOUNT_FILE) or b""
        # The file can be megabytes of other things, so only this one value is parsed.
        after_key = data.partition(b'"oauthAccount"')[2][:65_536].partition(b":")[2]
        if not after_key:
            return ""
        found, _ = quickjson.value_at(after_key.decode("utf-8", "replace"), 0)
        address = found.get("emailAddress") if isinstance(found, dict) else None
        return address if isinstance(address, str) else ""

    def caveman_mode(self) -> str:
        found = caveman.mode_file(self.claude, self.payload.session)
        return found[1] if found else caveman.OFF

    def _read_rows(self, record: bool) -> "list[state.Row]":
        # Some rows have no API time, so tokens a second needs more of them than it averages.
        count = (
            min(3 * self.settings["tps_window"] + 2, state.MAX_LINES) if self._shows_speed() else 3
        )
        return state.recent_rows(self.claude, self.payload, count, self.now, record)

    def _shows_speed(self) -> bool:
        is_listed = self.only or self.settings["segments"]
        return bool(self.settings["show_tps"] or is_listed or not self.is_live)

"""Stand-ins for the names in a dump. Each is the same in every dump that one key makes."""

import hmac
import secrets
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from tokenbook.analysis.threads import NamedThread
from tokenbook.core import caveman, files
from tokenbook.pricing.model_ids import base_name
from tokenbook.sources import records
from tokenbook.sources.dump import Entry

_KEY_BYTES = 32
# The fields of records that hold a name of the user's, and the kind of stand-in that each gets.
_KINDS = {
    "branch": "branch",
    "title": "title",
    "path": "path",
    "machine": "machine",
    "agent_type": "agent",
    "skill": "skill",
    "plugin": "plugin",
    "mcp_server": "mcp",
    "mcp_tool": "tool",
}
_Struct = TypeVar("_Struct", bound=msgspec.Struct)


def redaction_key(path: str) -> bytes:
    """Made at first use. Without it, no one can test a guess at a name."""
    if len(key := files.read(path) or b"") < _KEY_BYTES:
        files.replace(path, key := secrets.token_bytes(_KEY_BYTES))
    return key


class Redactor:
    def __init__(self, key: bytes, threads: Iterable[NamedThread]) -> None:
        self._key = key
        # Stand-ins do not nest as directories do, so a directory gives way to its project first.
        self._projects = {(thread.session, thread.cwd): thread.project for thread in threads}

    def name(self, kind: str, name: str) -> str:
        digest = hmac.digest(self._key, f"{kind}/{name}".encode(), "sha256")
        return name and f"{kind}-{digest[:5].hex()}"

    def model(self, model: str) -> str:
        """An id that is a path names a cloud account. Its last part prices the same, if it can."""
        last = model.rpartition("/")[2]
        return last if base_name(last) == base_name(model) else self.name("model", model)

    def entry(self, entry: Entry) -> Entry:
        return self._struct(entry, "")

    def _struct(self, struct: _Struct, session: str) -> _Struct:
        fields = asdict(struct)
        session = fields.get("session", session)
        if isinstance(struct, records.Setting):
            session = struct.claim.session
        hidden = {name: self._field(name, value, session) for name, value in fields.items()}
        return replace(struct, **hidden)

    def _field(self, field: str, value: Any, session: str) -> Any:
        if isinstance(value, list):
            return [self._struct(one, session) for one in value]
        if isinstance(value, msgspec.Struct):
            return self._struct(value, session)
        if not (value and isinstance(value, str)):
            return value
        match field:
            case "cwd":
                return self.name("project", self._projects.get((session, value), value))
            case "model":
                return self.model(value)
            case "name" if value.startswith(records.MCP_TOOL):
                return records.MCP_TOOL + self.name("tool", value)
            case "mode" | "previous" if value != caveman.OFF and value not in caveman.MODES:
                return self.name("mode", value)
            case "inputs":
                inputs = msgspec.json.decode(value, type=list[records.Input])
                return msgspec.json.encode(self._field(field, inputs, session)).decode()
            case "models":
                counts = msgspec.json.decode(value, type=dict[str, Any])
                return msgspec.json.encode({self.model(m): counts[m] for m in counts}).decode()
        return self.name(_KINDS[field], value) if field in _KINDS else value

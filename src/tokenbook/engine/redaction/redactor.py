"""Stand-ins for the user's names. Each is the same in every file that one key makes.

A text is hidden unless a rule here or in `public_names` lets it stay, so a new field is hidden.
"""

import hmac
import secrets
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import starmap
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from tokenbook.core import files
from tokenbook.engine.book.threads import NamedThread
from tokenbook.engine.keys.repos import Repos
from tokenbook.engine.redaction.public_names import FORMS, is_public_model
from tokenbook.ledger.exchange.dump_format import Entry
from tokenbook.model import records
from tokenbook.model.shared_ids import shared_id
from tokenbook.pricing.model_ids import base_name, is_regional
from tokenbook.sources.claude.wire import ModelUsage

_KEY_BYTES = 32
_REMEMBERED_TEXTS = 2**14
# The kind of a field's stand-in, where that is not the field's own name.
_KINDS = {
    "agent_type": "agent",
    "noted_type": "agent",
    "mcp_server": "mcp",
    "mcp_tool": "tool",
    "name": "tool",
    "previous": "mode",
    "heir": "ledger",
    "sha": "commit",
    "whole_sha": "commit",
}
# The field that has the same names as a `ListedItem` of each kind. Any other kind is a file.
_LISTED_AS = {
    records.SKILL: "skill",
    records.AGENT: "agent_type",
    records.MCP_SERVER: "mcp_server",
    records.TOOL: "name",
    records.SYSTEM_PROMPT: "name",
}
_TAGGED_AS = {"pr": "pull_request", "repo": "repository", "person": "person"}
_THREAD_IDS = frozenset({"session", "parent", "agent"})
_OTHER_IDS = frozenset({"key", "new_key", "after_response", "request_id", "prompt_id"})
_Value = TypeVar("_Value")


def redaction_key(path: str) -> bytes:
    """Made at first use. Without it, no one can test a guess at a name."""
    if len(key := files.read(path) or b"") < _KEY_BYTES:
        files.replace(path, key := secrets.token_bytes(_KEY_BYTES))
    return key


class Redactor:
    def __init__(
        self,
        key: bytes,
        threads: Iterable[NamedThread],
        *,
        priced: Collection[str] = (),
        names_servers: bool = False,
        repos: Repos | None = None,
    ) -> None:
        """The ids in `priced` have a price of their own, so none is shortened to another.

        With `names_servers`, an MCP tool's stand-in follows its server's, so that they group.
        A dump needs `repos`, since its reader cannot tell from stand-ins which folders share one.
        """
        self._repos = repos
        self._key, self._priced, self._names_servers = key, priced, names_servers
        # Stand-ins do not nest as paths do, so a path is shown as where its session began.
        self._threads = {(thread.session, thread.cwd): thread for thread in threads}
        self._text = lru_cache(_REMEMBERED_TEXTS)(self._plain_text)
        self._originals: dict[str, str] = {}

    def name(self, kind: str, name: str) -> str:
        digest = hmac.digest(self._key, f"{kind}/{name}".encode(), "sha256")
        return name and f"{kind}-{digest[:5].hex()}"

    def original(self, shown: str) -> str:
        """The session, subagent or model that this redactor hid as `shown`, else `shown`."""
        return self._originals.get(shown, shown)

    def entry(self, entry: Entry) -> Entry:
        """Responses bring their worktrees and repos along, since stand-ins cannot show those."""
        settings = (group.setting for group in entry.responses)
        places = [(one.claim.session, one.place.thread.cwd) for one in settings]
        shown = self.hide(_with_repos(entry, places, self._repos) if self._repos else entry)
        return replace(shown, worktrees=[*shown.worktrees, *self.worktrees(places)])

    def worktrees(self, places: Iterable[tuple[str, str]] | None = None) -> list[records.Worktree]:
        """As stand-ins, the worktrees of these sessions and paths, or of all."""
        threads = map(self._threads.get, self._threads if places is None else places)
        found = {
            records.Worktree(one.session, one.cwd, one.project)
            for one in threads
            if one and self._top(one) != one.project
        }
        return sorted(set(map(self.hide, found)))

    def hide(self, value: _Value, field: str = "", session: str = "") -> _Value:
        """A record, a collection of them, or the text of a field with this name."""
        shown: _Value = self._hide(value, field, session)
        return shown

    def _hide(self, value: Any, field: str, session: str) -> Any:
        if isinstance(value, str):
            return value and self._field(field, value, session)
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, msgspec.Struct):
            return replace(value, **self._fields(value, asdict(value), session))
        if hasattr(value, "_asdict"):
            return value._replace(**self._fields(value, value._asdict(), session))
        if isinstance(value, list | tuple | set | frozenset):
            return type(value)(self._hide(one, field, session) for one in value)
        if isinstance(value, dict):
            return dict(self._hide(pair, field, session) for pair in value.items())
        raise TypeError(f"redaction has no rule for {type(value).__name__}")

    def _fields(self, record: object, fields: dict[str, Any], session: str) -> dict[str, Any]:
        session = fields.get("session", session)
        if isinstance(record, records.Setting):
            session = record.claim.session
        if isinstance(record, records.Worktree) and (
            thread := self._threads.get((session, record.cwd))
        ):
            fields["project"] = thread.project
        shown = {
            name: self._hide(value, name, session)
            for name, value in fields.items()
            if value and not isinstance(value, int)
        }
        if isinstance(record, records.Tag):
            shown["value"] = self.hide(record.value, _TAGGED_AS.get(record.sets, "tag"))
        if isinstance(record, records.Setting) and record.origin:  # a checksum of a file's name
            shown["origin"] = zlib.crc32(self._text("file", str(record.origin)).encode())
        return shown

    def _field(self, field: str, value: str, session: str) -> str:
        if field in _OTHER_IDS:
            return shared_id(value, self._key)
        match field:
            case "":
                raise TypeError("redaction has no rule for a text outside a record")
            case "cwd":
                thread = self._threads.get((session, value))
                return self._text("project", self._top(thread) if thread else value)
            case "repository":
                # An owner is hidden apart from a name, so that a fork still has its original's.
                owner, _, name = value.lower().rpartition("/")
                return f"{self._text('owner', owner)}/{self._text('repo', name)}"
            case "pull_request":
                repository, _, number = value.rpartition("#")
                return f"{self._field('repository', repository, session)}#{number}"
            case "inputs":
                return _json(self.hide(msgspec.json.decode(value, type=list[records.Input])))
            case "by_mode":
                return _json(self.hide(msgspec.json.decode(value, type=dict[str, int]), "mode"))
            case "models":
                return _json(self._by_model(msgspec.json.decode(value, type=dict[str, ModelUsage])))
        return self._text(field, value)

    def _top(self, thread: NamedThread) -> str:
        """Where its session began, or its own folder if that is in another repo."""
        repos, session = self._repos, thread.session
        is_apart = repos and repos.at(session, thread.cwd) != repos.at(session, thread.directory)
        return thread.cwd if is_apart else thread.directory

    def _plain_text(self, field: str, value: str) -> str:
        if field in _THREAD_IDS:
            return self._remembered(shared_id(value, self._key), value)
        if field == "model":
            return self._model(value)
        if field == "listed":
            return _json(
                list(map(self._listed, msgspec.json.decode(value, type=list[records.ListedItem])))
            )
        if field in FORMS and FORMS[field].fullmatch(value):
            return value
        shown = self.name(_KINDS.get(field, field), value)
        if field == "provider":  # an imported price may be this provider's own
            return self._remembered(shown, value)
        if field == "name" and value.startswith(records.MCP_TOOL):
            server = self.name("mcp", records.server_of(value))
            return records.MCP_TOOL + (f"{server}__{shown}" if self._names_servers else shown)
        return shown

    def _listed(self, listed: records.ListedItem) -> records.ListedItem:
        name = self.hide(listed.name, _LISTED_AS.get(listed.kind, "path"))
        return replace(self.hide(listed), name=name)

    def _model(self, model: str) -> str:
        """A public id that prices the same, if there is one. A path may name a cloud account."""
        base, last = base_name(model), model.rpartition("/")[2]
        for shown in [model] if model.lower() in self._priced else [last, base]:
            prices_alike = base_name(shown) == base and is_regional(shown) == is_regional(model)
            if prices_alike and is_public_model(shown):
                return shown
        return self._private_model(model)

    def _private_model(self, model: str) -> str:
        return self._remembered(self.name("model", model), model)

    def _by_model(self, uses: dict[str, ModelUsage]) -> dict[str, dict[str, float]]:
        """Two ids may be shown as one, which then has the sum of their counts."""
        sums: dict[str, dict[str, float]] = defaultdict(dict)
        for model, use in uses.items():
            counts = sums[self.hide(model, "model")]
            for name, count in msgspec.to_builtins(use).items():
                counts[name] = counts.get(name, 0) + count
        return sums

    def _remembered(self, shown: str, original: str) -> str:
        if shown != original:
            self._originals[shown] = original
        return shown


def _with_repos(entry: Entry, places: list[tuple[str, str]], repos: Repos) -> Entry:
    """With the repo of each place, and a note of the links and commits made on a default branch."""
    links: list[records.PullRequest | records.Commit] = [*entry.pull_requests]
    links += [commit for commit in entry.commits if commit.sha]
    visited = {*places, *((link.session, link.cwd) for link in links)}
    checkouts = filter(None, starmap(repos.checkout, visited))
    defaults = [
        records.DefaultBranch(link.session, repo, link.branch)
        for link in links
        if (repo := repos.at(link.session, link.cwd)) and repos.is_default(repo, link.branch)
    ]
    return replace(
        entry, checkouts=sorted(checkouts), default_branches=[*entry.default_branches, *defaults]
    )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()

"""Points Claude Code's telemetry at our receiver, and says whether events are arriving."""

import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.hook_events import RECEIVER_PORT, RECEIVER_TOKEN
from tokenbook.engine.book.problems import EventGap
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.setup.checks import FAILED, OK, WARNING, Findings
from tokenbook.setup.client_settings import Document, user_settings
from tokenbook.sources.source import STATUS_LINE
from tokenbook.statusline import receiver_files

PORT_VARIABLE, USUAL_PORT = "TOKENBOOK_OTLP_PORT", 8643
LOGS_PATH, TOKEN_HEADER = "/v1/logs", "x-tokenbook-token"
SWITCH = "CLAUDE_CODE_ENABLE_TELEMETRY"

_INSTALL = "tokenbook install --telemetry"
_ENDPOINT, _HEADERS = "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "OTEL_EXPORTER_OTLP_LOGS_HEADERS"
_FIXED = {"OTEL_LOGS_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL": "http/json"}
_OURS = (*_FIXED, _ENDPOINT, _HEADERS)
_OUR_ENDPOINT = re.compile(rf"http://127\.0\.0\.1:(\d+){LOGS_PATH}")
_EXPORTER = re.compile(r"OTEL_\w+_EXPORTER|OTEL_EXPORTER_\w+")


def receiver_port(workspace: Workspace) -> int:
    installed = receiver_files.wanted_port(workspace.home)
    given = workspace.environ.get(PORT_VARIABLE, "").strip() or str(installed or USUAL_PORT)
    if not (re.fullmatch("[0-9]{1,5}", given) and 0 < int(given) < 2**16):
        raise TokenbookError(f"{PORT_VARIABLE} must be a port from 1 to 65535, not {given!r}.")
    return int(given)


def receiver_token(workspace: Workspace) -> str:
    """The stored one, or else a new one, which lasts once it is given to `keep_token`."""
    return _stored_token(workspace) or secrets.token_hex(32)


def keep_token(workspace: Workspace, token: str, begins_now: bool = False) -> None:
    """The file's time says since when events are expected."""
    if begins_now or token != _stored_token(workspace):
        files.replace(_token_file(workspace), token.encode())


def claimed_port(workspace: Workspace) -> int:
    """The receiver's port, once any receiver that a hook started has left it."""
    receiver_files.make_way(workspace.home)
    return receiver_port(workspace)


def unattended_port(workspace: Workspace, document: Document, token: str | None) -> int | None:
    """Where these settings send events for this ledger, unless the hooks start a receiver there."""
    given = variables(document)
    address = _OUR_ENDPOINT.fullmatch(str(given.get(_ENDPOINT)))
    if not address or given.get(_HEADERS) != f"{TOKEN_HEADER}={token or _stored_token(workspace)}":
        return None
    return port if (port := int(address[1])) != receiver_files.wanted_port(workspace.home) else None


def keep_receiver_up(workspace: Workspace, port: int | None) -> None:
    """With None, a receiver that is running ends by itself."""
    path = os.path.join(workspace.home, RECEIVER_PORT)
    if port:
        files.replace(path, str(port).encode())
    else:
        files.remove(path)


def _stored_token(workspace: Workspace) -> str:
    return (files.read(_token_file(workspace)) or b"").decode("ascii", "ignore").strip()


def _token_file(workspace: Workspace) -> str:
    return os.path.join(workspace.home, RECEIVER_TOKEN)


def variables(document: Document) -> Document:
    found = document.get("env")
    return found if isinstance(found, dict) else {}


def is_ours(given: Mapping[str, object]) -> bool:
    """Whether these variables send events to our receiver."""
    return _has_token(given) and bool(_OUR_ENDPOINT.fullmatch(str(given.get(_ENDPOINT))))


def _has_token(given: Mapping[str, object]) -> bool:
    return str(given.get(_HEADERS)).startswith(f"{TOKEN_HEADER}=")


def with_telemetry(workspace: Workspace, document: Document, token: str) -> Document:
    """Raises if an exporter is set, since ours would take its events away."""
    if not isinstance(document.get("env", {}), dict):
        raise TokenbookError("`env` in the settings is not an object, so nothing was changed.")
    for place, given in (("settings", variables(document)), ("environment", workspace.environ)):
        own = _OURS if is_ours(given) else ()
        for name in filter(_EXPORTER.fullmatch, given):
            if given[name] and name not in own:
                raise TokenbookError(
                    f"{name} is already set in your {place}, so nothing was changed. Let that"
                    " collector write a file, and give the file to `tokenbook merge`."
                )
    ours = {SWITCH: "1", **_FIXED} | _address(workspace, token)
    return document | {"env": variables(document) | ours}


def _address(workspace: Workspace, token: str) -> dict[str, str]:
    return {
        _ENDPOINT: f"http://127.0.0.1:{receiver_port(workspace)}{LOGS_PATH}",
        _HEADERS: f"{TOKEN_HEADER}={token}",
    }


def describe(document: Document) -> str:
    """The change in words, without the token."""
    return f"send telemetry to {variables(document)[_ENDPOINT]}, on this machine"


def without_telemetry(document: Document, before: Document) -> Document:
    """`before` is the settings' `env` as `install` found it, if there was one, under that key."""
    given = variables(document)
    if not _has_token(given):
        return document
    left = {name: value for name, value in given.items() if name != _HEADERS}
    if is_ours(given):  # otherwise the user has since pointed these somewhere else
        left = {name: value for name, value in left.items() if name not in _OURS}
        if not any(map(_EXPORTER.fullmatch, left)):
            left.pop(SWITCH, None)
        left = variables(before) | left
    rest = {name: value for name, value in document.items() if name != "env"}
    return document | {"env": left} if left or "env" in before else rest


def replaced(document: Document) -> Document:
    """What `without_telemetry` needs as `before`."""
    ours = {name: value for name, value in variables(document).items() if name in (SWITCH, *_OURS)}
    return {"env": ours} if "env" in document else {}


def health(workspace: Workspace) -> Findings:
    """For `doctor`. Nothing, for someone who does not use the receiver."""
    from tokenbook.ledger.exchange.telemetry import last_received

    last, given = None, {}
    # Other checks report a damaged ledger or damaged settings.
    if os.path.exists(paths.ledger_file(workspace.home)):
        with suppress(TokenbookError), workspace.ledger() as ledger:
            last = last_received(ledger)
    with suppress(TokenbookError):
        given = variables(user_settings(workspace).document)
    if last:
        yield OK, f"the last event came at {_clock(last)}"
    if not is_ours(given):
        return
    if not _address(workspace, _stored_token(workspace)).items() <= given.items():
        yield FAILED, "Claude Code sends events to another port, or with another token", _INSTALL
    is_kept_up = receiver_files.wanted_port(workspace.home) == receiver_port(workspace)
    if not is_kept_up and receiver_files.is_port_free(receiver_port(workspace)):
        yield FAILED, "no receiver is running, and nothing starts one: events are lost", _INSTALL
    try:
        gap = _gap(workspace)
    except TokenbookError:
        yield WARNING, "whether events arrive is not known, since the ledger cannot be read"
        return
    if gap:
        yield _gap_finding(gap, last, is_kept_up)
    elif not last:
        yield WARNING, "no event has come yet", "open Claude Code again, and send a prompt"


def _clock(time: int) -> str:
    return f"{datetime.fromtimestamp(time / 1000).astimezone():%Y-%m-%d %H:%M %Z}"


def _gap(workspace: Workspace) -> EventGap | None:
    from tokenbook.engine.opening.opening import open_book
    from tokenbook.engine.totals.event_gaps import event_gap

    if not os.path.exists(paths.ledger_file(workspace.home)):
        return None
    with open_book(workspace.changed(syncing=Syncing(seconds=5)), needs=STATUS_LINE) as book:
        return event_gap(book)


def _gap_finding(gap: EventGap, last: int | None, is_kept_up: bool) -> tuple[str, ...]:
    if last and last > 1000 * gap.last.timestamp():
        return WARNING, f"{gap}. Events have come again since"
    fix = f"{_INSTALL}, then open Claude Code again"
    if is_kept_up:
        fix = "send a prompt, which starts the receiver. If this stays, see that the port is free"
    return FAILED, str(gap), fix

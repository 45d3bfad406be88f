"""Points Claude Code's telemetry at our receiver, and says whether events are arriving."""

import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Workspace
from tokenbook.setup.checks import FAILED, OK, WARNING, Findings
from tokenbook.setup.client_settings import Document, user_settings

PORT_VARIABLE, USUAL_PORT = "TOKENBOOK_OTLP_PORT", 8643
LOGS_PATH, TOKEN_HEADER = "/v1/logs", "x-tokenbook-token"
SWITCH = "CLAUDE_CODE_ENABLE_TELEMETRY"

_ENDPOINT, _HEADERS = "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "OTEL_EXPORTER_OTLP_LOGS_HEADERS"
_FIXED = {"OTEL_LOGS_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL": "http/json"}
_OURS = (*_FIXED, _ENDPOINT, _HEADERS)
_OUR_ENDPOINT = re.compile(rf"http://127\.0\.0\.1:\d+{LOGS_PATH}")
_EXPORTER = re.compile(r"OTEL_\w+_EXPORTER|OTEL_EXPORTER_\w+")


def receiver_port(workspace: Workspace) -> int:
    given = workspace.environ.get(PORT_VARIABLE, "").strip() or str(USUAL_PORT)
    if not (re.fullmatch("[0-9]{1,5}", given) and 0 < int(given) < 2**16):
        raise TokenbookError(f"{PORT_VARIABLE} must be a port from 1 to 65535, not {given!r}.")
    return int(given)


def receiver_token(workspace: Workspace) -> str:
    """The stored one, or else a new one, which lasts once it is given to `keep_token`."""
    return _stored_token(workspace) or secrets.token_hex(32)


def keep_token(workspace: Workspace, token: str) -> None:
    files.replace(_token_file(workspace), token.encode())


def _stored_token(workspace: Workspace) -> str:
    return (files.read(_token_file(workspace)) or b"").decode("ascii", "ignore").strip()


def _token_file(workspace: Workspace) -> str:
    return os.path.join(workspace.home, "telemetry.token")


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
    return f"send telemetry to {variables(document)[_ENDPOINT]}, for `tokenbook serve --otlp`"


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
    if (
        is_ours(given)
        and not _address(workspace, _stored_token(workspace)).items() <= given.items()
    ):
        yield (
            FAILED,
            "Claude Code sends events to another port, or with another token",
            "tokenbook install --telemetry",
        )
    if last:
        when = datetime.fromtimestamp(last / 1000).astimezone()
        yield OK, f"the last event came at {when:%Y-%m-%d %H:%M %Z}"
    elif is_ours(given):
        yield WARNING, "no event has come yet", "keep `tokenbook serve --otlp` running"

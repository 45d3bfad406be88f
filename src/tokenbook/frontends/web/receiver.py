"""Receives Claude Code's telemetry, with a port and a token of its own that can only add events."""

import secrets
import zlib
from collections.abc import Callable
from types import ModuleType

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tokenbook.actions.merge import store_events
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Syncing, Workspace
from tokenbook.setup.telemetry import (
    LOGS_PATH,
    TOKEN_HEADER,
    keep_token,
    receiver_port,
    receiver_token,
)
from tokenbook.sources.claude.telemetry import MAX_BODY_BYTES, TOO_LONG, events_in

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_GZIP = 16 + zlib.MAX_WBITS


class _Refused(Exception):
    def __init__(self, status: int, why: str) -> None:
        self.status, self.why = status, why


class Receiver:
    """Answers on its own port, and leaves every other port to `site`."""

    def __init__(
        self,
        site: ASGIApp,
        workspace: Workspace,
        warn: Callable[[str], None],
    ) -> None:
        token = receiver_token(workspace)
        keep_token(workspace, token)
        self._site, self._token, self._warn = site, token.encode(), warn
        self._port = receiver_port(workspace)
        warn(f"receiving Claude Code's telemetry on port {self._port}.")
        self._workspace = workspace.changed(syncing=Syncing(seconds=1.0))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["server"][1] != self._port:
            return await self._site(scope, receive, send)
        request = Request(scope, receive)
        kind = request.headers.get("content-type", "").split(";")[0].strip().lower()
        try:
            self._check(request, kind)
            problems = await run_in_threadpool(self._store, await _body(request), kind)
            response = _accepted(problems, kind)
        except _Refused as refused:
            response = _refusal(refused, kind)
        except ClientDisconnect:
            return None
        return await response(scope, receive, send)

    def _check(self, request: Request, kind: str) -> None:
        given = request.headers.get(TOKEN_HEADER, "").encode()
        if not secrets.compare_digest(given, self._token):
            raise _Refused(401, "The token is missing or wrong. Run: tokenbook install --telemetry")
        if (request.method, request.scope["path"]) != ("POST", LOGS_PATH):
            raise _Refused(404, f"This port takes only POST {LOGS_PATH}.")
        if kind not in (_JSON, _PROTOBUF):
            raise _Refused(415, "The protocol must be http/json or http/protobuf.")

    def _store(self, body: bytes, kind: str) -> list[str]:
        """Returns what was wrong with each record that it left out."""
        problems: list[str] = []
        try:
            if kind == _PROTOBUF:
                events = list(_protobuf().events_in_protobuf(body, problems.append))
            else:
                events = list(events_in(body, problems.append, may_be_anything=True))
        except ValueError as error:
            raise _Refused(400, f"The body is {error}.") from error
        try:
            store_events(self._workspace, events)
        except (TokenbookError, OSError) as error:
            self._warn(f"telemetry was not stored: {error}")
            raise _Refused(503, "The ledger cannot be written to now.") from error
        if problems:
            self._warn(f"telemetry had {problems[0]}")
        return problems


def _protobuf() -> ModuleType:
    from tokenbook.sources.claude import otlp_protobuf

    return otlp_protobuf


def _accepted(problems: list[str], kind: str) -> Response:
    """OTLP answers in the encoding of the request."""
    why = problems[0] if problems else ""
    if kind == _PROTOBUF:
        return Response(_protobuf().answer(len(problems), why), media_type=kind)
    rejected = {"rejectedLogRecords": len(problems), "errorMessage": why}
    return JSONResponse({"partialSuccess": rejected} if problems else {})


def _refusal(refused: _Refused, kind: str) -> Response:
    if kind == _PROTOBUF:
        return Response(_protobuf().refusal(refused.why), refused.status, media_type=kind)
    return JSONResponse({"message": refused.why}, refused.status)


async def _body(request: Request) -> bytes:
    too_long = _Refused(413, f"The body is {TOO_LONG}.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_long
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_long
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return bytes(body)
    if encoding != "gzip":
        raise _Refused(415, "The only compression that is read is gzip.")
    try:
        plain = zlib.decompressobj(_GZIP).decompress(body, MAX_BODY_BYTES + 1)
    except zlib.error as error:
        raise _Refused(400, "The body is not gzip.") from error
    if len(plain) > MAX_BODY_BYTES:
        raise too_long
    return plain

"""Lets in only the person who started the server, and only to read."""

import secrets
from urllib.parse import quote

from markupsafe import Markup
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
TOKEN = "token"
API = "/api/"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:;"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",  # pages hold prompts' words, which must not reach a disk
}
_OWN_SITES = ("same-origin", "none")  # values of Sec-Fetch-Site; none is a typed address
_NO_TOKEN = "Open the address that tokenbook serve printed. It is new each time that it starts."


def forwarding_page(address: str) -> str:
    return Markup(
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>tokenbook</title>'
        '<meta http-equiv="refresh" content="0; url={0}"><a href="{0}">Open tokenbook</a></html>'
    ).format(address)


class Guards:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._cookie = f"tokenbook-{port}"  # a browser shares cookies between a host's ports
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)  # a saved page has a policy of its own
            await send(message)

        await (self._instead(Request(scope)) or self._app)(scope, receive, with_headers)

    def _instead(self, request: Request) -> Response | None:
        """What answers in the site's place; None if the request may go through."""
        headers = request.headers
        host = ",".join(headers.getlist("host")).lower()
        if host not in self._hosts:
            return _refusal(f"This server answers only as {LOOPBACK} or localhost.")
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return _refusal("This server does not answer other sites.")
        if request.method != "GET":
            return PlainTextResponse("This server is read-only.\n", 405, {"Allow": "GET"})
        is_own_site = headers.get("sec-fetch-site", "none") in _OWN_SITES
        if self._is_token(request.query_params.get(TOKEN)):
            is_program = request.scope["path"].startswith(API)
            return None if is_program else self._admission(request, is_own_site)
        # A page on another port of this machine counts as the same site, and is sent the cookie.
        if is_own_site and self._is_token(request.cookies.get(self._cookie)):
            return None
        return _refusal(_NO_TOKEN)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self._token.encode())

    def _admission(self, request: Request, is_own_site: bool) -> Response:
        """Moves the token from the address to a cookie."""
        query = request.url.remove_query_params(TOKEN).query
        # One slash only, since //name would be another host.
        onward = "/" + quote(request.scope["path"].lstrip("/")) + (f"?{query}" if query else "")
        # A redirect that began on another site would arrive without a strict cookie.
        response = (
            RedirectResponse(onward, 303) if is_own_site else HTMLResponse(forwarding_page(onward))
        )
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
        return response


def _refusal(why: str) -> Response:
    return PlainTextResponse(f"Refused. {why}\n", 403)

"""The site's addresses."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from tokenbook.core.errors import NotFound, TokenbookError
from tokenbook.frontends.web import frame, scope
from tokenbook.frontends.web.address import Address
from tokenbook.frontends.web.api import report_response
from tokenbook.frontends.web.asking import Asker
from tokenbook.frontends.web.guards import API
from tokenbook.frontends.web.messages import option_of, status_of
from tokenbook.frontends.web.parts import Parts
from tokenbook.frontends.web.screens import (
    advice,
    explore,
    limits,
    overview,
    prompt,
    session,
    statement,
)
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present.page.page import ASSET_TYPES, asset

SCREENS = {
    "/": overview.screen,
    "/explore": explore.screen,
    "/session": session.screen,
    "/prompt": prompt.screen,
    "/advice": advice.screen,
    "/limits": limits.screen,
}
_FILES: dict[str, Callable[[Visit], Response]] = {
    explore.CSV_PATH: explore.sheet,
    statement.PAGE_PATH: statement.page,
    statement.CSV_PATH: statement.sheet,
    scope.VALUES_PATH: lambda visit: JSONResponse(visit.now(scope.offered_filters)),
}
_OWN_ASSETS = {"site.css": "text/css", "site.js": "text/javascript", "patch.js": "text/javascript"}
_FIRST_SYNC_SECONDS = 1  # a sync that ends within this needs no screen of its own


def site(asker: Asker) -> Starlette:
    syncer = asker.syncer
    parts = Parts(lambda: syncer.version, lambda: asker.workspace.clock() / 1000)

    def version() -> str:
        """With the clock, since periods, limits and what is running now depend on it."""
        return f"{syncer.version}-{asker.minute()}-{parts.next_expiry()}"

    async def state(_: Request) -> Response:
        return JSONResponse({"version": version()})

    def api(request: Request) -> Response:
        return report_response(asker, request)

    def page(request: Request) -> Response:
        address = Address.of(request.scope["path"], request.query_params.multi_items())
        is_ready = syncer.has_started.wait(_FIRST_SYNC_SECONDS)
        visit, status, drawn_from = Visit(asker, parts, address), 200, version()
        try:
            if not is_ready:
                screen = frame.first_sync(syncer.progress)
            elif address.path in _FILES:
                return _FILES[address.path](visit)
            elif address.path in SCREENS:
                screen = SCREENS[address.path](visit)
            else:
                raise NotFound("There is no screen at this address.")
        except (TokenbookError, OSError) as error:
            screen = _without_the_mistake(error, visit) or frame.trouble(error, visit)
            status = status_of(error)
        return HTMLResponse(frame.framed(screen, address, drawn_from, syncer.failure), status)

    def fault(request: Request, error: Exception) -> Response:
        """Starlette then raises it again, so that the terminal has the traceback."""
        address = Address(request.scope["path"])
        screen = frame.trouble(error, Visit(asker, parts, address))
        return HTMLResponse(frame.framed(screen, address, version(), ""), 500)

    routes = [Route("/state", state), Route(API + "{report}", api), *_assets()]
    return Starlette(routes=[*routes, Route("/{rest:path}", page)], exception_handlers={500: fault})


def _without_the_mistake(error: Exception, visit: Visit) -> Screen | None:
    """The rest of a mistyped address's view, if leaving out one of its choices mends it."""
    address, option = visit.address, option_of(error)
    if address.path not in SCREENS:
        return None
    suspects = [pair for pair in address.pairs if pair[0] == option]
    for pair in reversed(suspects or [pair for pair, _, _ in address.filters()]):
        with suppress(TokenbookError, OSError):
            rest = address.without(pair)
            return frame.with_mistake(SCREENS[address.path](visit.at(rest)), error, pair, rest)
    return None


def _assets() -> list[Route]:
    def route(name: str, text: str, media: str) -> Route:
        async def respond(_: Request) -> Response:
            return Response(text, media_type=media)

        return Route(frame.ASSETS + name, respond)

    own = Path(__file__).parent / "assets"
    return [
        *(route(name, asset(name), media) for name, media in ASSET_TYPES.items()),
        *(
            route(name, (own / name).read_text("utf-8"), media)
            for name, media in _OWN_ASSETS.items()
        ),
    ]

"""The site's addresses."""

from functools import partial

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tokenbook.frontends.web.api import report_response
from tokenbook.frontends.web.asking import Asker
from tokenbook.frontends.web.guards import API


def site(asker: Asker) -> Starlette:
    async def state(_: Request) -> Response:
        return JSONResponse({"version": asker.syncer.version})

    return Starlette(
        routes=[Route("/state", state), Route(API + "{report}", partial(report_response, asker))]
    )

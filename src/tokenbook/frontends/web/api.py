"""`/api/REPORT?option=value`: what the command line prints with `--json`."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.text import printable
from tokenbook.frontends.web.asking import Asker, given_in, served_report
from tokenbook.frontends.web.guards import TOKEN
from tokenbook.frontends.web.messages import status_of

FORMAT = "format"
_FORMATS = ("json", "csv")
_JSON = "application/json"
_FIRST_SYNC_SECONDS = 30


def report_response(asker: Asker, request: Request) -> Response:
    if not asker.syncer.has_started.wait(_FIRST_SYNC_SECONDS):
        reason = "The logs are still being read. Ask again soon."
        return JSONResponse({"error": reason}, 503, {"Retry-After": "5"})
    name, form = request.path_params["report"], request.query_params.get(FORMAT, "json")
    pairs = [pair for pair in request.query_params.multi_items() if pair[0] not in (FORMAT, TOKEN)]
    try:
        if form not in _FORMATS:
            raise BadInput(f"{form!r} is not one of {', '.join(_FORMATS)}.", FORMAT)
        text = asker.ask(name, given_in(pairs, served_report(name))).text(form)
    except (TokenbookError, OSError) as error:
        return JSONResponse({"error": _message_of(error)}, status_of(error))
    return csv_download(name, text) if form == "csv" else Response(text, media_type=_JSON)


def csv_download(name: str, text: str) -> Response:
    saved = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(text, headers=saved, media_type="text/csv")


def _message_of(error: Exception) -> str:
    option = error.option if isinstance(error, BadInput) else None
    return printable(f"{option.lstrip('-')}: {error}" if option else str(error))

"""From a client's view to its statement, which is the command's own page or CSV."""

from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from tokenbook.core.errors import TokenbookError
from tokenbook.frontends.web.address import SCOPE, Address
from tokenbook.frontends.web.api import csv_download
from tokenbook.frontends.web.messages import explained, sentence
from tokenbook.frontends.web.visit import Visit
from tokenbook.present import cells
from tokenbook.present.formats import plain
from tokenbook.present.page.elements import tag
from tokenbook.present.page.page import inline_policy
from tokenbook.reports.answer import Answer
from tokenbook.reports.statement.compute import Statement
from tokenbook.reports.statement.view import KEY_WORDS

PAGE_PATH, CSV_PATH = "/statement", "/statement.csv"
_OF_A_CLIENT = {"group", "project", "directory", "repo", "pr", "tag"}
_SAFE_TO_SEND = "Send the statement. The screens and their CSV have your list costs and paths."


def page(visit: Visit) -> Response:
    policy = {"Content-Security-Policy": f"{inline_policy()}; frame-ancestors 'none'"}
    return HTMLResponse(_asked(visit).text("html"), headers=policy)


def sheet(visit: Visit) -> Response:
    return csv_download("statement", _asked(visit).text("csv"))


def is_of_a_client(address: Address) -> bool:
    return any(key in _OF_A_CLIENT for _, key, _ in address.filters())


def offer(visit: Visit, keys: tuple[str, ...] = ()) -> Markup:
    """It has a line for each of the view's `keys`, where a statement can."""
    if not is_of_a_client(visit.address):
        return tag("div.part")
    by = keys if set(keys) <= set(KEY_WORDS) else ()
    return visit.at(visit.address.only(SCOPE).changed(by=by)).now(_offer)


def _asked(visit: Visit) -> Answer:
    return visit.ask("statement", by=visit.address.every("by") or None)


def _offer(visit: Visit) -> Markup:
    try:
        answer = _asked(visit)
    except TokenbookError as error:
        why = tag("p", tag("strong", "This view has no statement."), " ", explained(error))
        return tag("div.part", tag("div.card.statement", why))
    statement: Statement = answer.result
    if not statement.lines:
        return tag("div.part")
    total = cells.money(
        statement.total.billed, statement.currency, decimals=statement.decimals, unknown="no price"
    )
    first, last = statement.first_day or "the start", statement.last_day or "today"
    period = ", from ", tag("time", str(first)), " through ", tag("time", str(last))
    about = tag(
        "div",
        tag("p", tag("strong", f"For a client: {plain(total)}"), period),
        tag("p.note", _SAFE_TO_SEND),
        (tag("p.caution", sentence(one)) for one in statement.warnings),
    )

    def link(words: str, path: str, download: str | None = None) -> Markup:
        href = str(visit.address._replace(path=path))
        return tag("a.button", words, href=href, download=download, data_of_view="")

    links = link("Statement", PAGE_PATH), link("Statement as CSV", CSV_PATH, download="")
    return tag("div.part", tag("div.card.statement", about, links))

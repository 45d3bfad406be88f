"""What stands around every screen, and the screens that say why there is no other."""

from markupsafe import Markup

from tokenbook.core.text import printable
from tokenbook.frontends.web.address import SCOPE, Address
from tokenbook.frontends.web.messages import explained, notice, option_of, sentence, status_of
from tokenbook.frontends.web.scope import scope_controls
from tokenbook.frontends.web.visit import Screen, Visit
from tokenbook.present import cells
from tokenbook.present.formats import plain
from tokenbook.present.page.elements import Content, tag, together
from tokenbook.present.page.page import shell

ASSETS = "/assets/"
_MENU = {
    "/": "Overview",
    "/explore": "Explore",
    "/session": "Session",
    "/advice": "Advice",
    "/limits": "Limits",
}
_TROUBLES = {400: "This address cannot be shown", 404: "Not found", 500: "Something went wrong"}
_WITH_SCOPE = ("/", "/explore", "/advice")
_OF_THE_SERVER = {
    "stopped": "The server has stopped, so this page is no longer updated."
    " Run `tokenbook serve` again, and open the new address that it prints.",
    "silent": "The server is not answering, so this page may be out of date."
    " It will catch up when the server goes on.",
}


def framed(screen: Screen, address: Address, version: str, failure: str) -> str:
    view, here = screen.address or address, address.path.replace("/prompt", "/session")

    def leads_to(path: str) -> str:
        own = screen.session if path == "/session" else ""
        return str(view.only(SCOPE, path).changed(id=own))

    links = (
        tag("a", name, href=leads_to(path), aria_current="page" if path == here else None)
        for path, name in _MENU.items()
    )
    troubles = (
        tag("p.card.notice", sentence(words), id=name, hidden="")
        for name, words in _OF_THE_SERVER.items()
    )
    behind = failure and notice("New responses cannot be read right now. ", sentence(failure))
    main = together(
        tag("div", troubles, id="trouble", role="alert"),
        tag(
            "div.stack",
            tag("div.stack", behind),
            screen.content,
            id="screen",
            data_version=version,
            data_query=view.query,
        ),
        tag("p.card", "Loading…", id="waiting", role="status"),
    )
    head = (
        tag("link", rel="stylesheet", href=f"{ASSETS}site.css"),
        tag("script", src=f"{ASSETS}site.js", type="module"),
    )
    menu = tag("nav", links, id="menu", aria_label="Screens")
    return shell(f"{screen.title} · tokenbook", main, menu, ASSETS, head)


def first_sync(progress: float | None) -> Screen:
    done = "Looking for the logs" if progress is None else f"{plain(cells.share(progress))} read"
    return _message(
        "Reading your agents' logs",
        tag("progress", value=progress, aria_label="Logs read"),
        tag("p", f"{done}. This page will open by itself."),
        tag("p.note", "Each log is read once, so the next start is quick."),
        tag("span", data_behind=""),
    )


def with_mistake(screen: Screen, error: Exception, pair: tuple[str, str], rest: Address) -> Screen:
    """`screen` is that of the `rest` of an address, without the `pair` that was wrong."""
    cause = tag("span", explained(error), id="mistake")
    said = notice(cause, " This is the view without ", tag("code", printable("=".join(pair))), ".")
    return screen._replace(content=together(said, screen.content), address=screen.address or rest)


def trouble(error: Exception, visit: Visit) -> Screen:
    """The controls stay, and the way on drops only the choice that was wrong."""
    address, option = visit.address, option_of(error)
    words, onward = "Go to Overview", address.only(SCOPE, "/")
    if address.path in _MENU and option != "where" and address.every(option):
        words, onward = "Show it without that", address.changed(**{option: ""})
    elif address.path in _WITH_SCOPE:
        words = ""
    said = _message(
        _TROUBLES[status_of(error)],
        tag("p", explained(error), id="mistake"),
        tag("p", tag("a.button", words, href=str(onward))) if words else None,
    )
    controls = scope_controls(visit) if address.path in _WITH_SCOPE else None
    return said._replace(content=together(controls, said.content))


def _message(title: str, *content: Content) -> Screen:
    return Screen(title, Markup(tag("div.card.empty", tag("h1", title), content)))

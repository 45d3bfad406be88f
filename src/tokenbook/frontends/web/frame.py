"""What stands around every screen, and the screens that say why there is no other."""

from markupsafe import Markup

from tokenbook.frontends.web.address import SCOPE, Address
from tokenbook.frontends.web.api import message_of, status_of
from tokenbook.frontends.web.visit import Screen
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
_STOPPED = (
    "The server has stopped, so this page is no longer updated."
    " Run tokenbook serve again, and open the new address that it prints."
)


def framed(screen: Screen, address: Address, version: str, failure: str) -> str:
    scope, here = screen.scope or address, address.path.replace("/prompt", "/session")
    links = (
        tag(
            "a",
            name,
            href=str(scope.only(SCOPE, path)),
            aria_current="page" if path == here else None,
        )
        for path, name in _MENU.items()
    )
    behind = f"New responses cannot be read right now. {failure}"
    main = together(
        tag("div", tag("p.card.notice", _STOPPED, hidden=""), id="stopped", role="alert"),
        tag(
            "div.stack",
            tag("div.stack", tag("p.card.notice", behind) if failure else None),
            screen.content,
            id="screen",
            data_version=version,
        ),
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


def trouble(error: Exception, address: Address) -> Screen:
    said = message_of(error)
    is_own_screen = address.path in _MENU and address.pairs
    again = _MENU[address.path] if is_own_screen else "Overview"
    return _message(
        _TROUBLES[status_of(error)],
        tag("p", said),
        tag("p", tag("a.button", f"Go to {again}", href=address.path if is_own_screen else "/")),
    )


def _message(title: str, *content: Content) -> Screen:
    return Screen(title, Markup(tag("div.card.empty", tag("h1", title), content)))

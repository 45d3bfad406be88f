"""The shell of every page, and a document as one page that loads nothing."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

from markupsafe import Markup

from tokenbook.present.blocks import Block, Heading, Section, Title
from tokenbook.present.formats import plain
from tokenbook.present.page.elements import Content, tag, together
from tokenbook.present.page.fragment import html_fragment, section_id

ASSET_TYPES = {"page.css": "text/css", "page.js": "text/javascript"}

_FEWEST_IN_CONTENTS = 3
_LOGO = Markup(
    '<svg viewBox="0 0 20 20" aria-hidden="true"><rect width="20" height="20" rx="5"/>'
    '<path d="M6 14v-3M10 14V6M14 14V9"/></svg>'
)


@cache
def asset(name: str) -> str:
    """The text of one of `ASSET_TYPES`."""
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


def html_page(blocks: Sequence[Block], name: str = "tokenbook") -> str:
    """`name` is its title unless the first block is one."""
    title, rest = Title(name), blocks
    if blocks and isinstance(first := blocks[0], Title | Heading):
        title, rest = Title(first.text, first.detail), blocks[1:]
    return shell(plain(title.text), html_fragment([title, *rest]), contents=contents_list(rest))


def shell(
    title: str,
    main: Markup,
    navigation: Content = None,
    assets_at: str | None = None,
    head: Content = None,
    contents: Content = None,
) -> str:
    """A whole page, with `navigation` in its top bar and `contents` beside `main`.

    With `assets_at`, such as "/assets/", the assets are loaded from there, and the server sets the
    content security policy. Without it they are inline, and the page allows nothing else.
    `head` is for more styles and scripts. In a `nav`, the current link has `aria-current`.
    """
    theme = tag("button", "Dark theme", id="theme", type="button", aria_pressed="false")
    bar = tag("header.top", tag("span.brand", _LOGO, "tokenbook"), navigation, theme)
    heading = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("link", rel="icon", href="data:,"),
        _inline_assets() if assets_at is None else _linked_assets(assets_at),
        head,
    )
    body = tag(
        "body",
        tag("a.skip", "Skip to the content", href="#main"),
        bar,
        tag("div.layout", contents, tag("main", main, id="main", tabindex=-1)),
    )
    return f"<!doctype html>\n{tag('html', heading, body, lang='en')}\n"


def contents_list(blocks: Sequence[Block]) -> Markup:
    titles = [one.title for one in blocks if isinstance(one, Section) and one.title]
    if len(titles) < _FEWEST_IN_CONTENTS:
        return Markup()
    links = (tag("a", title, href=f"#{section_id(title)}") for title in titles)
    return tag("nav.contents", links, aria_label="Contents")


def _linked_assets(folder: str) -> Markup:
    # The script is not deferred: it sets the theme before anything is painted.
    styles = tag("link", rel="stylesheet", href=f"{folder}page.css")
    return together(styles, tag("script", src=f"{folder}page.js"))


def inline_policy() -> str:
    """The content security policy of a page that has its assets in itself."""
    styles, script = _hash(asset("page.css")), _hash(asset("page.js"))
    return (
        f"default-src 'none'; style-src {styles}; script-src {script}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def _inline_assets() -> Markup:
    styles, script = asset("page.css"), asset("page.js")
    return together(
        tag("meta", http_equiv="Content-Security-Policy", content=inline_policy()),
        tag("style", Markup(styles)),
        tag("script", Markup(script)),
    )


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"

"""Real Chromium for tests. A test file imports the fixtures `chromium` and `tabs`."""

import os
import re
import shutil
from contextlib import ExitStack
from importlib.resources import files
from io import BytesIO
from unicodedata import normalize

import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
needs_chromium = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on PATH"
)
PHONE, DESKTOP = 390, 1440
_REFUSAL = re.compile("responded with a status of 40[04]")


# Without a screen, the first two only cost time, as do the pages of the browser's own toolbar.
_LEAN = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,InitialWebUI",
]


@pytest.fixture(scope="module")
def chromium():
    """One page for a file's tests, since a new one takes longer than most of them.

    It cannot serve the whole run: while Playwright is open, no other test could use asyncio.
    """
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_LEAN).new_page()


class Tabs:
    """Opens pages, which may log nothing and request nothing from outside."""

    def __init__(self, shared):
        self._shared, self._leaving, self.complaints = shared, ExitStack(), []

    def open(self, address, width=DESKTOP, theme="light", **options):
        """It takes the last one's place. With `options`, such as touch, it is a new page."""
        self.close()
        page = self._shared.context.browser.new_page(**options) if options else self._shared
        self._leaving.callback(page.close if options else self._clear)
        own = address if address.startswith("file:") else "/".join(address.split("/")[:3]) + "/"

        def check(sent):
            if not sent.url.startswith((own, "data:", "blob:")):
                self.complaints.append(sent.url)

        def hear(message):
            if not _REFUSAL.search(message.text):  # which the page itself explains
                self.complaints.append(message.text)

        def fail(error):
            self.complaints.append(str(error))

        for event, listener in {"console": hear, "pageerror": fail, "request": check}.items():
            page.on(event, listener)
            self._leaving.callback(page.remove_listener, event, listener)
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(media="null", color_scheme=theme)
        page.goto(address)
        return page

    def close(self):
        self._leaving.close()

    def _clear(self):
        self._shared.unroute_all()
        self._shared.evaluate("localStorage.clear()")
        self._shared.goto("about:blank")
        self._shared.context.clear_cookies()


@pytest.fixture
def tabs(chromium):
    made = Tabs(chromium)
    yield made
    made.close()
    assert made.complaints == [], made.complaints


def accessibility_faults(page):
    """What axe-core finds, as rule and element."""
    page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8"))
    # Rows are alike, and each takes axe a long time.
    scope = {"exclude": [["tbody tr:nth-child(n + 8)"]]}
    check = "scope => axe.run(scope, {resultTypes: ['violations']}).then(all => all.violations)"
    found = page.evaluate(check, scope)
    return [(rule["id"], node["html"][:120]) for rule in found for node in rule["nodes"][:3]]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


# Cells that the edge of their table cuts, or that are drawn over a neighbour.
CUT_CELLS = """[...document.querySelectorAll(".table .scroll")].flatMap((box) => {
    if (!box.checkVisibility()) return [];
    const frame = box.getBoundingClientRect();
    return [...box.querySelectorAll("td, th")].filter((cell) => {
        const text = document.createRange();
        text.selectNodeContents(cell);
        const [own, drawn] = [cell.getBoundingClientRect(), text.getBoundingClientRect()];
        const [left, right] = [Math.max(frame.left, own.left), Math.min(frame.right, own.right)];
        const isHeld = cell.tagName === "TD" && getComputedStyle(cell).position === "sticky";
        const isCut = drawn.left < left - 1 || drawn.right > right + 1;
        return drawn.width && cell.textContent && (isCut || isHeld);
    }).map((cell) => cell.textContent);
})"""


def cut_cells(page):
    return page.evaluate(CUT_CELLS)


def swipe_up(page, element):
    """Drags a finger up from `element`, on a page with touch. Gives how far the page scrolled."""
    element.evaluate("one => one.scrollIntoView({block: 'center', behavior: 'instant'})")
    box, before = element.bounding_box(), page.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    session = page.context.new_cdp_session(page)
    for kind, rise in [("Start", 0), *(("Move", 20 * n) for n in range(1, 11)), ("End", None)]:
        points = [] if rise is None else [{"x": x, "y": y - rise}]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate("scrollY") - before


def printed_sheets(page):
    """The text of each sheet of the page as an A4 PDF."""
    sheets = PdfReader(BytesIO(page.pdf(format="A4"))).pages
    return [normalize("NFKC", one.extract_text()) for one in sheets]  # no ligatures

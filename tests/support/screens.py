"""The site in real Chromium. A test file imports the fixture `visit`, and those of `browser`."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.site import serving_here

expect.set_options(timeout=30_000)


@pytest.fixture
def visit(tabs):
    """Opens a path of the test's user's site. The page has its site, and may have a set clock."""
    with ExitStack() as servers:

        def opened(path, *how, clock=None, **options):
            site = servers.enter_context(serving_here(clock))
            site.get("/api/daily")  # it waits for the first sync
            joint = "&" if "?" in path else "?"
            page = tabs.open(f"{site.origin}{path}{joint}token={site.token}", *how, **options)
            page.site = site
            return settled(page)

        yield opened
        tabs.close()  # before their servers stop


def dollars(text):
    return float(re.search(r"\$([\d,]+\.\d+)", text)[1].replace(",", ""))


def cents(amount):
    return pytest.approx(amount, abs=0.0051)


def headline(page, name):
    return (
        page.locator(".headlines > div", has=page.get_by_text(name, exact=True)).locator("dd").first
    )


def costs(scope):
    return [dollars(one) for one in scope.locator("tbody td.cost:visible").all_inner_texts()]


def settled(page):
    page.wait_for_selector("#screen:not([aria-busy]):not(:has([data-behind]))", timeout=60_000)
    return page

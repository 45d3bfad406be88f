"""A whole job in real Firefox, whose date fields, downloads and printing are its own."""

import os
import shutil
from base64 import b64decode
from io import BytesIO

import pytest
from pypdf import PdfReader

from tests.support.browser import CUT_CELLS, PHONE
from tests.support.lines import millis
from tests.support.repos import work, write
from tests.support.site import eventually, serving_here

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not FIREFOX and not os.environ.get("CI"), reason="needs Firefox on PATH"),
]
DAY = 86_400
ENTER = "\ue007"


class Page:
    """Playwright cannot drive a stock Firefox, so this uses Mozilla's own driver."""

    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return eventually(lambda: self.driver.find_elements("css selector", selector))[0]

    def click(self, words):
        eventually(lambda: self.driver.find_elements("link text", words))[0].click()

    def shows(self, selector, expected):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.innerText)"
        eventually(lambda: self.driver.execute_script(script, [selector]) == expected)

    def type_date(self, name, digits):
        """Key by key, from the first part of the field."""
        field = self.find(f"[name={name}]")
        start = round(14 - field.rect["width"] / 2)
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(start, 0, origin=field).click().perform()
        self.driver.actions.sequence("key", "keys").send_keys(digits).perform()


@pytest.fixture
def firefox(world):
    from marionette_driver.marionette import Marionette

    saving = {"browser.download.folderList": 2, "browser.download.dir": str(world.root)}
    driver = Marionette(
        bin=os.path.realpath(FIREFOX),
        headless=True,
        port=0,
        gecko_log=str(world.root / "firefox.log"),
        workspace=str(world.root),
        prefs=saving | {"network.proxy.type": 0},
    )
    try:
        driver.start_session()
        yield Page(driver)
    finally:
        driver.cleanup()


def test_a_client_is_billed_after_two_mistakes(world, firefox):
    # Output costs $15 for a million tokens, so each of acme's days costs $1.50.
    write(world, *(work(f"s{n}", 100_000, "/work/acme", at=-n * DAY) for n in range(80)))
    write(world, work("secret", 400_000, "/work/rival", at=-30 * DAY))
    page, driver, total = firefox, firefox.driver, "[data-sorts] tfoot .cost"
    with serving_here(lambda: millis(60)) as site:
        driver.set_window_rect(width=1280, height=900)
        driver.navigate(f"{site.origin}/explore?by=day&token={site.token}")
        page.click("Last month")
        page.shows(total, ["$51.00"])

        page.find("[name=where]").send_keys("projct=acme", ENTER)
        eventually(lambda: "'projct' is not one of" in page.find("#new-filter .mistake").text)
        page.find("[name=where]").clear()
        page.find("[name=where]").send_keys("project=acme", ENTER)
        page.shows(total, ["$45.00"])

        page.type_date("since", "1205")
        eventually(lambda: "is after Through" in page.find("#dates .mistake").text)
        page.shows(total, ["$45.00"])
        page.type_date("until", "1214")
        page.shows(total, ["$15.00"])

        page.click("Statement as CSV")
        asked = ["-p", "acme", "--since", "2026-12-05", "--until", "2026-12-14", "--by", "day"]
        expected = world.run("statement", *asked, "--format", "csv").stdout
        saved = world.root / "statement.csv"
        eventually(lambda: saved.exists() and saved.read_text() == expected)

        page.click("All")
        page.shows(total, ["$120.00"])
        driver.execute_script(f"document.body.style.width = '{PHONE}px'")  # no window is so narrow
        driver.execute_script("window.dispatchEvent(new window.Event('resize'))")
        assert page.find("[data-sorts] .table").get_attribute("data-fit") == "lines"
        assert driver.execute_script(f"return {CUT_CELLS}") == []

        page.click("Statement")
        page.shows("h1", ["Statement of coding agent usage"])
        pdf = driver._send_message("WebDriver:Print", {}, key="value")  # it has no method
        sheets = [one.extract_text() for one in PdfReader(BytesIO(b64decode(pdf))).pages]
    with_rows = [one for one in sheets if "$1.50" in one]
    assert len(with_rows) > 1 and all("Responses" in one for one in with_rows)
    assert "".join(sheets).count("$1.50") == 80

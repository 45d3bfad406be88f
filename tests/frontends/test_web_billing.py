"""The site with money settings."""

from playwright.sync_api import expect

from tests.support import browser
from tests.support.browser import needs_chromium
from tests.support.repos import work, write
from tests.support.site import serving

pytestmark = needs_chromium
chromium, tabs = browser.chromium, browser.tabs

CONFIG = """
[rates]
JPY = 100
[groups.acme]
paths = ["/work/acme"]
markup = "200%"
[groups.tokyo]
paths = ["/work/tokyo"]
currency = "JPY"
"""


def test_both_costs_sort_and_a_session_shows_both(world, tabs):
    # Output costs $15 for a million tokens.
    write(
        world,
        work("marked", 200_000, "/work/acme"),
        work("yen", 100_000, "/work/tokyo"),
        work("plain", 400_000, "/work/own"),
    )
    world.data.mkdir(parents=True, exist_ok=True)
    (world.data / "config.toml").write_text(CONFIG)
    with serving(world) as site:
        page = tabs.open(site.address)
        page.goto(f"{site.origin}/explore?by=session")
        billed, sorted_by = page.locator("tbody td.cost:visible"), page.locator("th[aria-sort]")
        expect(sorted_by).to_have_text("List cost")
        expect(billed).to_have_text(["$6.00", "$9.00", "¥150"])
        page.get_by_role("button", name="Billed").click()
        expect(sorted_by).to_have_text("Billed")
        expect(billed).to_have_text(["$9.00", "$6.00", "¥150"])
        expect(page.locator("tfoot td.cost:visible")).to_have_text("$16.50")
        page.get_by_role("button", name="List cost").click()
        expect(billed).to_have_text(["$6.00", "$9.00", "¥150"])

        page.goto(f"{site.origin}/session?id=marked")
        expect(page.locator(".headlines > div", has_text="Billed")).to_contain_text("$9.00")
        prompts = page.locator("[data-sorts] tbody tr")
        expect(prompts).to_contain_text("$3.00$9.00")
        page.close()  # before the server stops

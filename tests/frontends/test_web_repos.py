"""From a repo down to a pull request's sessions, in real Chromium."""

from playwright.sync_api import expect

from tests.support import browser
from tests.support.repos import clone, link, work, write
from tests.support.site import serving

pytestmark = browser.needs_chromium
chromium, tabs = browser.chromium, browser.tabs
expect.set_options(timeout=30_000)


def test_explore_leads_from_a_repo_to_a_pull_request_to_its_sessions(world, tabs):
    shop, blog = clone(world.home / "shop"), clone(world.home / "blog", "h.io:acme/blog")
    write(
        world,
        work("linked", 200_000, shop, "fix"),
        link("linked", 7),
        work("unlinked", 100_000, shop, at=90_000),
        work("elsewhere", 400_000, blog),
    )
    with serving(world) as site:
        page = tabs.open(site.address)
        page.goto(f"{site.origin}/explore")
        costs = page.locator("tbody td.cost:visible")
        page.get_by_label("Group by").select_option(label="Repo")
        expect(page.locator("tbody").get_by_role("link", name="acme/blog")).to_be_visible()
        expect(costs).to_have_text(["$6.00", "$4.50"])
        page.locator("tbody").get_by_role("link", name="acme/shop").click()
        expect(page.locator(".chip")).to_have_text(["repo acme/shop"])
        page.get_by_label("Group by").select_option(label="Pull request")
        pull_request = page.locator("tbody").get_by_role("link", name="acme/shop#7")
        expect(pull_request).to_be_visible()
        expect(costs).to_have_text(["$3.00", "$1.50"])
        pull_request.click()
        expect(page.locator(".chip")).to_have_text(["repo acme/shop", "pr acme/shop#7"])
        expect(costs).to_have_text(["$3.00"])
        expect(page.locator("tbody").get_by_role("link", name="linked")).to_be_visible()
        page.close()  # before the server stops

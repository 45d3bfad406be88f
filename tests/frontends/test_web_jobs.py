"""Whole jobs on the site, done in real Chromium as a person would do them.

It is noon on Sunday 2026-12-20, and output costs $15 for a million tokens.
"""

import pytest
from playwright.sync_api import expect

from tests.support import browser, screens
from tests.support.lines import millis, prompt, reply
from tests.support.repos import clone, link, work, write
from tests.support.screens import headline, settled
from tests.support.status import payload
from tokenbook.core import paths
from tokenbook.statusline import readings
from tokenbook.statusline.payload import Payload

pytestmark = browser.needs_chromium
chromium, tabs, visit = browser.chromium, browser.tabs, screens.visit

HOUR, DAY = 3600, 86_400
CLIENTS = """
currency = "EUR"
[rates.EUR]
"2026-11" = 0.5
[groups.acme]
paths = ["/work/acme"]
markup = "100%"
[groups.rival]
paths = ["/work/rival"]
"""


def noon():
    return millis(60)


@pytest.fixture
def clients(world):
    write(
        world,
        work("november", 200_000, "/work/acme", at=-30 * DAY),  # $3 on the 20th
        work("secret", 400_000, "/work/rival", at=-29 * DAY),  # $6
        work("last-week", 100_000, "/work/acme", "fix", at=-10 * DAY),  # $1.50 on the 10th
        work("today", 600_000, "/work/rival"),  # $9
        work("future", 800_000, "/work/rival", at=20 * DAY),  # $12
    )
    return world


def rows(page):
    return page.locator("[data-sorts] tbody td.cost")


def type_date(page, label, keys, delay=30):
    page.get_by_label(label, exact=True).click(position={"x": 14, "y": 18})
    page.keyboard.type(keys, delay=delay)


def add_filter(page, typed):
    page.get_by_label("Add a filter").click()
    page.keyboard.press("Control+a")
    page.keyboard.type(typed)
    page.keyboard.press("Enter")


def downloaded(page, words):
    with page.expect_download() as saved:
        page.get_by_text(words, exact=True).click()
    return saved.value.path().read_text()


def test_last_month_is_billed_although_this_month_has_no_rate_yet(clients, visit):
    clients.write_config(CLIENTS)
    page = visit("/", clock=noon)
    expect(page.locator(".notice:visible")).to_contain_text("no exchange rate for 2026-12")
    expect(headline(page, "Cost")).to_have_text("$16.50")
    page.get_by_role("link", name="Last month").click()
    expect(headline(page, "Billed")).to_have_text("€6.00")
    page.locator("#menu").get_by_text("Explore").click()
    page.get_by_label("Group by").select_option(label="Group")
    page.locator("[data-sorts]").get_by_role("link", name="acme", exact=True).click()
    expect(page.locator(".statement")).to_contain_text("€3.00, from 2026-11-01 through 2026-11-30")

    asked = ["statement", "--where", "group=acme", "--since", "2026-11", "--until", "2026-11"]
    assert downloaded(page, "Statement as CSV") == clients.run(*asked, "--format", "csv").stdout
    with page.expect_response("**/statement?*") as opened:
        page.get_by_role("link", name="Statement", exact=True).click()
    assert opened.value.text() == clients.run(*asked, "--format", "html").stdout
    expect(page.locator("tfoot")).to_contain_text("€3.00")
    assert page.get_attribute("html", "data-theme") == "light"  # so its script may run
    assert not any(one in page.inner_text("main") for one in ("rival", "/work", "$"))

    december = page.site.get("/explore?where=group=acme&since=2026-12").text
    assert "This view has no statement." in december and "/statement" not in december


def test_presets_and_dates_keep_the_other_end_and_a_mistake_keeps_the_view(clients, visit):
    page = visit("/explore?by=day&where=branch=main&where=branch=fix", clock=noon)
    for preset, expected in [("Last week", ["$1.50"]), ("This month", ["$9.00", "$1.50"])]:
        page.get_by_role("link", name=preset).click()
        expect(rows(page)).to_have_text(expected)
    type_date(page, "Through", "1215")  # its first digit alone makes it January
    expect(rows(page)).to_have_text(["$1.50"])
    assert "since=2026-12&" in page.url and "until=2026-12-15" in page.url
    expect(page.locator("#dates .mistake")).to_be_hidden()

    before = page.url
    type_date(page, "From", "1218")
    page.keyboard.press("Enter")
    expect(page.locator("#dates .mistake")).to_contain_text("From 2026-12-18 is after Through")
    expect(page.locator(".chip")).to_have_count(2)
    assert rows(page).all_inner_texts() == ["$1.50"] and page.url == before
    type_date(page, "Through", "1225")
    expect(rows(page)).to_have_text(["$9.00"])
    expect(page.locator("#dates .mistake")).to_be_hidden()

    page.keyboard.press("Backspace")
    page.get_by_label("Search").click()
    expect(page.locator("#dates .mistake")).to_contain_text("not complete")
    assert "since=2026-12-18" in page.url and "until=2026-12-25" in page.url


@pytest.mark.parametrize("path", ["/explore", "/advice"])
def test_a_mistyped_filter_is_explained_beside_its_field(clients, visit, path):
    page = visit(f"{path}?since=2026-11&where=branch=main", clock=noon)
    before, field = page.url, page.get_by_label("Add a filter")
    for typed, said in [
        ("brnch=fix", "'brnch' is not one of"),
        ("project=acne", "acne"),
        ("model=none-such", "Nothing in your history has model=none-such"),
    ]:
        add_filter(page, typed)
        expect(page.locator("#new-filter .mistake")).to_contain_text(said)
        assert "--" not in page.inner_text("#new-filter .mistake")
        assert page.url == before and field.input_value() == typed
        expect(page.locator(".chip")).to_have_count(1)
    field.fill("")
    expect(page.locator("#filters [value='project=/work/acme']")).to_have_count(1)
    add_filter(page, "project=/work/acme")
    expect(page.locator(".chip")).to_have_count(2)
    expect(field).to_have_value("")


def test_choices_made_during_a_slow_redraw_all_count(clients, visit):
    page, held = visit("/explore", clock=noon), []
    page.route("**/explore?*", lambda route: route.continue_() if held else held.append(route))
    add_filter(page, "project=acme")
    page.get_by_label("Group by").select_option("branch")
    expect(page.locator("#waiting")).to_be_visible()
    assert page.get_by_text("Download CSV").get_attribute("href") is None
    with page.expect_download() as saved:
        page.get_by_text("Download CSV").click()
        held[0].continue_()
    asked = ["usage", "--by", "branch", "-p", "acme", "--sort", "cost", "--format", "csv"]
    assert saved.value.path().read_text() == clients.run(*asked).stdout
    expect(rows(page)).to_have_text(["$3.00", "$1.50"])
    expect(page.locator("#waiting")).to_be_hidden()


def test_a_row_narrows_to_all_its_keys_even_one_without_a_value(clients, visit):
    write(clients, work("below", 1000, "/work/acme/tools", "fix", at=-9 * DAY))
    page = visit("/explore?by=project&then=branch", clock=noon)
    page.locator("[data-sorts] tbody tr", has_text="$1.50").locator(".cost").click()
    expect(page.locator(".chip")).to_have_text(["branch fix", "project acme"])
    expect(rows(page)).to_have_text(["$1.50"])
    page.goto(f"{page.site.origin}/explore?by=skill&since=2026-11&until=2026-11")
    page.locator("[data-sorts]").get_by_role("link", name="(none)").click()
    expect(page.locator(".chip")).to_have_text(["skill (none)"])
    expect(rows(page)).to_have_text(["$6.00", "$3.00"])


def test_the_costliest_prompt_is_one_click_away_and_its_words_can_be_searched(world, visit):
    for n in range(1, 9):
        place = {"session": f"session-{n}"}
        said = "Rewrite the parser" if n == 8 else f"Small job number {n}"
        lines = prompt(said, -n, promptId=f"p{n}", **place), reply(n, 1 - n, o=10_000 * n, **place)
        world.write(*lines, name=f"session-{n}.jsonl")
    page = visit("/?since=7d", clock=noon)
    page.get_by_label("Split by").select_option(label="Prompt")
    expect(page.locator(".breakdown li").first).to_contain_text("Rewrite the parser$1.20")
    page.locator(".titled tbody a").first.click()
    expect(page.locator("h1")).to_have_text("Rewrite the parser")
    page.locator("#menu").get_by_text("Session").click()  # not the newest, which is session-1
    expect(headline(page, "Cost")).to_have_text("$1.20")
    for screen in ("Limits", "Overview"):
        page.locator("#menu").get_by_text(screen).click()
        expect(page.locator("h1")).to_have_text(screen)
    expect(page.locator(".segments [aria-current]")).to_have_text("7 days")
    page.get_by_role("link", name="3 more prompts").click()
    expect(rows(page)).to_have_count(8)
    page.get_by_label("Search").press_sequentially("small job")
    expect(page.locator("[data-sorts] tfoot .cost")).to_have_text("$4.20")
    page.get_by_label("Group by").select_option(label="Coding agent (source)")
    expect(page.locator("#rows")).to_contain_text("The search finds 0 of 1 row.")


def test_an_open_page_follows_midnight_and_a_reset_and_lists_all_that_used_a_window(world, visit):
    def told(at, percentage, resets):
        limit = {"five_hour": {"used_percentage": percentage, "resets_at": millis(resets) // 1000}}
        given = Payload(payload(9000 + percentage, rate_limits=limit))
        readings.record(paths.live_dir(str(world.claude)), given, millis(at) / 1000)

    for n in range(1, 13):
        title = {"type": "custom-title", "customTitle": f"Job {n}", "sessionId": f"s{n}"}
        world.write(
            reply(n, 9 * HOUR + n, o=10_000 * n, session=f"s{n}"), title, name=f"s{n}.jsonl"
        )
    world.write(reply("early", 60, o=1000, session="small"), name="small.jsonl")
    told(61, 1, 5 * HOUR)
    told(4 * HOUR, 100, 5 * HOUR)
    reset = 12 * HOUR + 30
    told(9 * HOUR + 20, 40, reset)
    now = [12 * HOUR - 5]
    page = visit("/?since=today", clock=lambda: millis(now[0]))
    expect(page.locator(".titled")).to_have_count(1)
    now[0] = 12 * HOUR + 1
    expect(page.locator(".empty h2")).to_have_text("No responses match")

    page.locator("#menu").get_by_text("Limits").click()
    expect(page.locator(".gauge")).to_contain_text("Resets at")
    now[0] = reset + 1  # in the same minute
    expect(page.locator(".gauge")).to_contain_text("now over")
    page.get_by_role("link", name="7 more sessions").click()
    page.locator(".pair").get_by_role("link", name="Next").click()
    expect(page.locator(".pair table").nth(0).locator("tbody a")).to_have_text(["Job 2", "Job 1"])
    page.get_by_role("link", name="5-hour").last.click()
    findings = settled(page).locator(".findings").first
    expect(findings).to_contain_text("rose 99 percentage points with no activity")
    assert "Session" not in findings.inner_text()


def test_every_rebuild_of_a_session_can_be_reached(world, visit):
    world.write(*(reply(n, 2 * HOUR * (n - 13), w=50_000 + n) for n in range(13)))
    page = visit("/session", clock=noon)
    rebuilds = page.locator("section", has=page.get_by_role("heading", name="Cache rebuilds"))
    expect(rebuilds).to_contain_text(world.run("cache", COLUMNS="300").stdout.split("\n")[0])
    rebuilds.get_by_role("link", name="Next").click()
    expect(rebuilds).to_contain_text("Rows 11 to 12 of 12")
    expect(rebuilds.locator("tbody tr")).to_have_count(2)


def test_both_costs_sort_and_a_session_shows_both(world, visit):
    write(
        world,
        work("marked", 200_000, "/work/acme"),
        work("yen", 100_000, "/work/tokyo"),
        work("plain", 400_000, "/work/own"),
    )
    world.write_config(
        '[rates]\nJPY = 100\n[groups.acme]\npaths = ["/work/acme"]\nmarkup = "200%"\n'
        '[groups.tokyo]\npaths = ["/work/tokyo"]\ncurrency = "JPY"\n'
    )
    page = visit("/explore?by=session")
    sorted_by = page.locator("th[aria-sort]")
    expect(sorted_by).to_have_text("List cost")
    expect(rows(page)).to_have_text(["$6.00", "$9.00", "¥150"])
    page.get_by_role("button", name="Billed").click()
    expect(sorted_by).to_have_text("Billed")
    expect(rows(page)).to_have_text(["$9.00", "$6.00", "¥150"])
    expect(page.locator("tfoot td.cost:visible")).to_have_text("$16.50")
    page.get_by_role("button", name="List cost").click()
    expect(rows(page)).to_have_text(["$6.00", "$9.00", "¥150"])

    page.get_by_role("link", name="marked").click()
    expect(headline(page, "Billed")).to_have_text("$9.00")
    expect(page.locator("[data-sorts] tbody tr")).to_contain_text("$3.00$9.00")


def test_explore_leads_from_a_repo_to_a_pull_request_to_its_sessions(world, visit):
    shop, blog = clone(world.home / "shop"), clone(world.home / "blog", "h.io:acme/blog")
    write(
        world,
        work("linked", 200_000, shop, "fix"),
        link("linked", 7),
        work("unlinked", 100_000, shop, at=90_000),
        work("elsewhere", 400_000, blog),
    )
    page = visit("/explore")
    table = page.locator("[data-sorts] tbody")
    page.get_by_label("Group by").select_option(label="Repo")
    expect(table.get_by_role("link", name="acme/blog")).to_be_visible()
    expect(rows(page)).to_have_text(["$6.00", "$4.50"])
    table.get_by_role("link", name="acme/shop").click()
    expect(page.locator(".chip")).to_have_text(["repo acme/shop"])
    page.get_by_label("Group by").select_option(label="Pull request")
    expect(table.get_by_role("link", name="acme/shop#7")).to_be_visible()
    expect(rows(page)).to_have_text(["$3.00", "$1.50"])
    table.get_by_role("link", name="acme/shop#7").click()
    expect(page.locator(".chip")).to_have_text(["repo acme/shop", "pr acme/shop#7"])
    expect(rows(page)).to_have_text(["$3.00"])
    expect(table.get_by_role("link", name="linked")).to_be_visible()

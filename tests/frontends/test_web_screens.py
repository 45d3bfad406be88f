"""The site's screens in real Chromium, against the command line's figures."""

import signal
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support import browser, screens
from tests.support.browser import DESKTOP, PHONE, needs_chromium
from tests.support.lines import prompt, reply
from tests.support.screens import cents, costs, dollars, headline, settled
from tests.support.site import serving
from tests.support.world import posix_only
from tokenbook.frontends.web.guards import forwarding_page

pytestmark = needs_chromium
chromium, tabs, visit = browser.chromium, browser.tabs, screens.visit

HOSTILE = "<img src=x onerror=alert(1)>\"'{0}&amp;"


def month_ago():
    """The start of 30d moves with the clock, and could pass a response between two questions."""
    return f"{datetime.now(UTC) - timedelta(days=30):%Y-%m-%d}"


def ago(**length):
    return (datetime.now(UTC) - timedelta(**length)).isoformat()


def test_from_the_total_down_to_a_day_a_session_and_a_prompt(demo, visit):
    page, since = visit("/"), month_ago()
    site = page.site
    assert page.url == f"{site.origin}/"
    expect(page.locator(".segments [aria-current]")).to_have_text("30 days")
    page.goto(f"{site.origin}/?since={since}")
    month = demo.json("daily", "--since", since)
    assert dollars(headline(page, "Cost").inner_text()) == cents(month["totals"]["cost_usd"])
    assert headline(page, "Responses").inner_text() == f"{month['totals']['responses']:,}"

    day = max(month["rows"], key=lambda row: row["cost_usd"])["day"]
    bars = page.locator(".plot .amount")
    heights = bars.evaluate_all("all => all.map((one) => one.getBoundingClientRect().height)")
    bars.nth(heights.index(max(heights))).click()
    page.wait_for_url("**/explore?*")
    asked = ["--since", since, "--where", f"day={day}", "--sort", "cost"]
    sessions = demo.json("sessions", *asked)["rows"]
    assert costs(page.locator("[data-sorts]")) == [cents(row["cost_usd"]) for row in sessions]

    page.locator("[data-sorts] tbody td.cost").first.click()
    page.wait_for_url(f"**/session?id={sessions[0]['session']}&*")
    whole = demo.json("session", sessions[0]["session"])
    assert dollars(headline(page, "Cost").inner_text()) == cents(whole["totals"]["cost_usd"])
    assert headline(page, "Context").inner_text() == f"{whole['context']['tokens']:,}"
    settled(page)
    items = demo.json("context", sessions[0]["session"])["items"]
    assert costs(page.locator(".composition"))[:3] == [cents(one["cost_usd"]) for one in items[:3]]
    expect(page.locator(".legend").first).to_contain_text("Rebuild")
    prompts = demo.json("prompts", sessions[0]["session"], "--top", 15, "--text")["rows"]
    assert costs(page.locator("[data-sorts]")) == [cents(row["cost_usd"]) for row in prompts]

    page.locator("[data-sorts] tbody a").first.click()
    expect(page.locator("h1")).to_have_text(prompts[0]["text"])
    requests = demo.json("prompts", prompts[0]["prompt"])["requests"]
    responses = page.locator("section", has=page.get_by_role("heading", name="Responses"))
    assert costs(responses) == [cents(one["cost_usd"]) for one in requests]
    largest = max(result["bytes"] for one in requests for result in one["tool_results"])
    expect(page.locator("section").last.locator("tbody tr").first).to_contain_text(f"{largest:,}")

    page.go_back()
    page.go_back()
    page.reload()
    expect(page.locator(".chip")).to_contain_text(day)


def test_explore_groups_filters_searches_sorts_and_saves(demo, visit):
    page = visit("/explore")
    table = page.locator("[data-sorts]")
    page.get_by_label("Group by").select_option("model")
    page.get_by_label("Add a filter").fill("project=shop")
    settled(page).get_by_label("Add a filter").press("Enter")
    settled(page).locator("[data-sorts] th", has_text="Responses").click()
    asked = ["usage", "--by", "model", "--project", "shop", "--sort", "responses"]
    rows = demo.json(*asked)["rows"]
    settled(page)
    assert costs(table) == [cents(row["cost_usd"]) for row in rows] and len(rows) > 1
    expect(table.locator("th[aria-sort=descending]")).to_have_text("Responses")
    with page.expect_download() as saved:
        page.get_by_text("Download CSV").click()
    assert saved.value.path().read_text() == demo.run(*asked, "--format", "csv").stdout

    table.locator("th", has_text="Responses").click()
    expect(table.locator("th[aria-sort=ascending]")).to_have_text("Responses")
    assert costs(table) == [cents(row["cost_usd"]) for row in reversed(rows)]

    page.get_by_label("Search").press_sequentially("HAIKU")
    expect(table.locator("tbody tr")).to_have_count(1)
    [haiku] = (row["cost_usd"] for row in rows if "haiku" in row["model"])
    assert dollars(table.locator("tfoot .cost").inner_text()) == cents(haiku)
    expect(page.get_by_label("Search")).to_be_focused()
    page.reload()
    expect(table.locator("tbody tr")).to_have_count(1)
    page.go_back()
    expect(table.locator("tbody tr")).to_have_count(len(rows))
    expect(page.get_by_label("Search")).to_have_value("")


def test_advice_levers_and_limits(demo, visit):
    since = month_ago()
    page = visit(f"/?since={since}")
    advice = demo.json("advise", "--since", since)["advice"]
    assert dollars(page.locator(".stake").first.inner_text()) == cents(advice[0]["saving_usd"])
    page.get_by_text("All advice").click()
    page.wait_for_url("**/advice?*")
    stakes = settled(page).locator(".stake").all_inner_texts()
    assert list(map(dollars, stakes)) == [cents(one["saving_usd"]) for one in advice]
    page.get_by_label("Compact at").select_option("150k")
    settled(page).get_by_label("Use the model").select_option("claude-sonnet-4-6")
    levers = ["--compact-at", "150k", "--model", "all=claude-sonnet-4-6"]
    replayed = demo.json("whatif", "--since", since, *levers)["replayed_usd"]
    expect(settled(page).locator(".levers + .part")).to_contain_text(f"~${replayed:,.2f}")
    page.locator(".levers + .part").get_by_role("link", name="Next").click()
    expect(page.locator(".levers + .part")).to_contain_text("Rows 6 to 10 of")

    page.locator("#menu").get_by_text("Limits").click()
    page.wait_for_url("**/limits*")
    windows = {one["limit"]: one for one in demo.json("limits")["windows"]}
    used = [f"{windows[name]['used_percentage']:.0f}%" for name in ("five_hour", "seven_day")]
    assert settled(page).locator(".gauge strong").all_inner_texts() == used
    expect(page.locator(".notes", has_text="Shares are of")).to_contain_text("list price")
    page.get_by_role("link", name="7-day").first.click()
    expect(page.locator(".gauge")).to_have_count(1)
    top = windows["seven_day"]["sessions"][0]
    assert costs(page.locator(".pair"))[0] == cents(top["cost_usd"])


def test_a_sessions_prompts_sort_by_what_their_subagents_cost(demo, visit):
    session = demo.json("sessions", "--top", "1")["rows"][0]["session"]
    page = visit(f"/session?id={session}")
    page.get_by_role("button", name="Subagent cost").click()
    page.wait_for_url("**sort=subagents*")
    expect(page.locator("[data-sorts] th[aria-sort]")).to_have_text("Subagent cost")


@pytest.mark.parametrize(
    ("width", "theme", "is_thorough"),
    [
        (PHONE, "dark", False),
        pytest.param(PHONE, "dark", True, marks=pytest.mark.long),
        pytest.param(DESKTOP, "light", True, marks=pytest.mark.long),
    ],
)
def test_every_screen_fits_and_is_accessible_in_both_themes(demo, visit, width, theme, is_thorough):
    one = demo.json("prompts", "--top", 1)["rows"][0]["prompt"]
    page = visit("/", width, theme)
    paths = ["/", "/explore?by=model&where=project=shop", "/session", f"/prompt?id={one}"]
    for path in [*paths, "/advice?compact_at=150k", "/limits"]:
        page.goto(page.site.origin + path)
        assert not browser.scrolls_sideways(settled(page)), path
        assert browser.cut_cells(page) == [], path
        if is_thorough or path == paths[1]:  # axe is slow, and Explore has every kind of control
            assert browser.accessibility_faults(page) == [], path
        page.locator("#theme").click()  # the next screen is in the other theme


def test_a_screen_that_is_printed_from_a_phone_has_its_headings_on_every_sheet(demo, visit):
    page = visit("/explore?by=prompt", PHONE, "dark")
    sheets = [one for one in browser.printed_sheets(page) if one.count("$") > 9]
    assert len(sheets) > 1 and all("Responses" in one and "Output" in one for one in sheets)


@pytest.mark.long
def test_the_keyboard_alone_reaches_a_prompt(demo, visit):
    page = visit("/")
    for target, then in [
        (".plot", "explore"),
        ("[data-sorts] tbody a", "session"),
        ("[data-sorts] tbody a", "prompt"),
    ]:
        settled(page)
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("(target) => document.activeElement.matches(target)", target):
                break
        page.keyboard.press("Enter")
        page.wait_for_url(f"**/{then}?*")
    expect(headline(page, "Cost")).to_contain_text("$")


def test_the_file_that_the_browser_is_given_gets_in(world, visit, tabs):
    page = visit("/")
    (file := world.root / "open.html").write_text(forwarding_page(page.site.address))
    page.goto("about:blank")
    page.context.clear_cookies()
    page.goto(file.as_uri(), wait_until="commit")
    expect(page.locator("h1")).to_have_text("Overview")
    assert page.reload().status == 200 and page.url == f"{page.site.origin}/"
    tabs.complaints.remove(file.as_uri())


@posix_only
def test_a_page_follows_new_responses_and_keeps_the_readers_place(world, tabs):
    def write(number, output):
        name = f"m{number}-{output}"
        world.append(reply(name, ago(days=number % 3), o=output, gitBranch=f"branch-{number}"))

    with serving(world) as site:
        page = tabs.open(f"{site.origin}/explore?by=branch&token={site.token}")
        expect(page.locator("h2")).to_have_text("No responses yet")
        for number in range(1, 61):
            write(number, 1000 * number)
        expect(page.locator("[data-sorts] tbody tr")).to_have_count(60)

        page.locator(".chart summary").click()
        page.get_by_label("Add a filter").fill("half typed")
        select = "(one) => getSelection().selectAllChildren(one)"
        page.get_by_text("branch-20", exact=True).evaluate(select)
        page.get_by_label("Then by").evaluate("(one) => one.focus()")
        page.evaluate("scrollTo(0, 100)")
        write(20, 1_000_000)  # the selected row goes to the top
        expect(page.locator("[data-sorts] tbody tr").first).to_contain_text("$15.30")
        assert page.evaluate("[scrollY, String(getSelection())]") == [100, "branch-20"]
        expect(page.get_by_label("Then by")).to_be_focused()
        expect(page.get_by_label("Add a filter")).to_have_value("half typed")
        expect(page.locator(".chart details")).to_have_attribute("open", "")

        assert tabs.complaints == []
        said = page.locator("#trouble p:visible")
        site.process.send_signal(signal.SIGSTOP)
        try:
            expect(said).to_contain_text("The server is not answering")
        finally:
            site.process.send_signal(signal.SIGCONT)
        expect(said).to_have_count(0)
        site.stop()
        expect(said).to_contain_text("The server has stopped")
        expect(page.locator("[data-sorts] tbody tr")).to_have_count(60)
        tabs.close()
        tabs.complaints.clear()  # the browser logs each request that found no server


def test_names_stay_text_and_doubtful_figures_are_marked(world, visit):
    place = {"gitBranch": HOSTILE, "cwd": f"/work/{HOSTILE}", "session": f"a/b?{HOSTILE}"}
    world.write(
        prompt(HOSTILE, ago(hours=3), promptId="p1", **place),
        reply("a", ago(hours=2), i=9, o=1000, stop=None, **place),
        reply("b", ago(hours=1), i=9, o=5, model=HOSTILE, **place),
    )
    page = visit("/")
    expect(headline(page, "Cost")).to_contain_text("≥$0.015")
    expect(page.locator(".breakdown")).to_contain_text("unpriced")
    expect(page.locator(".plot .inexact")).to_have_count(1)
    page.locator(".titled tbody a").first.click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    page.locator(".screen-head a").last.click()
    expect(page.locator(".chip")).to_contain_text(HOSTILE)
    page.locator("#menu").get_by_text("Session").click()
    expect(page.locator("[data-sorts] tbody a")).to_have_text(HOSTILE)
    assert page.locator("img").count() == 0

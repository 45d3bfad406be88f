"""The site's screens in real Chromium, against the command line's figures."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support import browser
from tests.support.browser import DESKTOP, PHONE, needs_chromium
from tests.support.lines import prompt, reply
from tests.support.site import serving
from tests.support.world import World
from tokenbook.demo.history import write_history
from tokenbook.engine.book.workspace import now_ms
from tokenbook.frontends.web.guards import forwarding_page

pytestmark = needs_chromium
chromium, tabs = browser.chromium, browser.tabs
expect.set_options(timeout=30_000)

HOSTILE = "<img src=x onerror=alert(1)>\"'{0}&amp;"
# The start of 30d moves with the clock, and could pass a response between two questions.
SINCE = f"{datetime.now(UTC) - timedelta(days=30):%Y-%m-%d}"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    user = World(tmp_path_factory.mktemp("demo").resolve())
    write_history(str(user.claude), str(user.data), now_ms())
    with serving(user) as site:
        site.get("/api/daily")  # it waits for the first sync
        yield user, site


def ago(**length):
    return (datetime.now(UTC) - timedelta(**length)).isoformat()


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


def test_from_the_total_to_one_prompt_in_three_clicks(demo, tabs):
    user, site = demo
    page = tabs.open(site.address)
    assert page.url == f"{site.origin}/"
    expect(page.locator(".segments [aria-current]")).to_have_text("30 days")
    page.goto(f"{site.origin}/?since={SINCE}")
    month = user.json("daily", "--since", SINCE)
    assert dollars(headline(page, "Cost").inner_text()) == cents(month["totals"]["cost_usd"])
    assert headline(page, "Responses").inner_text() == f"{month['totals']['responses']:,}"

    day = max(month["rows"], key=lambda row: row["cost_usd"])["day"]
    bars = page.locator(".plot .amount")
    heights = bars.evaluate_all("all => all.map((one) => one.getBoundingClientRect().height)")
    bars.nth(heights.index(max(heights))).click()
    page.wait_for_url("**/explore?*")
    asked = ["--since", SINCE, "--where", f"day={day}", "--sort", "cost"]
    sessions = user.json("sessions", *asked)["rows"]
    assert costs(page.locator("[data-sorts]")) == [cents(row["cost_usd"]) for row in sessions]

    page.locator("[data-sorts] tbody td.cost").first.click()
    page.wait_for_url(f"**/session?id={sessions[0]['session']}")
    whole = user.json("session", sessions[0]["session"])
    assert dollars(headline(page, "Cost").inner_text()) == cents(whole["totals"]["cost_usd"])
    assert headline(page, "Context").inner_text() == f"{whole['context']['tokens']:,}"
    settled(page)
    items = user.json("context", sessions[0]["session"])["items"]
    assert costs(page.locator(".composition"))[:3] == [cents(one["cost_usd"]) for one in items[:3]]
    expect(page.locator(".legend").first).to_contain_text("Rebuild")
    prompts = user.json("prompts", sessions[0]["session"], "--top", 15, "--text")["rows"]
    assert costs(page.locator("[data-sorts]")) == [cents(row["cost_usd"]) for row in prompts]

    page.locator("[data-sorts] tbody a").first.click()
    expect(page.locator("h1")).to_have_text(prompts[0]["text"])
    requests = user.json("prompts", prompts[0]["prompt"])["requests"]
    responses = page.locator("section", has=page.get_by_role("heading", name="Responses"))
    assert costs(responses) == [cents(one["cost_usd"]) for one in requests]
    largest = max(result["bytes"] for one in requests for result in one["tool_results"])
    expect(page.locator("section").last.locator("tbody tr").first).to_contain_text(f"{largest:,}")

    page.go_back()
    page.go_back()
    page.reload()
    expect(page.locator(".chip")).to_contain_text(day)


def test_explore_groups_filters_searches_sorts_and_saves(demo, tabs):
    user, site = demo
    page = tabs.open(f"{site.origin}/explore?token={site.token}")
    table = page.locator("[data-sorts]")
    page.get_by_label("Group by").select_option("model")
    page.get_by_label("Add a filter").fill("project=shop")
    settled(page).get_by_label("Add a filter").press("Enter")
    settled(page).locator("[data-sorts] th", has_text="Responses").click()
    asked = ["usage", "--by", "model", "--project", "shop", "--sort", "responses"]
    rows = user.json(*asked)["rows"]
    settled(page)
    assert costs(table) == [cents(row["cost_usd"]) for row in rows] and len(rows) > 1
    expect(table.locator("th[aria-sort=descending]")).to_have_text("Responses")
    with page.expect_download() as saved:
        page.get_by_text("Download CSV").click()
    assert saved.value.path().read_text() == user.run(*asked, "--format", "csv").stdout

    page.get_by_label("Search").fill("HAIKU")
    expect(table.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_label("Search")).to_be_focused()
    page.reload()
    expect(table.locator("tbody tr")).to_have_count(1)
    page.go_back()
    expect(table.locator("tbody tr")).to_have_count(len(rows))
    expect(page.get_by_label("Search")).to_have_value("")


def test_advice_levers_and_limits(demo, tabs):
    user, site = demo
    page = settled(tabs.open(f"{site.address}&since={SINCE}"))
    advice = user.json("advise", "--since", SINCE)["advice"]
    assert dollars(page.locator(".stake").first.inner_text()) == cents(advice[0]["saving_usd"])
    page.get_by_text("All advice").click()
    page.wait_for_url("**/advice?*")
    stakes = settled(page).locator(".stake").all_inner_texts()
    assert list(map(dollars, stakes)) == [cents(one["saving_usd"]) for one in advice]
    page.get_by_label("Compact at").select_option("150k")
    settled(page).get_by_label("Use the model").select_option("claude-sonnet-4-6")
    levers = ["--compact-at", "150k", "--model", "all=claude-sonnet-4-6"]
    replayed = user.json("whatif", "--since", SINCE, *levers)["replayed_usd"]
    expect(settled(page).locator(".levers + .part")).to_contain_text(f"~${replayed:,.2f}")

    page.locator("#menu").get_by_text("Limits").click()
    page.wait_for_url("**/limits*")
    windows = {one["limit"]: one for one in user.json("limits")["windows"]}
    used = [f"{windows[name]['used_percentage']:.0f}%" for name in ("five_hour", "seven_day")]
    assert settled(page).locator(".gauge strong").all_inner_texts() == used
    expect(page.locator(".notes")).to_contain_text("list price")
    page.get_by_role("link", name="7-day").first.click()
    expect(page.locator(".gauge")).to_have_count(1)
    top = windows["seven_day"]["sessions"][0]
    assert costs(page.locator(".pair"))[0] == cents(top["cost_usd"])


def test_a_sessions_prompts_sort_by_what_their_subagents_cost(demo, tabs):
    user, site = demo
    page = tabs.open(site.address)
    session = user.json("sessions", "--top", "1")["rows"][0]["session"]
    page.goto(f"{site.origin}/session?id={session}")
    page.get_by_role("button", name="Subagent cost").click()
    page.wait_for_url("**sort=subagents*")
    expect(page.locator("[data-sorts] th[aria-sort]")).to_have_text("Subagent cost")


@pytest.mark.parametrize(("width", "theme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_every_screen_fits_and_is_accessible_in_both_themes(demo, tabs, width, theme):
    user, site = demo
    one = user.json("prompts", "--top", 1)["rows"][0]["prompt"]
    page = tabs.open(site.address, width, theme)
    paths = ["/", "/explore?by=model&where=agent=main", "/session", f"/prompt?id={one}"]
    for path in [*paths, "/advice?compact_at=150k", "/limits"]:
        page.goto(site.origin + path)
        assert not browser.scrolls_sideways(settled(page)), path
        assert browser.accessibility_faults(page) == [], path
        page.locator("#theme").click()  # the next screen is in the other theme


def test_the_keyboard_alone_reaches_a_prompt(demo, tabs):
    page = settled(tabs.open(demo[1].address))
    for target, then in [
        (".plot", "explore"),
        ("[data-sorts] tbody a", "session"),
        ("[data-sorts] tbody a", "prompt"),
    ]:
        settled(page)
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("(target) => document.activeElement.matches(target)", target):
                break
        page.keyboard.press("Enter")
        page.wait_for_url(f"**/{then}?*")
    expect(headline(page, "Cost")).to_contain_text("$")


def test_on_a_phone_a_finger_scrolls_past_the_chart_and_every_column_can_be_read(demo, tabs):
    page = settled(tabs.open(demo[1].address, PHONE, has_touch=True, is_mobile=True))
    assert browser.swipe_up(page, page.locator(".plot")) > 100
    is_uncovered = """(cell) => {
        cell.scrollIntoView({block: "center", inline: "start", behavior: "instant"});
        const { left, right, top } = cell.getBoundingClientRect();
        return [left + 2, right - 2].every((x) => document.elementFromPoint(x, top + 2) === cell);
    }"""
    assert page.locator(".titled tbody td").nth(2).evaluate(is_uncovered)


def test_the_file_that_the_browser_is_given_gets_in(demo, tabs, world):
    (file := world.root / "open.html").write_text(forwarding_page(demo[1].address))
    page = tabs.open(demo[1].origin + f"/assets/site.css?token={demo[1].token}")
    page.context.clear_cookies()
    page.goto(file.as_uri(), wait_until="commit")
    expect(page.locator("h1")).to_have_text("Overview")
    assert page.reload().status == 200 and page.url == f"{demo[1].origin}/"
    tabs.complaints.remove(file.as_uri())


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
        site.stop()
        expect(page.get_by_role("alert")).to_contain_text(
            "The server has stopped", use_inner_text=True
        )
        expect(page.locator("[data-sorts] tbody tr")).to_have_count(60)
        page.close()
        tabs.complaints.clear()  # the browser logs each request that found no server


def test_names_stay_text_and_doubtful_figures_are_marked(world, tabs):
    place = {"gitBranch": HOSTILE, "cwd": f"/work/{HOSTILE}", "session": f"a/b?{HOSTILE}"}
    world.write(
        prompt(HOSTILE, ago(hours=3), promptId="p1", **place),
        reply("a", ago(hours=2), i=9, o=1000, stop=None, **place),
        reply("b", ago(hours=1), i=9, o=5, model=HOSTILE, **place),
    )
    with serving(world) as site:
        page = settled(tabs.open(site.address))
        expect(headline(page, "Cost")).to_contain_text("≥$0.015")
        expect(page.locator(".breakdown")).to_contain_text("unpriced")
        expect(page.locator(".plot .inexact")).to_have_count(1)
        page.locator(".titled tbody a").first.click()
        page.locator("[data-sorts] tbody a").first.click()
        expect(page.locator("h1")).to_have_text(HOSTILE)
        page.locator(".screen-head a").last.click()
        expect(page.locator(".chip")).to_contain_text(HOSTILE)
        assert page.locator("img").count() == 0
        page.close()

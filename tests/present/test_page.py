"""The saved pages, in a real browser."""

# ruff: noqa: F811

import re

import pytest

from tests.support.browser import (  # noqa: F401
    DESKTOP,
    PHONE,
    accessibility_faults,
    chromium,
    cut_cells,
    needs_chromium,
    printed_sheets,
    scrolls_sideways,
    swipe_up,
    tabs,
)
from tests.support.lines import boundary, reply

pytestmark = needs_chromium

DAY = 86_400
DOCUMENTS = ["report", "export", "trial"]
LONG = "a-very-long-project-name-that-goes-on-and-on-and-on-until-"
HOSTILE = "</script><script>console.log(1)</script><b>x<img src=x>{}&amp;\"'"
WHITE = "rgb(255, 255, 255)"


def saved(world, *command):
    path = world.root / f"{command[0]}.html"
    world.run(*command, "-o", path)
    return path.as_uri()


def saved_trial(world, arm="b"):
    arm = '"' + arm.replace('"', '""') + '"'
    rows = [
        f"{n},{name},1,{n + k},{n * k},true" for n in (1, 2, 5) for name, k in (("a", 2), (arm, 1))
    ]
    header = "task,arm,repeat,output_tokens,cost_usd,passed"
    (world.root / "r.csv").write_text("\n".join([header, *rows]))
    return saved(world, "trial", "report", world.root / "r.csv")


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.fixture
def documents(world, made):
    """Made once, in the scratch home of the first test that asks."""
    made.update({} if made else make_documents(world))
    return made


def make_documents(world):
    """Fifty projects, and a session of seventy responses with a rebuild and a compaction."""
    for n in range(50):
        folder = f"/work/{LONG}{n}" if n < 2 else f"/work/project-{n}"
        response = reply(n, -n * DAY, o=1_234_567 - n, r=98_765_432, session=f"p{n}", cwd=folder)
        world.write(response, name=f"p{n}.jsonl")
    world.write(
        *(reply(f"a{n}", 10 * n, o=100, w=1000, r=50_000 + 1000 * n) for n in range(20)),
        reply("cold", 7390, o=100, w=71_000),
        boundary(7395, trigger="auto", preTokens=71_000),
        *(reply(f"b{n}", 7400 + 10 * n, o=100, w=1000, r=1000 * n) for n in range(49)),
    )
    return {
        "report": saved(world, "report"),
        "export": saved(world, "export", "s1"),
        "trial": saved_trial(world),
    }


def chart(page, title):
    return page.locator(f"figure:has(figcaption strong:text('{title}'))").first


def background(page):
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


def read_points(page, figure, count):
    figure.locator(".plot").focus()
    told = []
    for key in ["Home", *["ArrowRight"] * (count - 1)]:
        page.keyboard.press(key)
        told.append(" ".join(page.inner_text(".tip").split()))
    return told


@pytest.mark.parametrize(
    ("document", "width", "theme"),
    [
        ("report", PHONE, "dark"),
        ("export", DESKTOP, "light"),
        pytest.param("report", DESKTOP, "light", marks=pytest.mark.long),
        pytest.param("export", PHONE, "dark", marks=pytest.mark.long),
        pytest.param("trial", PHONE, "dark", marks=pytest.mark.long),
        ("trial", DESKTOP, "light"),
    ],
)
def test_a_page_fits_and_is_accessible(tabs, documents, document, width, theme):
    page = tabs.open(documents[document], width, theme)
    assert page.get_attribute("html", "data-theme") == theme
    assert not scrolls_sideways(page)
    assert page.locator(".findings").first.bounding_box()["y"] < 450
    assert accessibility_faults(page) == []
    for other in (width, 320, 700, 1024):
        page.set_viewport_size({"width": other, "height": 900})
        page.evaluate("new Promise(requestAnimationFrame)")
        assert cut_cells(page) == [] and not scrolls_sideways(page), other


@pytest.mark.parametrize("document", DOCUMENTS)
def test_a_page_prints_light_with_every_row_and_column(tabs, documents, document):
    page = tabs.open(documents[document], theme="dark")
    rows = page.locator(".blocks > .table tr").all_text_contents()
    sheets = [re.sub(r"\s", "", one) for one in printed_sheets(page)]
    printed = "".join(sheets)
    assert len(rows) >= {"report": 51, "export": 71, "trial": 6}[document]
    assert [row for row in rows if re.sub(r"\s", "", row) not in printed] == []
    if document != "trial":  # its last table goes on over a sheet's end
        table = page.locator("#projects table, #interaction-timeline table")
        heading, *body = (re.sub(r"\s", "", one) for one in table.locator("tr").all_text_contents())
        own = [sheet for sheet in sheets if any(row in sheet for row in body)]
        assert len(own) > 1 and all(heading in sheet for sheet in own)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 900})  # A4, less the margins
    assert background(page) == WHITE
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(23, 28, 43)"
    assert not scrolls_sideways(page)


def test_a_touch_scrolls_past_a_chart(tabs, documents):
    page = tabs.open(documents["export"], PHONE, has_touch=True, is_mobile=True)
    plot = page.locator(".plot").first
    plot.tap()
    assert page.is_visible(".tip")
    assert swipe_up(page, plot) > 100


def test_a_report_allows_only_its_own_assets_and_says_what_its_lists_leave_out(tabs, documents):
    page = tabs.open(documents["report"], PHONE)
    policy = page.get_attribute("meta[http-equiv]", "content")
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert page.locator("[style], [onclick]").count() == 0
    cut = "Not listed: 41 more sessions. To see every session, run: tokenbook sessions"
    assert cut in page.inner_text("#cost-optimization-analysis")
    names = page.locator("#projects .name.long")
    assert sorted(names.all_inner_texts()) == [f"{LONG}0", f"{LONG}1"]
    assert names.evaluate_all("all => all.every((one) => one.scrollWidth <= one.clientWidth)")


def test_the_keyboard_chooses_a_theme_that_is_remembered_and_uses_the_contents(tabs, documents):
    page = tabs.open(documents["export"])
    light = background(page)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.reload()
    assert background(page) != light and page.get_attribute("#theme", "aria-pressed") == "true"
    assert page.locator(".contents a").all_inner_texts() == page.locator("h2").all_inner_texts()
    page.locator(".contents a", has_text="Cache Statistics").press("Enter")
    assert 0 <= page.locator("h2:text('Cache Statistics')").bounding_box()["y"] < 50


def test_a_sessions_chart_shows_its_pause_rebuild_and_compaction(tabs, documents):
    page = tabs.open(documents["export"])
    context = chart(page, "Context")
    assert context.locator("text.idle").all_text_contents() == ["2h 00m"]
    assert context.locator("text.compaction").count() == 1
    *_, cold, compacted = read_points(page, context, 22)
    # 70,000 tokens written at $3.75 a million, and not read at $0.30.
    assert cold.startswith("14:03 Tokens 71,000 After a pause of 2h 00m. Rebuild")
    assert "$0.2415" in cold and "Compaction" in compacted


def test_days_stand_on_a_calendar(world, tabs):
    world.write(*(reply(n, -n * DAY, o=100_000 * (n + 1)) for n in (28, 1, 0)))
    days = chart(tabs.open(saved(world, "report")), "Cost by day")
    first, second, third = (bar.bounding_box()["x"] for bar in days.locator(".amount").all())
    assert (second - first) / (third - second) == pytest.approx(27, rel=0.02)
    ticks = days.locator(".tick").all_text_contents()
    assert ticks == ["Nov 22", "Nov 29", "Dec 06", "Dec 13", "Dec 20"]
    assert "Highest: $43.50 (2026-11-22)" in days.inner_text()


def test_lower_bounds_and_tiny_amounts_read_as_in_tables(world, tabs):
    world.write(reply("a", 1, i=100), reply("b", 2, i=100, stop=None))
    page = tabs.open(saved(world, "export"))
    cost = chart(page, "Cost so far")
    assert read_points(page, cost, 2)[1] == "12:00 Cost ≥$0.0006"
    assert cost.locator(".value").all_text_contents()[:2] == ["$0.0000", "$0.0002"]
    assert "At least" in cost.locator(".legend").inner_text()


def test_durations_sort_by_length(world, tabs):
    times = [0, 1800, 1828, 3028, 3035, 17_435]
    world.write(
        *(
            reply(n, at, w=50_000, model=f"claude-sonnet-4-{5 + n % 2}")
            for n, at in enumerate(times)
        )
    )
    table = tabs.open(saved(world, "export")).locator("table:has(button:text-is('Pause'))")
    column = table.locator("thead tr > *").all_inner_texts().index("Pause") + 1
    longest_first = ["4h 00m", "30m", "20m", "28s", "7s"]
    for expected in (longest_first, longest_first[::-1]):
        table.get_by_role("button", name="Pause").press("Enter")
        assert table.locator(f"tbody td:nth-child({column})").all_inner_texts() == expected


@pytest.mark.parametrize("document", DOCUMENTS)
def test_names_stay_text(world, tabs, document):
    project = "<b>x<img src=x>{}&amp;"
    world.write(reply(i=1000, cwd=f"/{project}", gitBranch=HOSTILE), reply("b", i=1, model=HOSTILE))
    is_trial = document == "trial"
    page = tabs.open(saved_trial(world, HOSTILE) if is_trial else saved(world, document))
    assert HOSTILE in page.inner_text("main")
    assert is_trial or project in page.inner_text("main")
    assert page.locator("img, body script").count() == 0


def test_a_trials_intervals_are_drawn(tabs, documents):
    figure = tabs.open(documents["trial"]).locator(".intervals")
    assert figure.locator("line.interval").count() == 2
    cost = figure.locator("li", has_text="Cost")
    assert "-50%" in cost.inner_text()
    assert cost.locator("circle").bounding_box()["x"] < cost.locator(".zero").bounding_box()["x"]

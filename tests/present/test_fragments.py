"""The blocks that the site is made of: with links, and replaced in place."""

# ruff: noqa: F811

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.browser import (  # noqa: F401
    DESKTOP,
    PHONE,
    accessibility_faults,
    chromium,
    needs_chromium,
    scrolls_sideways,
    tabs,
)
from tokenbook.present import blocks, cells
from tokenbook.present.cells import ESTIMATE, LOWER_BOUND, usd
from tokenbook.present.media import drawn
from tokenbook.present.page.fragment import html_fragment
from tokenbook.present.page.page import shell

SNIPPET = '{\n  "a": "<b>&amp;"\n}'
DAYS = [cells.name(day, key="day") for day in ("2026-03-01", "2026-03-02", "2026-03-09")]
STACKED = blocks.Stacked(
    "Cost by model",
    "day",
    DAYS,
    [
        blocks.Series(cells.name("big", key="model"), [usd(3), usd(1, LOWER_BOUND), usd(None)]),
        blocks.Series(cells.name("small", key="model"), [usd(1), None, None]),
    ],
    [usd(4), usd(1, LOWER_BOUND), usd(None)],
)
SCREEN = [
    blocks.Title("Overview"),
    blocks.Headlines(
        [
            blocks.Headline("Cost", usd(5), cells.change(0.25), "on the week before", False),
            blocks.Headline("Hit rate", cells.share(0.9), cells.change(0.02), is_rise_good=True),
        ]
    ),
    STACKED,
    blocks.Gauge("Five hours", cells.share(0.75), "Resets at 14:00.", elapsed=0.5),
    blocks.Gauge("Seven days", cells.share(None)),
    blocks.Composition(
        "What filled the context",
        [
            blocks.ContextPart("Start-up", cells.tokens(30_000), usd(1, ESTIMATE)),
            blocks.ContextPart("Tool results", cells.tokens(10_000), usd(3, ESTIMATE)),
        ],
    ),
    blocks.AdviceCard("Use a smaller model", usd(2, ESTIMATE), "a month", snippet=SNIPPET),
]


def address(link):
    return f"#{link.key}={link.value}"


@pytest.fixture
def show(tabs, tmp_path):
    def opened(shown, *how, **options):
        path = tmp_path / "screen.html"
        path.write_text(shell("Screen", html_fragment(shown, address)), encoding="utf-8")
        return tabs.open(path.as_uri(), *how, **options)

    return opened


@needs_chromium
@pytest.mark.parametrize(
    ("width", "theme"), [pytest.param(PHONE, "light", marks=pytest.mark.long), (DESKTOP, "dark")]
)
def test_a_screen_is_drawn_to_scale_and_is_accessible(show, width, theme):
    page = show(SCREEN, width, theme)
    assert accessibility_faults(page) == [] and not scrolls_sideways(page)

    def sizes(selector, side):
        return [one.get_attribute(side) for one in page.locator(selector).all()]

    assert sizes(".amount", "height") == ["75%", "25%", "25%"]
    assert sizes(".strip rect", "width") == ["75%", "25%", "25%", "75%"]
    assert sizes(".gauge rect:not(.rail)", "width") == ["75%", "0%"]
    assert page.locator(".sign").all_text_contents() == ["≥", "?"]
    assert page.locator(".gauge .used").all_inner_texts() == ["75% used", "unknown"]
    assert (page.inner_text(".change.bad"), page.inner_text(".change.good")) == ("+25%", "+2%")


@needs_chromium
def test_bars_and_the_legend_are_links_for_pointer_and_keyboard(show):
    page = show(SCREEN)
    page.locator(".amount").first.click()
    assert page.evaluate("location.hash") == "#day=2026-03-01"
    page.locator(".plot").press("Home")
    page.keyboard.press("ArrowRight")
    assert page.inner_text(".tip").split() == ["2026-03-02", "big", "≥$1.00", "Total", "≥$1.00"]
    page.keyboard.press("Enter")
    assert page.evaluate("location.hash") == "#day=2026-03-02"
    page.locator(".legend").get_by_role("link", name="small").click()
    assert page.evaluate("location.hash") == "#model=small"


@needs_chromium
def test_a_snippet_is_copied_as_it_was_given(show):
    page = show(SCREEN, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").press("Enter")
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == SNIPPET


@needs_chromium
def test_a_replaced_table_keeps_its_order_with_the_unknown_last(show):
    def costs(**named):
        columns = [list(named), list(map(usd, named.values()))]
        return [blocks.Table(list(map(blocks.Column, ("Name", "Cost"), columns)))]

    page = show(costs(a=9, b=None, c=10))
    page.get_by_role("button", name="Cost").click()
    names = page.locator("tbody .key")
    assert names.all_inner_texts() == ["c", "a", "b"]
    later = str(html_fragment(costs(a=9, b=None, c=10, d=100)))
    page.evaluate("html => { document.querySelector('main').innerHTML = html }", later)
    assert names.all_inner_texts() == ["d", "c", "a", "b"]
    page.get_by_role("button", name="Cost").click()
    assert names.all_inner_texts() == ["a", "c", "d", "b"]


def test_a_chart_of_20_000_points_stays_small_and_keeps_its_peak():
    start = datetime(2026, 3, 1, tzinfo=UTC)
    times = [start + timedelta(seconds=10 * n) for n in range(20_000)]
    values = [987_654 if n == 12_345 else n % 100 for n in range(20_000)]
    labels = [f"{one:%H:%M}" for one in times]
    html = html_fragment([blocks.Chart("T", labels, values, "tokens", "#000000", "n", times=times)])
    assert len(html) < 100_000 and ">987,654</td>" in html


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_other_media_give_the_same_figures(form):
    text = drawn(SCREEN, form).replace("\\", "")
    for expected in (
        "+25% on the week before",
        "75% used",
        "30,000",
        "~$2.00 a month",
        '"a": "<b>',
    ):
        assert expected in text


def test_a_stacks_amounts_share_their_decimals():
    series = [blocks.Series("a", [usd(3)]), blocks.Series("b", [usd(0.0122)])]
    text = drawn([blocks.Stacked("Cost", "day", DAYS[:1], series)], "markdown")
    assert "| 2026-03-01 | $3.00 | $0.01 |" in text


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_amounts_that_are_read_together_share_their_decimals(form):
    yen = cells.money(97.4, "JPY")
    facts = blocks.Facts([("Cost", usd(1.07), ""), ("Subagents", usd(0.6497), yen)])
    small = cells.say("From {} to {}, or {}.", usd(0.5), usd(0.0122), usd(0.25, decimals=2))
    large = cells.say("From {} to {}.", usd(12), cells.say("{} or {}", usd(0.5), usd(0.001)))
    before = cells.say("{} before", usd(0.3333))
    headlines = blocks.Headlines([blocks.Headline("Cost", usd(2.5), remark=before)])
    text = drawn([facts, headlines, blocks.Notes([small, large])], form).replace("&lt;", "<")
    assert "$2.50" in text and "$0.33 before" in text
    assert "$1.07" in text and "$0.65" in text and "¥97" in text and "¥97.4" not in text
    assert "From $0.5000 to $0.0122, or $0.25." in text
    assert "From $12.00 to $0.50 or <$0.01." in text

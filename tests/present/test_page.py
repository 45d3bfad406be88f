"""The HTML page, in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.lines import reply

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on PATH"
)


@pytest.fixture
def visit(world):
    """Opens what a command writes. The page may log nothing, and request nothing."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on(
            "request",
            lambda sent: (
                sent.url.startswith(("file:", "data:", "blob:")) or complaints.append(sent.url)
            ),
        )

        def open_page(*command):
            path = world.root / "page.html"
            world.run(*command, "-o", path)
            page.goto(path.as_uri())
            return page

        yield open_page
        assert complaints == []


@pytest.mark.parametrize(("command", "charts"), [("report", 6), ("export", 9)])
def test_every_chart_is_drawn_in_both_themes(visit, command, charts):
    page = visit("demo", command)
    backgrounds = set()
    for _ in range(2):
        assert page.locator(".plot:has(.bars path, .js-line, .hm image)").count() == charts
        assert page.locator(".plot").count() == charts
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        page.click("#theme")
    assert len(backgrounds) == 2


def test_charts_answer_the_pointer_and_tables_sort_by_number(world, visit):
    for name, output in (("a", 9), ("b", 1_000_000), ("c", 80)):
        world.write(
            reply(name, o=output, i=100 - output % 99, session=name, cwd=f"/{name}"),
            name=f"{name}.jsonl",
        )
    page = visit("report")
    page.locator(".chart .plot").first.hover()
    assert "$15.00" in page.locator(".hovertext").text_content()
    table = page.locator("section:has(h2:text-is('Projects')) table")
    for expected in ("bca", "acb"):
        table.get_by_role("button", name="Output").click()
        assert "".join(table.locator("tbody td:first-child").all_inner_texts()) == expected


@pytest.mark.parametrize("command", ["report", "export"])
def test_names_stay_text(world, visit, command):
    name = "<b>x<img src=x>%{y}&amp;"
    hostile = "</script><script>console.log(1)</script>"
    world.write(reply(i=1000, cwd=f"/{name}", gitBranch=hostile), reply("b", model=hostile))
    page = visit(command)
    assert name in page.inner_text("body") and hostile in page.inner_text("main")
    assert page.locator("main b, main img").count() == 0
    if command == "report":
        assert page.locator(".shares .ytick").last.text_content().strip() == name


def test_a_trials_intervals_are_drawn(world, visit):
    rows = [
        f"{n},{arm},1,{n + k},{n * k},true" for n in (1, 2, 5) for arm, k in (("a", 2), ("b", 1))
    ]
    (world.home / "r.csv").write_text(
        "\n".join(["task,arm,repeat,output_tokens,cost_usd,passed", *rows])
    )
    assert visit("trial", "report", "r.csv").locator(".plot .errorbar").count() == 2

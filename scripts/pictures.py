"""Makes the README's pictures from `tokenbook demo`: `make pictures`."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from textual.pilot import Pilot

from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.main import cli
from tokenbook.frontends.dashboard.app import Dashboard

PICTURES = Path(__file__).resolve().parent.parent / "docs" / "pictures"


def dashboard_svg() -> str:
    """`tokenbook demo watch` on a virtual terminal, saved as soon as it is painted."""
    shots: list[str] = []

    async def shoot(pilot: Pilot[None]) -> None:
        await pilot.pause(1)
        shots.append(pilot.app.export_screenshot(title="tokenbook watch"))
        pilot.app.exit()

    run = Dashboard.run
    Dashboard.run = lambda app: run(app, headless=True, size=(100, 28), auto_pilot=shoot)
    console.has_terminal = lambda: True
    cli.main(["demo", "watch"], standalone_mode=False)
    svg = re.sub(r"@font-face \{.*?\}", "", shots[0], flags=re.DOTALL)  # it would be downloaded
    # In this font, blocks meet without seams only at a slightly larger size.
    return svg.replace("Fira Code", "DejaVu Sans Mono").replace("size: 20px", "size: 21px")


def main() -> None:
    PICTURES.mkdir(exist_ok=True)
    os.environ.pop("NO_COLOR", None)
    svg = dashboard_svg()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        report = Path(scratch, "report.html")
        cli.main(["demo", "report", "-o", str(report)], standalone_mode=False)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1160, "height": 1000})
        page.set_content(f"<body style='margin:0'>{svg}")
        page.locator("svg").screenshot(path=PICTURES / "dashboard.png", omit_background=True)
        page.goto(report.as_uri())
        page.wait_for_selector(".plot .bars")
        page.screenshot(path=PICTURES / "report.png")


if __name__ == "__main__":
    main()
